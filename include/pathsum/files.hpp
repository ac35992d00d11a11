#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

namespace pathsum {

/// The file's text without a byte-order mark. A file above `limit_in_bytes` is refused.
std::string read_text(const std::filesystem::path& path, std::size_t limit_in_bytes);

/// After a failure or a crash the file holds its old contents or all of the new.
void write_atomically(const std::filesystem::path& path, std::string_view text);

/// The same for text too large to hold at once: `next_piece` is called until it returns nothing.
void write_atomically(const std::filesystem::path& path, const std::function<std::string()>& next_piece);

/// Refuses a place that can't be written, before a long run rather than after it.
void require_writable(const std::filesystem::path& path);

}  // namespace pathsum
