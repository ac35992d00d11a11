#include "linalg/tridiagonal.hpp"

#include <cmath>
#include <utility>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "linalg/tridiagonal.cpp"
#include <hwy/foreach_target.h>

#include "lanes/pack.hpp"

HWY_BEFORE_NAMESPACE();
namespace pathsum::HWY_NAMESPACE {
namespace {

using tridiagonal::Bands;
constexpr std::size_t lanes = Doubles::size;
static_assert(tridiagonal::padding % lanes == 0);

PATHSUM_LANE_FUNCTION double dot(const double* a, const double* b, std::size_t size) {
  Doubles sum;
  for (const std::size_t i : Columns<double>(size)) sum = fma(load(a + i), load(b + i), sum);
  return sum_of_lanes(sum);
}

/// One pass over the matrix finishes a step, matrix -= v w^T + w v^T, and begins the next, image = matrix u.
struct Pass {
  Rows<double> matrix;
  std::size_t size;
  const double* v;
  const double* w;
  const double* u;
  double* image;
};

template <std::size_t Packs>
PATHSUM_LANE_FUNCTION void pass_over_rows(const Pass& pass, std::size_t first) {
  Doubles v[Packs];
  Doubles w[Packs];
  Doubles sums[Packs];
  PATHSUM_UNROLL
  for (std::size_t p = 0; p < Packs; ++p) {
    v[p] = -load(pass.v + first + p * lanes);
    w[p] = -load(pass.w + first + p * lanes);
  }
  for (std::size_t j = 0; j < pass.size; ++j) {
    double* const column = pass.matrix[j] + first;
    const Doubles vj = pass.v[j];
    const Doubles wj = pass.w[j];
    const Doubles uj = pass.u[j];
    PATHSUM_UNROLL
    for (std::size_t p = 0; p < Packs; ++p) {
      const Doubles entry = fma(v[p], wj, fma(w[p], vj, load(column + p * lanes)));
      store(entry, column + p * lanes);
      sums[p] = fma(entry, uj, sums[p]);
    }
  }
  PATHSUM_UNROLL
  for (std::size_t p = 0; p < Packs; ++p) store(sums[p], pass.image + first + p * lanes);
}

/// Ones in the lanes from `first` that are below `end`, and zeros in the others.
PATHSUM_LANE_FUNCTION Doubles within(std::size_t first, std::size_t end) {
  constexpr double lane[tridiagonal::padding]{0, 1, 2, 3, 4, 5, 6, 7};
  return select(load(lane) < static_cast<double>(static_cast<std::ptrdiff_t>(end - first)), Doubles(1.0),
                0.0);
}

template <std::size_t Count>
PATHSUM_LANE_FUNCTION void reflect_some(Rows<const double> reflections, std::size_t size,
                                        Rows<double> vectors) {
  for (std::size_t i = 1; i < size; ++i) {
    Doubles overlaps[Count];
    for (const std::size_t r : Columns<double>(i)) {
      PATHSUM_UNROLL
      for (std::size_t k = 0; k < Count; ++k)
        overlaps[k] = fma(load(reflections[i] + r), load(vectors[k] + r), overlaps[k]);
    }
    PATHSUM_UNROLL
    for (std::size_t k = 0; k < Count; ++k) overlaps[k] = -sum_of_lanes(overlaps[k]);
    for (const std::size_t r : Columns<double>(i)) {
      const Doubles v = load(reflections[i] + r);
      PATHSUM_UNROLL
      for (std::size_t k = 0; k < Count; ++k)
        store(fma(overlaps[k], v, load(vectors[k] + r)), vectors[k] + r);
    }
  }
}

/// Gaussian elimination of the bands less one shift a lane, with partial pivoting.
class Elimination {
 public:
  explicit Elimination(const Bands& bands) : bands_(bands), numbers_(bands.size * fields * lanes) {}

