#include "lanes/random.hpp"

#include <array>
#include <numbers>

#define PATHSUM_KERNEL_FILE "lanes/random.cpp"
#include "lanes/kernel.hpp"

PATHSUM_BEGIN_LANES

struct Block {
  Words word[4];
};

template <int First, int Second>
PATHSUM_LANE_FUNCTION void mix(Words& a, Words& b, Words& c, Words& d) {
  a = a + b;
  b = rotate_left<First>(b) ^ a;
  c = c + d;
  d = rotate_left<Second>(d) ^ c;
}

PATHSUM_LANE_FUNCTION Block threefry(const RandomKey& key, std::size_t column) {
  const auto low = [](std::uint64_t x) { return static_cast<std::uint32_t>(x); };
  std::array<std::uint32_t, 5> schedule{low(key.seed), low(key.seed >> 32), low(key.stream),
                                        low(key.stream >> 32), 0x1BD11BDA};
  schedule[4] ^= schedule[0] ^ schedule[1] ^ schedule[2] ^ schedule[3];
  Words a = column_numbers(column);
  Words b = key.slice;
  Words c = low(key.tile);
  Words d = low(key.tile >> 32);
  PATHSUM_UNROLL
  for (std::uint32_t injection = 0; injection < 4; ++injection) {
    a = a + schedule[injection % 5];
    b = b + schedule[(injection + 1) % 5];
    c = c + schedule[(injection + 2) % 5];
    d = d + (schedule[(injection + 3) % 5] + injection);
    if (injection == 3) {
      mix<6, 20>(a, b, c, d);
    } else if (injection == 1) {
      mix<6, 20>(a, b, c, d);
      mix<17, 11>(a, d, c, b);
      mix<25, 10>(a, b, c, d);
      mix<18, 20>(a, d, c, b);
    } else {
      mix<10, 26>(a, b, c, d);
      mix<11, 21>(a, d, c, b);
      mix<13, 27>(a, b, c, d);
      mix<23, 5>(a, d, c, b);
    }
  }
  return {{a, b, c, d}};
}

PATHSUM_LANE_FUNCTION Floats unit_interval(Words bits) { return fma(top_bits(bits), 0x1p-31F, 0x1p-32F); }

/// Box-Muller. The half angle lies in [-pi/2, pi/2], where short series reach single precision.
PATHSUM_LANE_FUNCTION void store_normal_pair(Words radial, Words angular, float* first, float* second) {
  const Floats radius = sqrt(max(-2.0F * positive_log(unit_interval(radial)), 0.0F));
  const Floats half = (unit_interval(angular) - 0.5F) * std::numbers::pi_v<float>;
  const Floats square = half * half;
  Floats sine = -1.0F / 39916800;
  for (const float term : {1.0F / 362880, -1.0F / 5040, 1.0F / 120, -1.0F / 6, 1.0F}) {
    sine = fma(sine, square, term);
  }
  sine = sine * half;
  Floats cosine = 1.0F / 479001600;
  for (const float term : {-1.0F / 3628800, 1.0F / 40320, -1.0F / 720, 1.0F / 24, -0.5F, 1.0F}) {
    cosine = fma(cosine, square, term);
  }
  store(radius * (cosine * cosine - sine * sine), first);
  store(radius * (2.0F * sine * cosine), second);
}

PATHSUM_LANE_ROUTINE void words_kernel(const RandomWords& task) {
  const auto [key, out, quarter] = task;
  for (const std::size_t c : Columns<float>(quarter)) {
    const Block block = threefry(key, c);
    for (std::size_t i = 0; i < 4; ++i) store(block.word[i], out + i * quarter + c);
  }
}

PATHSUM_LANE_ROUTINE void uniform_kernel(const RandomUniforms& task) {
  const auto [key, out, quarter] = task;
  for (const std::size_t c : Columns<float>(quarter)) {
    const Block block = threefry(key, c);
    for (std::size_t i = 0; i < 4; ++i) store(unit_interval(block.word[i]), out + i * quarter + c);
  }
}

PATHSUM_LANE_ROUTINE void normal_kernel(const RandomNormals& task) {
  const auto [key, out, quarter] = task;
  for (const std::size_t c : Columns<float>(quarter)) {
    const Block block = threefry(key, c);
    store_normal_pair(block.word[0], block.word[1], out + c, out + quarter + c);
    store_normal_pair(block.word[2], block.word[3], out + 2 * quarter + c, out + 3 * quarter + c);
  }
}

PATHSUM_END_LANES

PATHSUM_KERNEL(launch_words, RandomWords, words_kernel);
PATHSUM_KERNEL(launch_uniforms, RandomUniforms, uniform_kernel);
PATHSUM_KERNEL(launch_normals, RandomNormals, normal_kernel);

#if PATHSUM_HOST_PASS
namespace pathsum {

RandomKey RandomKey::branch(std::uint64_t label) const {
  std::uint64_t mixed = (stream + label + 1) * 0x9E3779B97F4A7C15;
  mixed = (mixed ^ (mixed >> 31)) * 0xBF58476D1CE4E5B9;
  return {seed, mixed ^ (mixed >> 29), tile, slice};
}

void fill_words(const RandomKey& key, std::uint32_t* out, std::size_t count) {
  launch_words({key, out, count / 4});
}
void fill_uniform(const RandomKey& key, float* out, std::size_t count) {
  launch_uniforms({key, out, count / 4});
}
void fill_normal(const RandomKey& key, float* out, std::size_t count) {
  launch_normals({key, out, count / 4});
}

std::vector<float> uniforms(const RandomKey& key, std::size_t count) {
  const Stream::Scope host(nullptr);
  std::vector<float> values(round_up(count, column_block));
  fill_uniform(key, values.data(), values.size());
  values.resize(count);
  return values;
}

std::vector<float> normals(const RandomKey& key, std::size_t count) {
  const Stream::Scope host(nullptr);
  std::vector<float> values(round_up(count, column_block));
  fill_normal(key, values.data(), values.size());
  values.resize(count);
  return values;
}

}  // namespace pathsum
#endif
