#include "pathsum/files.hpp"

#include <sys/resource.h>

#include <csignal>

#include "support.hpp"

namespace pathsum {
namespace {

namespace fs = std::filesystem;
using support::refusal;
using testing::HasSubstr;

class Files : public testing::Test {
 protected:
  support::ScratchFolder folder;
};

TEST_F(Files, TextIsReadWithoutItsByteOrderMark) {
  EXPECT_EQ(read_text(folder.write("a", "\xEF\xBB\xBFx^2\r\n"), 100), "x^2\r\n");
}

TEST_F(Files, WhatIsMissingTooLargeOrNotTextIsRefusedByName) {
  const auto cause = [&](const std::string& path) { return refusal([&] { read_text(path, 4); }); };
  EXPECT_THAT(cause(folder.at("absent")), HasSubstr("absent': No such file"));
  EXPECT_THAT(cause(folder.at("")), HasSubstr("Is a directory"));
  EXPECT_THAT(cause(folder.write("long", "12345")), HasSubstr("long' is too large"));
  EXPECT_THAT(cause(folder.write("wide", std::string("\xFF\xFEx\0", 4))), HasSubstr("wide' is not UTF-8"));
}

TEST_F(Files, AReplacedFileKeepsItsPermissionsAndLeavesNothingBehind) {
  const fs::perms private_file = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(folder.write("out", "the old contents"), private_file);
  write_atomically(folder.at("out"), "new");
  EXPECT_EQ(folder.read("out"), "new");
  EXPECT_EQ(fs::status(folder.at("out")).permissions(), private_file);
  EXPECT_EQ(folder.file_count(), 1);
}

TEST_F(Files, WritingFollowsALinkInsteadOfReplacingIt) {
  fs::create_symlink(folder.write("target", "old"), folder.at("link"));
  write_atomically(folder.at("link"), "new");
  EXPECT_TRUE(fs::is_symlink(folder.at("link")));
  EXPECT_EQ(folder.read("target"), "new");
}

TEST_F(Files, AWriteThatFailsHalfwayLeavesTheOldContents) {
  folder.write("out", "old");
  rlimit usual{};
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &usual), 0);
  const rlimit nearly_full{1000, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &nearly_full), 0);
  const std::string cause = refusal([&] { write_atomically(folder.at("out"), std::string(2000, 'x')); });
  setrlimit(RLIMIT_FSIZE, &usual);
  static_cast<void>(std::signal(SIGXFSZ, handler));
  EXPECT_THAT(cause, HasSubstr("Can't write"));
  EXPECT_EQ(folder.read("out"), "old");
  EXPECT_EQ(folder.file_count(), 1);
}

TEST_F(Files, APlaceThatCannotBeWrittenIsRefusedBeforehand) {
  EXPECT_NO_THROW(require_writable(folder.at("new")));
  EXPECT_EQ(folder.file_count(), 0);
  EXPECT_THAT(refusal([&] { require_writable(folder.at("absent/out")); }), HasSubstr("No such file"));
  EXPECT_THAT(refusal([&] { require_writable(folder.at("")); }), HasSubstr("Is a directory"));
}

}  // namespace
}  // namespace pathsum