  HWY_ATTR void factor(Doubles shifts) {
    Doubles lead = bands_.diagonal[0] - shifts;
    Doubles next = beside(1);
    for (std::size_t i = 0; i < bands_.size; ++i) {
      const Doubles below = beside(i + 1);
      const Doubles middle = bands_.diagonal[std::min(i + 1, bands_.size - 1)] - shifts;
      const Doubles right = beside(i + 2);
      const Condition<double> swaps = abs(lead) < abs(below);
      const Doubles pivot = select(swaps, below, lead);
      const Doubles inverse = 1.0 / copysign(max(abs(pivot), 1e-16), pivot);
      const Doubles multiple = -select(swaps, lead, below) * inverse;
      const Doubles first = select(swaps, middle, next);
      const Doubles second = select(swaps, right, 0.0);
      store(select(swaps, Doubles(1.0), 0.0), at(i, swapped));
      store(multiple, at(i, multiplier));
      store(inverse, at(i, inverse_pivot));
      store(-first * inverse, at(i, first_upper));
      store(-second * inverse, at(i, second_upper));
      lead = fma(multiple, first, select(swaps, next, middle));
      next = fma(multiple, second, select(swaps, 0.0, right));
    }
  }

  /// `values` holds a pack for each row, and one of zeros after them.
  HWY_ATTR void solve(double* values) {
    Doubles carried = load(values);
    for (std::size_t i = 0; i < bands_.size; ++i) {
      const Condition<double> swaps = load(at(i, swapped)) == 1.0;
      const Doubles incoming = load(values + (i + 1) * lanes);
      const Doubles kept = select(swaps, incoming, carried);
      carried = fma(load(at(i, multiplier)), kept, select(swaps, carried, incoming));
      store(kept * load(at(i, inverse_pivot)), values + i * lanes);
    }
    Doubles near;
    Doubles far;
    for (std::size_t i = bands_.size; i-- > 0;) {
      const Doubles rest = fma(load(at(i, second_upper)), far, load(values + i * lanes));
      far = near;
      near = fma(load(at(i, first_upper)), near, rest);
      store(near, values + i * lanes);
    }
  }

 private:
  enum Field : std::uint8_t { swapped, multiplier, inverse_pivot, first_upper, second_upper, fields };

  double* at(std::size_t row, Field field) { return &numbers_[(row * fields + field) * lanes]; }
  [[nodiscard]] double beside(std::size_t i) const { return i < bands_.size ? bands_.beside[i] : 0.0; }

