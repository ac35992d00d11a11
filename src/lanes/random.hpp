#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace pathsum {

/// Names one stream of counter-based random numbers (Threefry-4x32 with 13 rounds, from Salmon and
/// others, "Parallel random numbers: as easy as 1, 2, 3"). Nothing depends on who draws, or when.
struct RandomKey {
  std::uint64_t seed = 0;
  std::uint64_t stream = 0;
  std::uint64_t tile = 0;
  std::uint32_t slice = 0;

  /// An independent family of streams.
  [[nodiscard]] RandomKey branch(std::uint64_t label) const;
  [[nodiscard]] RandomKey at_tile(std::uint64_t number) const { return {seed, stream, number, slice}; }
  [[nodiscard]] RandomKey at_slice(std::size_t number) const {
    return {seed, stream, tile, static_cast<std::uint32_t>(number)};
  }
};

/// A kernel's task. Each counter fills one place in each quarter of the output, whatever the vector width.
template <class T, class Law>
struct RandomFill {
  RandomKey key;
  T* out = nullptr;
  std::size_t columns = 0;  ///< The length of a quarter.
};
using RandomWords = RandomFill<std::uint32_t, struct UniformLaw>;
using RandomUniforms = RandomFill<float, UniformLaw>;
using RandomNormals = RandomFill<float, struct NormalLaw>;

/// `count` is a multiple of column_block.
void fill_words(const RandomKey& key, std::uint32_t* out, std::size_t count);
void fill_uniform(const RandomKey& key, float* out, std::size_t count);  // in (0, 1]
void fill_normal(const RandomKey& key, float* out, std::size_t count);

/// Any count, on the host; for set-up work.
std::vector<float> uniforms(const RandomKey& key, std::size_t count);
std::vector<float> normals(const RandomKey& key, std::size_t count);

}  // namespace pathsum
