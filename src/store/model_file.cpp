#include "store/model_file.hpp"

#include <fmt/format.h>

#include "pathsum/problem.hpp"

namespace pathsum {
namespace {

using nlohmann::json;

constexpr std::string_view format_name = "pathsum-model";
constexpr int max_nesting = 32;

class Damaged : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

json parse(const std::string& text, const std::string& name) {
  const auto limit_nesting = [&](int depth, json::parse_event_t, const json&) {
    if (depth > max_nesting)
      throw InputError(fmt::format("'{}' is not a pathsum model: it is nested too deeply.", name));
    return true;
  };
  json document = json::parse(text, limit_nesting, false);
  if (!document.is_discarded()) return document;
  const bool begins_as_json = text.starts_with('{');
  throw InputError(
      fmt::format("'{}' is {}.", name,
                  begins_as_json ? "truncated or damaged: its JSON is not whole" : "not a pathsum model"));
}

}  // namespace

std::string model_text(std::string_view kind, json contents) {
  const json document{{"format", format_name},
                      {"format_version", model_format_version},
                      {"kind", kind},
                      {"written_by", PATHSUM_VERSION},
                      {"model", std::move(contents)}};
  return document.dump(-1, ' ', false, json::error_handler_t::replace) + "\n";
}

void read_model_text(const std::string& text, const std::string& name, std::string_view kind,
                     const std::function<void(const json&)>& read) {
  const json document = parse(text, name);
  if (!document.is_object() || !document.contains("format") || document["format"] != format_name) {
    throw InputError(fmt::format("'{}' is not a pathsum model.", name));
  }
  try {
    const auto version = document.at("format_version").get<double>();
    if (version > model_format_version) {
      throw InputError(fmt::format(
          "'{}' has format version {:g}, which is newer than this release reads ({}); upgrade pathsum.", name,
          version, model_format_version));
    }
    const auto found = document.at("kind").get<std::string>();
    if (found != kind)
      throw InputError(fmt::format("'{}' holds a {}, but a {} is needed here.", name, found, kind));
    read(document.at("model"));
  } catch (const json::exception& error) {
    throw InputError(fmt::format("'{}' is damaged: {}.", name, error.what()));
  } catch (const Damaged& error) {
    throw InputError(fmt::format("'{}' is damaged: {}.", name, error.what()));
  }
}

void require_intact(bool condition, std::string_view what) {
  if (!condition) throw Damaged(std::string(what));
}

}  // namespace pathsum
