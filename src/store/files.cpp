#include "pathsum/files.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include "exec/team.hpp"
#include "pathsum/problem.hpp"

namespace pathsum {
namespace {

namespace fs = std::filesystem;

struct Closer {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};
using File = std::unique_ptr<std::FILE, Closer>;

InputError failure(std::string_view verb, const fs::path& path, int code = errno) {
  return InputError(
      fmt::format("Can't {} '{}': {}.", verb, path.string(), std::generic_category().message(code)));
}

/// A device or a pipe, which renaming would replace rather than write to.
bool is_stream(const fs::path& path) {
  std::error_code ignored;
  return fs::is_other(fs::status(path, ignored));
}

std::string read_here(const fs::path& path, std::size_t limit_in_bytes) {
  const File file(std::fopen(path.c_str(), "rb"));
  if (!file) throw failure("read", path);
  std::string text;
  std::array<char, 1 << 16> chunk{};
  while (std::feof(file.get()) == 0) {
    text.append(chunk.data(), std::fread(chunk.data(), 1, chunk.size(), file.get()));
    if (std::ferror(file.get()) != 0) throw failure("read", path);
    if (text.size() > limit_in_bytes) {
      throw InputError(
          fmt::format("'{}' is too large: the limit is {} MB.", path.string(), limit_in_bytes >> 20));
    }
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  if (text.find('\0') != std::string::npos) {
    throw InputError(fmt::format("'{}' is not UTF-8 text; save it as plain UTF-8.", path.string()));
  }
  return text;
}

}  // namespace

std::string read_text(const fs::path& path, std::size_t limit_in_bytes) {
  return team::as_the_first_sees([&] { return read_here(path, limit_in_bytes); });
}

void write_atomically(const fs::path& path, std::string_view text) {
  write_atomically(path, [&] {
    const std::string_view piece = text.substr(0, std::size_t{1} << 20);
    text.remove_prefix(piece.size());
    return std::string(piece);
  });
}

void write_atomically(const fs::path& path, const std::function<std::string()>& next_piece) {
  if (!team::is_first()) return;
  const bool direct = is_stream(path);
  std::error_code code;
  const fs::path target = direct ? path : fs::weakly_canonical(path, code);
  const fs::path scratch = direct ? path : fs::path(fmt::format("{}.{}.part", target.string(), getpid()));
  const File file(std::fopen(scratch.c_str(), "wb"));
  if (!file) throw failure("write", path);
  bool written = true;
  for (std::string piece = next_piece(); written && !piece.empty(); piece = next_piece()) {
    written = std::fwrite(piece.data(), 1, piece.size(), file.get()) == piece.size();
  }
  written = written && std::fflush(file.get()) == 0;
  if (written && !direct) {
    if (fs::exists(target, code)) fs::permissions(scratch, fs::status(target).permissions(), code);
    written = fsync(fileno(file.get())) == 0 && std::rename(scratch.c_str(), target.c_str()) == 0;
  }
  if (written) return;
  const int cause = errno;
  if (!direct) fs::remove(scratch, code);
  throw failure("write", path, cause);
}

void require_writable(const fs::path& path) {
  if (!team::is_first()) return;
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) throw failure("write", path, EISDIR);
  const fs::path place = is_stream(path) ? path : fs::absolute(path).parent_path();
  if (access(place.c_str(), W_OK) != 0) throw failure("write", path);
}

}  // namespace pathsum
