#pragma once

#include <cstddef>
#include <functional>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

namespace pathsum {

inline constexpr int model_format_version = 2;
inline constexpr std::size_t max_model_bytes = std::size_t{256} << 20;

/// `contents` under a header that names the format, its version and the kind of model.
std::string model_text(std::string_view kind, nlohmann::json contents);

/// Checks the header and hands the contents to `read`. A truncated, foreign or newer file is refused,
/// and so is one whose contents make `read` throw a JSON exception or call `require_intact` in vain.
void read_model_text(const std::string& text, const std::string& name, std::string_view kind,
                     const std::function<void(const nlohmann::json&)>& read);

/// For use within `read`: sizes that must agree, values that must be in range.
void require_intact(bool condition, std::string_view what);

}  // namespace pathsum
