#include "lanes/random.hpp"

#include <gtest/gtest.h>

namespace pathsum {
namespace {

TEST(Random, ThreefryGivesThePublishedAnswerForZeros) {
  std::vector<std::uint32_t> words(64);
  fill_words({}, words.data(), words.size());
  EXPECT_EQ((std::vector{words[0], words[16], words[32], words[48]}),
            (std::vector<std::uint32_t>{0x531c7e4f, 0x39491ee5, 0x2c855a92, 0x3d6abf9a}));
}

}  // namespace
}  // namespace pathsum
