#include "expansion/fast_form.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "expansion/fast_form.cpp"
#include <hwy/foreach_target.h>

#include "lanes/pack_math.hpp"

HWY_BEFORE_NAMESPACE();
namespace pathsum::HWY_NAMESPACE {
namespace {

using expansion::FastForm;
using expansion::FastTile;

/// Enough independent chains of multiplications to hide their latency.
constexpr std::size_t chains = 8;
constexpr std::size_t span = chains * Doubles::size;
static_assert(column_block % span == 0);

PATHSUM_LANE_FUNCTION void horner(const double* coefficients, std::size_t degree, const double* time,
                                  Doubles* values) {
  PATHSUM_UNROLL
  for (std::size_t c = 0; c < chains; ++c) values[c] = coefficients[0];
  for (std::size_t n = 1; n <= degree; ++n) {
    PATHSUM_UNROLL
    for (std::size_t c = 0; c < chains; ++c)
      values[c] = fma(values[c], load(time + c * Doubles::size), coefficients[n]);
  }
}

using Parts = double[FastForm::max_monomials][span];

PATHSUM_LANE_FUNCTION void add_up(const Parts& parts, const double* signs, std::size_t count, Doubles* sums) {
  PATHSUM_UNROLL
  for (std::size_t c = 0; c < chains; ++c) sums[c] = load(parts[0] + c * Doubles::size) * signs[0];
  for (std::size_t m = 1; m < count; ++m) {
    PATHSUM_UNROLL
    for (std::size_t c = 0; c < chains; ++c)
      sums[c] = fma(load(parts[m] + c * Doubles::size), signs[m], sums[c]);
  }
}

template <std::size_t Planes>
void evaluate_span(const FastForm& form, FastTile& tile, std::size_t first) {
  const std::size_t count = form.monomials.size();
  const double* const time = &tile.time[first];
  alignas(64) Parts monomials;
  alignas(64) Parts parts[Planes];
  alignas(64) double total[Planes][span] = {};
  for (std::size_t m = 0; m < count; ++m) {
    const auto [left, right] = form.monomials[m];
    for (const std::size_t c : Columns<double>(span))
      store(load(&tile.factors[left][first + c]) * load(&tile.factors[right][first + c]), monomials[m] + c);
  }
  for (std::size_t k = 0; k < form.signs.size(); ++k) {
    for (std::size_t row = 0; row < Planes * count; ++row) {
      const std::size_t plane = Planes == 1 || row < count ? 0 : 1;
      const std::size_t m = row - plane * count;
      Doubles values[chains];
      horner(&form.coefficients[plane][(k * count + m) * (form.degree + 1)], form.degree, time, values);
      PATHSUM_UNROLL
      for (std::size_t c = 0; c < chains; ++c)
        store(values[c] * load(monomials[m] + c * Doubles::size), parts[plane][m] + c * Doubles::size);
    }
    const Doubles sign = form.signs[k];
    for (std::size_t image = 0; image < form.images; ++image) {
      Doubles exponents[Planes][chains];
      PATHSUM_UNROLL
      for (std::size_t plane = 0; plane < Planes; ++plane)
        add_up(parts[plane], &form.image_signs[image * count], count, exponents[plane]);
      if constexpr (Planes == 1) {
        PATHSUM_UNROLL
        for (std::size_t c = 0; c < chains; ++c) {
          double* const sum = total[0] + c * Doubles::size;
          store(fma(sign, quick_exp2(exponents[0][c]), load(sum)), sum);
        }
      } else {
        for (std::size_t c = 0; c < chains; ++c) {
          const Doubles size = sign * quick_exp2(exponents[0][c]);
          add_to(total[0] + c * Doubles::size, size * cos(exponents[1][c]));
          add_to(total[1] + c * Doubles::size, size * sin(exponents[1][c]));
        }
      }
    }
  }
  Doubles levels[chains];
  horner(form.level.data(), form.degree, time, levels);
  for (std::size_t c = 0; c < chains; ++c) {
    const Doubles peak = exp(levels[c]);
    for (std::size_t plane = 0; plane < Planes; ++plane)
      store(peak * load(total[plane] + c * Doubles::size), &tile.kernel[plane][first + c * Doubles::size]);
  }
}

}  // namespace

void expansion_tile(const FastForm& form, FastTile& tile) {
  for (const std::size_t first : ColumnGroups<span>(column_block)) {
    if (form.coefficients[1].empty()) {
      evaluate_span<1>(form, tile, first);
    } else {
      evaluate_span<2>(form, tile, first);
    }
  }
}

}  // namespace pathsum::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pathsum {

HWY_EXPORT(expansion_tile);

void expansion::evaluate_tile(const FastForm& form, FastTile& tile) {
  HWY_DYNAMIC_DISPATCH(expansion_tile)(form, tile);
}

}  // namespace pathsum
#endif
