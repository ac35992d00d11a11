#include "lanes/random.hpp"

#include <array>

#define PATHSUM_KERNEL_FILE "lanes/random.cpp"
#include "lanes/kernel.hpp"

PATHSUM_BEGIN_LANES

struct Block {
  std::size_t column;
  Words a;
  Words b;
  Words c;
  Words d;
};

template <int First, int Second>
PATHSUM_LANE_FUNCTION void mix(Words& a, Words& b, Words& c, Words& d) {
  a = a + b;
  b = rotate_left<First>(b) ^ a;
  c = c + d;
  d = rotate_left<Second>(d) ^ c;
}

/// Turns counters into random words. A core needs four blocks side by side to hide the latency of a round.
template <class... Blocks>
PATHSUM_LANE_FUNCTION void threefry(const RandomKey& key, Blocks&... x) {
  const auto low = [](std::uint64_t bits) { return static_cast<std::uint32_t>(bits); };
  std::array<std::uint32_t, 5> schedule{low(key.seed), low(key.seed >> 32), low(key.stream),
                                        low(key.stream >> 32), 0x1BD11BDA};
  schedule[4] ^= schedule[0] ^ schedule[1] ^ schedule[2] ^ schedule[3];
  ((x = {x.column, column_numbers(x.column), key.slice, low(key.tile), low(key.tile >> 32)}), ...);
  PATHSUM_UNROLL
  for (std::uint32_t injection = 0; injection < 4; ++injection) {
    ((x.a = x.a + schedule[injection % 5]), ...);
    ((x.b = x.b + schedule[(injection + 1) % 5]), ...);
    ((x.c = x.c + schedule[(injection + 2) % 5]), ...);
    ((x.d = x.d + (schedule[(injection + 3) % 5] + injection)), ...);
    if (injection == 3) {
      (mix<6, 20>(x.a, x.b, x.c, x.d), ...);
    } else if (injection == 1) {
      (mix<6, 20>(x.a, x.b, x.c, x.d), ...);
      (mix<17, 11>(x.a, x.d, x.c, x.b), ...);
      (mix<25, 10>(x.a, x.b, x.c, x.d), ...);
      (mix<18, 20>(x.a, x.d, x.c, x.b), ...);
    } else {
      (mix<10, 26>(x.a, x.b, x.c, x.d), ...);
      (mix<11, 21>(x.a, x.d, x.c, x.b), ...);
      (mix<13, 27>(x.a, x.b, x.c, x.d), ...);
      (mix<23, 5>(x.a, x.d, x.c, x.b), ...);
    }
  }
}

PATHSUM_LANE_FUNCTION Floats unit_interval(Words bits) { return fma(top_bits(bits), 0x1p-31F, 0x1p-32F); }

/// Box-Muller, in place of two uniform numbers. The half angle lies in [-pi/2, pi/2], where short series
/// reach single precision. They are Chebyshev's interpolants of its sine and cosine, times the root of 2.
PATHSUM_LANE_FUNCTION void make_normal_pair(float* radial, float* angular) {
  const Floats radius = sqrt(-2.0F * positive_log(load(radial)));
  const Floats turn = load(angular) - 0.5F;
  const Floats square = turn * turn;
  const Floats sine =
      turn * polynomial(square, 0.109822044F, -0.846110414F, 3.60635403F, -7.30824568F, 4.44288292F);
  const Floats cosine = polynomial(square, 0.310677863F, -1.88355282F, 5.73945958F, -6.97885091F, 1.4142135F);
  store(fma(radius * sine, -sine, radius), radial);
  store(radius * sine * cosine, angular);
}

PATHSUM_LANE_FUNCTION void store_word(Words bits, std::uint32_t* out) { store(bits, out); }
PATHSUM_LANE_FUNCTION void store_word(Words bits, float* out) { store(unit_interval(bits), out); }

template <class T>
PATHSUM_LANE_FUNCTION void store_block(const Block& block, Rows<T> quarters) {
  store_word(block.a, quarters[0] + block.column);
  store_word(block.b, quarters[1] + block.column);
  store_word(block.c, quarters[2] + block.column);
  store_word(block.d, quarters[3] + block.column);
}

template <class T, class... Blocks>
PATHSUM_LANE_FUNCTION void draw_blocks(const RandomKey& key, Rows<T> quarters, Blocks... blocks) {
  threefry(key, blocks...);
  (store_block(blocks, quarters), ...);
}

template <class T>
PATHSUM_LANE_ROUTINE void uniform_kernel(const RandomFill<T, UniformLaw>& task) {
  const auto [key, out, quarter] = task;
  constexpr std::size_t size = Words::size;
  const std::size_t by_fours = one_path_a_thread ? 0 : quarter - quarter % (4 * size);
  for (std::size_t c = 0; c != by_fours; c += 4 * size)
    draw_blocks<T>(key, {out, quarter}, Block{c}, Block{c + size}, Block{c + 2 * size}, Block{c + 3 * size});
  for (const std::size_t c : Columns<float>(quarter - by_fours))
    draw_blocks<T>(key, {out, quarter}, Block{by_fours + c});
}

/// In two passes, since a core overlaps short iterations and not long ones.
PATHSUM_LANE_ROUTINE void normal_kernel(const RandomNormals& task) {
  const auto [key, out, quarter] = task;
  uniform_kernel<float>({key, out, quarter});
  for (float* const half : {out, out + 2 * quarter}) {
    for (const std::size_t c : Columns<float>(quarter)) make_normal_pair(half + c, half + quarter + c);
  }
}

PATHSUM_END_LANES

PATHSUM_KERNEL(launch_words, RandomWords, uniform_kernel);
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
