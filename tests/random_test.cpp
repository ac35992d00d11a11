#include "lanes/random.hpp"

#include <set>

#include "support.hpp"

namespace pathsum {
namespace {

using Words = std::vector<std::uint32_t>;

Words words(const RandomKey& key, std::size_t count) {
  Words out(count);
  fill_words(key, out.data(), count);
  return out;
}

/// Threefry-4x32-13 in the form of its paper.
Words plain_threefry(Words x, Words key) {
  constexpr int rotations[8][2]{{10, 26}, {11, 21}, {13, 27}, {23, 5}, {6, 20}, {17, 11}, {25, 10}, {18, 20}};
  key.push_back(0x1BD11BDA ^ key[0] ^ key[1] ^ key[2] ^ key[3]);
  for (std::uint32_t round = 0; round < 13; ++round) {
    for (std::uint32_t i = 0; round % 4 == 0 && i < 4; ++i) {
      x[i] += key[(round / 4 + i) % 5] + (i == 3 ? round / 4 : 0);
    }
    for (std::size_t pair = 0; pair < 2; ++pair) {
      std::uint32_t& partner = x[(round + pair) % 2 == 0 ? 1 : 3];
      x[2 * pair] += partner;
      partner = std::rotl(partner, rotations[round % 8][pair]) ^ x[2 * pair];
    }
  }
  return x;
}

TEST(Random, ThePlainThreefryGivesRandom123sKnownAnswers) {
  EXPECT_EQ(plain_threefry(Words(4), Words(4)), (Words{0x531c7e4f, 0x39491ee5, 0x2c855a92, 0x3d6abf9a}));
  EXPECT_EQ(plain_threefry(Words(4, ~0U), Words(4, ~0U)),
            (Words{0xc4189358, 0x1c9cc83a, 0xd5881c67, 0x6a0a89e0}));
}

TEST(Random, EveryTargetGivesThreefrysWords) {
  const RandomKey key{0x299f31d0a4093822, 0xec4e6c89082efa98, 0x0370734413198a2e, 0x85a308d3};
  support::for_each_target([&] {
    const Words drawn = words(key, 128);
    for (std::uint32_t c = 0; c < 32; ++c) {
      EXPECT_EQ((Words{drawn[c], drawn[32 + c], drawn[64 + c], drawn[96 + c]}),
                plain_threefry({c, 0x85a308d3, 0x13198a2e, 0x03707344},
                               {0xa4093822, 0x299f31d0, 0x082efa98, 0xec4e6c89}));
    }
  });
}

TEST(Random, EveryTargetTurnsUniformsIntoNormalsByBoxMuller) {
  support::for_each_target([] {
    const std::vector<float> u = uniforms({7}, 256);
    const std::vector<float> z = normals({7}, 256);
    for (std::size_t c = 0; c < 64; ++c) {
      for (const std::size_t at : {c, c + 128}) {
        const std::complex<double> expected =
            std::polar(std::sqrt(-2.0 * std::log(u[at])), 2.0 * std::numbers::pi * (u[at + 64] - 0.5));
        EXPECT_NEAR(z[at], expected.real(), 1e-5);
        EXPECT_NEAR(z[at + 64], expected.imag(), 1e-5);
      }
    }
  });
}

TEST(Random, NormalsHaveAGaussiansMoments) {
  const std::vector<float> z = normals({1}, 400'000);
  const auto moment = [&](int order) {
    double sum = 0.0;
    for (const float x : z) sum += std::pow(x, order);
    return sum / static_cast<double>(z.size());
  };
  EXPECT_NEAR(moment(1), 0.0, 0.007);
  EXPECT_NEAR(moment(2), 1.0, 0.01);
  EXPECT_NEAR(moment(4), 3.0, 0.07);
}

TEST(Random, UniformsLieAboveZeroAndAtMostAtOne) {
  const auto [least, most] = std::ranges::minmax(uniforms({2}, 100'001));
  EXPECT_THAT(least, testing::AllOf(testing::Gt(0.0F), testing::Lt(1e-3F)));
  EXPECT_THAT(most, testing::AllOf(testing::Gt(0.999F), testing::Le(1.0F)));
}

TEST(Random, SeedsBranchesTilesAndSlicesShareNoWords) {
  const RandomKey key{3};
  std::set<std::uint32_t> seen;
  for (const RandomKey& stream : {key, RandomKey{4}, key.branch(0), key.branch(1), key.branch(0).branch(1),
                                  key.branch(1).branch(0), key.at_tile(1), key.at_slice(1)}) {
    for (const std::uint32_t word : words(stream, 64)) seen.insert(word);
  }
  EXPECT_EQ(seen.size(), 8U * 64U);
}

}  // namespace
}  // namespace pathsum