  const Bands& bands_;
  std::vector<double> numbers_;
};

}  // namespace

void reduce_kernel(Rows<double> matrix, const Bands& bands) {
  Buffer<double> scratch(3, matrix.stride);
  const double* v = scratch[0];
  double* const w = scratch[1];
  double* const image = scratch[2];
  for (std::size_t m = bands.size - 1; m > 0; --m) {
    double* const u = matrix[m];
    bands.diagonal[m] = u[m] - 2.0 * v[m] * w[m];
    Doubles squares;
    for (const std::size_t i : Columns<double>(m)) {
      const Doubles entry = (load(u + i) - load(v + i) * w[m] - load(w + i) * v[m]) * within(i, m);
      store(entry, u + i);
      squares = fma(entry, entry, squares);
    }
    const double last = u[m - 1];
    const double length = std::copysign(std::sqrt(sum_of_lanes(squares)), last);
    const double scale = std::abs(length) > 1e-100 ? 1.0 / std::sqrt(length * (length + last)) : 0.0;
    bands.beside[m] = -length;
    for (const std::size_t i : Columns<double>(m))
      store(fma(within(i, m) - within(i, m - 1), length, load(u + i)) * scale, u + i);

    const Pass pass{matrix, m, v, w, u, image};
    std::size_t first = 0;
    for (; first + 3 * lanes < m; first += 4 * lanes) pass_over_rows<4>(pass, first);
    if (first + 2 * lanes < m) {
      pass_over_rows<3>(pass, first);
    } else if (first + lanes < m) {
      pass_over_rows<2>(pass, first);
    } else if (first < m) {
      pass_over_rows<1>(pass, first);
    }
    const Doubles share = -0.5 * dot(u, image, m);
    for (const std::size_t i : Columns<double>(m)) store(fma(share, load(u + i), load(image + i)), w + i);
    v = u;
  }
  bands.diagonal[0] = matrix[0][0] - 2.0 * v[0] * w[0];
  bands.beside[0] = 0.0;
}

void reflect_kernel(Rows<const double> reflections, std::size_t size, Rows<double> vectors,
                    std::size_t count) {
  std::size_t k = 0;
  for (; k + 8 <= count; k += 8) reflect_some<8>(reflections, size, vectors.from_row(k));
  for (; k + 2 <= count; k += 2) reflect_some<2>(reflections, size, vectors.from_row(k));
  if (k < count) reflect_some<1>(reflections, size, vectors.from_row(k));
}

/// The leading minors change sign once for each eigenvalue below the shift.
void count_kernel(const Bands& bands, const double* shifts, std::uint64_t* counts) {
  constexpr std::size_t packs = 4;
  constexpr std::size_t rows_between_scalings = 16;
  const hn::ScalableTag<std::uint64_t> words;
  for (const std::size_t first : ColumnGroups<packs * lanes>(tridiagonal::shifts_at_once)) {
    Doubles minors[packs]{1.0, 1.0, 1.0, 1.0};
    Doubles earlier[packs];
    Pack<std::uint64_t> changes[packs];
    for (std::size_t i = 0; i < bands.size; ++i) {
      // Too small to move an eigenvalue, this keeps the minors from vanishing.
      const Doubles coupling = -1e-34 - bands.beside[i] * bands.beside[i];
      PATHSUM_UNROLL
      for (std::size_t p = 0; p < packs; ++p) {
        const Doubles next =
            fma(bands.diagonal[i] - load(shifts + first + p * lanes), minors[p], coupling * earlier[p]);
        changes[p] = changes[p] + hn::ShiftRight<63>(hn::BitCast(words, (next ^ minors[p]).raw));
        earlier[p] = minors[p];
        minors[p] = next;
      }
      if ((i + 1) % rows_between_scalings != 0) continue;
      PATHSUM_UNROLL
      for (std::size_t p = 0; p < packs; ++p) {
        const Doubles scale = 1.0 / max(abs(minors[p]), abs(earlier[p]));
        minors[p] = minors[p] * scale;
        earlier[p] = earlier[p] * scale;
      }
    }
    PATHSUM_UNROLL
    for (std::size_t p = 0; p < packs; ++p) store(changes[p], counts + first + p * lanes);
  }
}

void inverse_kernel(const Bands& bands, const double* shifts, Rows<double> vectors, std::size_t count) {
  Elimination elimination(bands);
  std::vector<double> values((bands.size + 1) * lanes);
  for (const std::size_t first : Columns<double>(count)) {
    const std::size_t used = std::min(lanes, count - first);
    double lane_shifts[lanes]{};
    std::copy_n(shifts + first, used, lane_shifts);
    for (std::size_t k = 0; k < used; ++k) {
      for (std::size_t i = 0; i < bands.size; ++i) values[i * lanes + k] = vectors[first + k][i];
    }
    elimination.factor(load(lane_shifts));
    elimination.solve(values.data());
    elimination.solve(values.data());
    for (std::size_t k = 0; k < used; ++k) {
      for (std::size_t i = 0; i < bands.size; ++i) vectors[first + k][i] = values[i * lanes + k];
    }
  }
}

}  // namespace pathsum::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pathsum {

HWY_EXPORT(reduce_kernel);
HWY_EXPORT(reflect_kernel);
HWY_EXPORT(count_kernel);
HWY_EXPORT(inverse_kernel);

void tridiagonal::reduce(Rows<double> matrix, const Bands& bands) {
  HWY_DYNAMIC_DISPATCH(reduce_kernel)(matrix, bands);
}

void tridiagonal::reflect(Rows<const double> reflections, std::size_t size, Rows<double> vectors,
                          std::size_t count) {
  HWY_DYNAMIC_DISPATCH(reflect_kernel)(reflections, size, vectors, count);
}

void tridiagonal::count_below(const Bands& bands, const double* shifts, std::uint64_t* counts) {
  HWY_DYNAMIC_DISPATCH(count_kernel)(bands, shifts, counts);
}

void tridiagonal::iterate_inverse(const Bands& bands, const double* shifts, Rows<double> vectors,
                                  std::size_t count) {
  HWY_DYNAMIC_DISPATCH(inverse_kernel)(bands, shifts, vectors, count);
}

}  // namespace pathsum
#endif
