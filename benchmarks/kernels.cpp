// The hot kernels against the machine's peak, and formulas against the same potentials written by hand, on
// one core for each instruction set.
//
// The peak is measured for multiply-adds, for plain integer operations, for loads and for stores. A kernel's
// share is the time that its scarcest resource needs at that peak, over the time that it takes.

#include <fmt/format.h>

#include <chrono>
#include <functional>

#include "expansion/fast_form.hpp"
#include "lanes/dense.hpp"
#include "lanes/random.hpp"
#include "potential/formula.hpp"

#define PATHSUM_KERNEL_FILE "../benchmarks/kernels.cpp"
#include "lanes/kernel.hpp"

#ifndef PATHSUM_KERNELS_SHARED
#define PATHSUM_KERNELS_SHARED
namespace pathsum {

/// Vector instructions. In a peak, those of each kind alone that run in a second.
struct Mix {
  double multiplications = 0.0;  ///< Fused or not.
  double operations = 0.0;       ///< All arithmetic, multiplications included.
  double loads = 0.0;
  double stores = 0.0;
};

/// V = sum over rows l of m[l] * sum of coefficient * m[r], where m lists 1, the coordinates and their pairs.
struct ForceField {
  struct Entry {
    std::size_t monomial;
    double coefficient;
  };
  std::size_t modes = 0;
  std::vector<std::array<std::size_t, 2>> pairs;
  std::vector<std::vector<Entry>> rows;  ///< Symmetric, so that row l also gives half of dV/dm[l].
};

struct ByHand {
  std::size_t doubles_in_a_pack;
  Mix (*peak)();
  void (*quartic_ring)(const PotentialBatch&, std::size_t);
  void (*cosine_ring)(const PotentialBatch&, std::size_t);
  void (*morse_chain)(const PotentialBatch&, std::size_t);
  void (*lennard_jones)(const PotentialBatch&, std::size_t);
  void (*force_field)(const PotentialBatch&, const ForceField&);
};

/// The best of many short runs, which other processes disturb the least.
inline double seconds_for(const std::function<void()>& work) {
  const auto time = [&](int repeats) {
    const auto start = std::chrono::steady_clock::now();
    for (int n = 0; n < repeats; ++n) work();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / repeats;
  };
  const int repeats = 1 + static_cast<int>(2e-4 / std::min(time(3), time(3)));
  double best = HUGE_VAL;
  for (int run = 0; run < 200; ++run) best = std::min(best, time(repeats));
  return best;
}

}  // namespace pathsum
#endif

PATHSUM_BEGIN_LANES

/// How many times a second `step` runs on independent chains.
template <class T, class Step>
PATHSUM_LANE_ROUTINE double rate_of(Step step) {
  constexpr std::size_t chains = 12;
  constexpr std::size_t span = chains * Pack<T>::size;
  constexpr std::size_t rounds = 16;
  Buffer<T> rows(rounds, span);
  const double seconds = seconds_for([&]() HWY_ATTR {
    T* const first = rows.data();
    Pack<T> values[chains];
    PATHSUM_UNROLL
    for (std::size_t c = 0; c < chains; ++c) values[c] = load(first + c * Pack<T>::size);
    const Pack<T> operand = load(first + span);
    for (std::size_t round = 0; round < 64 * rounds; ++round) {
      PATHSUM_UNROLL
      for (std::size_t c = 0; c < chains; ++c)
        step(values[c], operand, first + round % rounds * span + c * Pack<T>::size);
    }
    PATHSUM_UNROLL
    for (std::size_t c = 0; c < chains; ++c) store(values[c], first + c * Pack<T>::size);
  });
  return 64.0 * rounds * chains / seconds;
}

PATHSUM_LANE_ROUTINE Mix peak() {
  using Word = std::uint32_t;
  return {rate_of<double>([](Doubles& sum, Doubles a, double*) HWY_ATTR { sum = fma(a, a, sum); }),
          2.0 * rate_of<Word>([](Words& sum, Words a, Word*) HWY_ATTR { sum = (sum + a) ^ a; }),
          rate_of<Word>([](Words& sum, Words, Word* place) HWY_ATTR { sum = sum ^ load(place); }),
          rate_of<Word>([](Words& sum, Words, Word* place) HWY_ATTR { store(sum, place); })};
}

struct Slope {
  Doubles value;
  Doubles slope;
};

/// The sum of site(x) and of bond(next - x) round a ring, with everything in registers.
template <class Site, class Bond>
PATHSUM_LANE_FUNCTION void ring(const PotentialBatch& given, std::size_t sites, Site site, Bond bond) {
  const PotentialBatch batch = given;
  for (const std::size_t c : Columns<double>(batch.points)) {
    Doubles x = load(batch.x[0] + c);
    const Slope closing = bond(x - load(batch.x[sites - 1] + c));
    Doubles value;
    Doubles pull = closing.slope;
    for (std::size_t k = 0; k < sites; ++k) {
      const bool is_last = k + 1 == sites;
      const Doubles next = load(batch.x[is_last ? 0 : k + 1] + c);
      const Slope own = site(x);
      const Slope link = is_last ? closing : bond(next - x);
      value = value + (own.value + link.value);
      store(own.slope + (pull - link.slope), batch.gradient[0][k] + c);
      pull = link.slope;
      x = next;
    }
    store(value, batch.value[0] + c);
  }
}

PATHSUM_LANE_FUNCTION Slope spring(Doubles d) { return {0.15 * d * d, 0.3 * d}; }

PATHSUM_LANE_ROUTINE void quartic_ring(const PotentialBatch& batch, std::size_t sites) {
  const auto site = [](Doubles x) HWY_ATTR {
    const Doubles square = x * x;
    return Slope{square * fma(square, 0.35, -0.75), x * fma(square, 1.4, -1.5)};
  };
  ring(batch, sites, site, [](Doubles d) HWY_ATTR { return spring(d); });
}

PATHSUM_LANE_ROUTINE void cosine_ring(const PotentialBatch& batch, std::size_t sites) {
  ring(
      batch, sites, [](Doubles x) HWY_ATTR { return Slope{1.0 - cos(x), sin(x)}; },
      [](Doubles d) HWY_ATTR { return spring(d); });
}

PATHSUM_LANE_ROUTINE void morse_chain(const PotentialBatch& batch, std::size_t sites) {
  const auto bond = [](Doubles d) HWY_ATTR {
    const Doubles decay = exp(-0.7 * d);
    const Doubles rest = 1.0 - decay;
    return Slope{3.0 * rest * rest, 4.2 * rest * decay};
  };
  ring(batch, sites, [](Doubles x) HWY_ATTR { return spring(x); }, bond);
}

PATHSUM_LANE_ROUTINE void lennard_jones(const PotentialBatch& given, std::size_t atoms) {
  const PotentialBatch batch = given;
  for (const std::size_t c : Columns<double>(batch.points)) {
    const Rows<const double> x = batch.x.from_column(c);
    const Rows<double> gradient = batch.gradient[0].from_column(c);
    Doubles value;
    for (std::size_t i = 0; i < 3 * atoms; i += 3) {
      const Doubles own[3]{load(x[i]), load(x[i + 1]), load(x[i + 2])};
      Doubles slope[3]{0.0, 0.0, 0.0};
      for (std::size_t j = 0; j < i; j += 3) {
        const Doubles d[3]{own[0] - load(x[j]), own[1] - load(x[j + 1]), own[2] - load(x[j + 2])};
        const Doubles inverse = 1.0 / fma(d[0], d[0], fma(d[1], d[1], d[2] * d[2]));
        const Doubles sixth = inverse * inverse * inverse;
        value = fma(sixth, sixth - 1.0, value);
        const Doubles force = sixth * inverse * fma(sixth, -48.0, 24.0);
        PATHSUM_UNROLL
        for (std::size_t a = 0; a < 3; ++a) {
          slope[a] = fma(force, d[a], slope[a]);
          store(fma(-force, d[a], load(gradient[j + a])), gradient[j + a]);
        }
      }
      PATHSUM_UNROLL
      for (std::size_t a = 0; a < 3; ++a) store(slope[a], gradient[i + a]);
    }
    store(4.0 * value, batch.value[0] + c);
  }
}

/// Two multiply-adds a term, on as many packs at once as keep the monomials in the first-level cache.
PATHSUM_LANE_ROUTINE void force_field(const PotentialBatch& batch, const ForceField& field) {
  constexpr std::size_t span = 32;
  constexpr std::size_t packs = span / Doubles::size;
  static Buffer<double> monomials(field.rows.size(), span);
  for (const std::size_t first : ColumnGroups<span>(batch.points)) {
    const Rows<double> m = monomials.view();
    const Rows<double> gradient = batch.gradient[0].from_column(first);
    for (const std::size_t c : Columns<double>(span)) {
      store(Doubles(1.0), m[0] + c);
      store(Doubles(), batch.value[0] + first + c);
      for (std::size_t i = 0; i < field.modes; ++i) store(load(batch.x[i] + first + c), m[1 + i] + c);
      for (std::size_t n = 1 + field.modes; const auto [i, j] : field.pairs)
        store(load(m[1 + i] + c) * load(m[1 + j] + c), m[n++] + c);
    }
    for (std::size_t l = 0; l < field.rows.size(); ++l) {
      Doubles sums[packs];
      PATHSUM_UNROLL
      for (Doubles& sum : sums) sum = 0.0;
      for (const auto [r, coefficient] : field.rows[l]) {
        PATHSUM_UNROLL
        for (std::size_t p = 0; p < packs; ++p)
          sums[p] = fma(coefficient, load(m[r] + p * Doubles::size), sums[p]);
      }
      PATHSUM_UNROLL
      for (std::size_t p = 0; p < packs; ++p) {
        const std::size_t c = p * Doubles::size;
        add_to(batch.value[0] + first + c, 0.5 * sums[p] * load(m[l] + c));
        if (l > field.modes) {
          const auto [i, j] = field.pairs[l - 1 - field.modes];
          add_to(gradient[i] + c, sums[p] * load(m[1 + j] + c));
          add_to(gradient[j] + c, sums[p] * load(m[1 + i] + c));
        } else if (l > 0) {
          store(sums[p], gradient[l - 1] + c);
        }
      }
    }
  }
}

[[maybe_unused]] ByHand by_hand() {
  return {Doubles::size, peak, quartic_ring, cosine_ring, morse_chain, lennard_jones, force_field};
}

PATHSUM_END_LANES

#if PATHSUM_HOST_PASS
namespace pathsum {
namespace {

HWY_EXPORT(by_hand);

template <class T>
Buffer<T> noise(std::size_t rows, std::size_t columns) {
  Buffer<T> buffer(rows, columns);
  std::ranges::copy(normals({.stream = rows}, buffer.size()), buffer.data());
  return buffer;
}

/// V and its gradient at one tile of points.
struct Evaluation {
  explicit Evaluation(std::size_t dimensions)
      : x(noise<double>(dimensions, column_block)), out(1 + dimensions, column_block) {}
  PotentialBatch batch() { return {x.view(), column_block, {out[0]}, {out.view().from_row(1)}}; }

  Buffer<double> x;
  Buffer<double> out;
};

/// Every monomial of degree 2 to 4.
std::pair<std::string, ForceField> dense_force_field(std::size_t modes) {
  ForceField field{modes};
  for (std::size_t i = 0; i < modes; ++i) {
    for (std::size_t j = i; j < modes; ++j) field.pairs.push_back({i, j});
  }
  field.rows.resize(1 + modes + field.pairs.size());
  std::string formula = "0";
  const auto add = [&](std::size_t l, std::size_t r, const std::string& factors) {
    const double coefficient = 1.5 + std::sin(static_cast<double>(formula.size()));
    formula += fmt::format(" + {}{}", coefficient, factors);
    field.rows[l].push_back({r, coefficient});
    field.rows[r].push_back({l, coefficient});
  };
  const auto spelled = [&](std::size_t p) {
    return fmt::format("*x{}*x{}", 1 + field.pairs[p][0], 1 + field.pairs[p][1]);
  };
  for (std::size_t p = 0; p < field.pairs.size(); ++p) {
    add(0, 1 + modes + p, spelled(p));
    for (std::size_t i = 0; i <= field.pairs[p][0]; ++i)
      add(1 + i, 1 + modes + p, fmt::format("*x{}{}", 1 + i, spelled(p)));
    for (std::size_t q = 0; q < field.pairs.size() && field.pairs[q][0] <= field.pairs[p][0]; ++q) {
      if (field.pairs[q][1] <= field.pairs[p][0]) add(1 + modes + q, 1 + modes + p, spelled(q) + spelled(p));
    }
  }
  return {formula, field};
}

std::string ring_formula(std::size_t sites, std::string_view site, std::string_view bond) {
  const std::string link = fmt::format("(x[mod(k, {}) + 1] - x[k])", sites);
  return fmt::format("sum(k, 1, {}, {} + {})", sites, site, fmt::format(fmt::runtime(bond), link));
}

std::string quartic_formula(std::size_t sites) {
  return ring_formula(sites, "0.35*x[k]^4 - 0.75*x[k]^2", "0.15*{}^2");
}

class Machine {
 public:
  explicit Machine(std::string name)
      : name_(std::move(name)), hand_(HWY_DYNAMIC_DISPATCH(by_hand)()), peak_(hand_.peak()) {}

  void print_shares() const {
    fmt::print(
        "\n### Kernels with {}\n\nPeak, in 10⁹ instructions a second: {:.1f} multiply-adds, {:.1f} plain "
        "operations, "
        "{:.1f} loads, {:.1f} stores.\n\n| kernel | rate | share of the peak |\n|---|---|---|\n",
        name_, 1e-9 * peak_.multiplications, 1e-9 * peak_.operations, 1e-9 * peak_.loads,
        1e-9 * peak_.stores);
    dense<float>(12, 8);
    dense<float>(16, 16);
    dense<float>(64, 64);
    dense<double>(64, 64);
    outer(64, 1024);
    tape("a ring of 16", quartic_formula(16));
    tape("a ring of 64", quartic_formula(64));
    tape("a force field", dense_force_field(15).first);
    random();
    closed_form(16, 2, 3);
    closed_form(51, 1, 6);
  }

  void print_formulas() const {
    fmt::print(
        "\n### Formulas with {}\n\n| V and its gradient | formula, ns a point | by hand | times slower "
        "|\n|---|---|---|---|\n",
        name_);
    for (const std::size_t sites : {16, 64})
      race(fmt::format("quartic ring of {}", sites), quartic_formula(sites), hand_.quartic_ring, sites);
    race("sine-Gordon ring of 16", ring_formula(16, "1 - cos(x[k])", "0.15*{}^2"), hand_.cosine_ring, 16U);
    race("Morse ring of 16", ring_formula(16, "0.15*x[k]^2", "3*(1 - exp(-0.7*{}))^2"), hand_.morse_chain,
         16U);
    const std::string squared = "sum(a, 0, 2, (x[3*i - a] - x[3*j - a])^2)";
    race("13 Lennard-Jones atoms", fmt::format("4*sum(i, 2, 13, sum(j, 1, i - 1, {0}^-6 - {0}^-3))", squared),
         hand_.lennard_jones, 13U);
    const auto [formula, field] = dense_force_field(15);
    race("force field of 3,860 terms", formula, hand_.force_field, field);
  }

 private:
  template <class T>
  [[nodiscard]] double packs(std::size_t numbers) const {
    return static_cast<double>(numbers * sizeof(T)) /
           static_cast<double>(hand_.doubles_in_a_pack * sizeof(double));
  }

  /// `each` is the mix for one pack, and `amount` what one call makes in the unit of the rate.
  void print(const std::string& kernel, double packs, const Mix& each, double amount, std::string_view unit,
             const std::function<void()>& call) const {
    const double seconds = seconds_for(call);
    const double least =
        packs * std::max({each.multiplications / peak_.multiplications, each.operations / peak_.operations,
                          each.loads / peak_.loads, each.stores / peak_.stores});
    fmt::print("| {} | {:.3g} {} | {:.0f}% |\n", kernel, amount / seconds, unit, 100.0 * least / seconds);
  }

  void print_product(const std::string& kernel, double packs, std::size_t products,
                     const std::function<void()>& call) const {
    print(kernel, packs, {1.0}, 2e-9 * static_cast<double>(products), "GFLOP/s", call);
  }

  template <class T>
  void dense(std::size_t outputs, std::size_t inputs) const {
    const Buffer<T> weights = noise<T>(outputs, inputs);
    const Buffer<T> in = noise<T>(inputs, column_block);
    Buffer<T> out(outputs, column_block);
    const std::size_t products = weights.size() * column_block;
    print_product(
        fmt::format("dense, {} by {}, {}-bit", outputs, inputs, 8 * sizeof(T)), packs<T>(products), products,
        [&] {
          multiply(DenseProduct<T>{{weights.data(), outputs, inputs}, in.view(), out.view(), column_block});
        });
  }

  void outer(std::size_t rows, std::size_t columns) const {
    const Buffer<float> in = noise<float>(rows, columns);
    Buffer<float> sums(rows, rows);
    const std::size_t products = sums.size() * columns;
    print_product(
        fmt::format("dense gradient, {0} by {0}, 32-bit", rows), packs<float>(products), products,
        [&] { accumulate(OuterProduct<float>{in.view(), rows, in.view(), rows, columns, {sums.data()}}); });
  }

  void tape(std::string_view name, const std::string& text) const {
    const FormulaPotential formula(text, {});
    Evaluation at(formula.traits().dimensions);
    Mix each;
    for (const Tape::Instruction& step : formula.tape_with_gradient().code) {
      each.multiplications += step.shape == Shape::multiple ? 1 : (step.shape <= Shape::quadratic ? 2 : 3);
      each.loads += step.b == 0 ? 1 : 2;
      each.stores += step.out == 0 ? 0 : 1;
    }
    print(fmt::format("tape of {}", name), packs<double>(column_block), each, 1e-6 * column_block,
          "M points/s", [&] { formula.evaluate(at.batch()); });
  }

  void random() const {
    Buffer<float> out(16, column_block);
    // Four numbers take 13 rounds of 2 additions, 2 rotations and 2 xors, 16 additions of the key, and two
    // Box-Muller pairs. A rotation is three instructions before AVX-512.
    const double rotation = hand_.doubles_in_a_pack == 8 ? 1.0 : 3.0;
    const Mix each{54.0, 13.0 * (4.0 + 2.0 * rotation) + 16.0 + 2.0 * 38.0, 4.0, 8.0};
    print("normal numbers", packs<float>(out.size() / 4), each, 1e-9 * static_cast<double>(out.size()), "G/s",
          [&] { fill_normal({.seed = 1}, out.data(), out.size()); });
  }

  void closed_form(std::size_t neurons, std::size_t images, std::size_t degree) const {
    expansion::FastForm form{
        .monomials = {{0, 0}, {0, 1}, {1, 1}, {2, 2}}, .degree = degree, .images = images};
    const std::size_t count = form.monomials.size();
    form.coefficients[0].assign(neurons * count * (degree + 1), -0.1);
    form.image_signs.assign(images * count, 1.0);
    form.signs.assign(neurons, 1.0);
    form.level.assign(degree + 1, 0.1);
    expansion::FastTile tile;
    // Each monomial's polynomial in time; then for each image their sum, 8 terms of 2^x and the total.
    const auto multiplications = static_cast<double>(neurons * (count * (degree + 1) + images * (count + 9)));
    const Mix each{multiplications, multiplications + static_cast<double>(7 * neurons * images)};
    print(fmt::format("closed form, {} terms", neurons * images), packs<double>(column_block), each,
          1e-6 * column_block, "M points/s", [&] { evaluate_tile(form, tile); });
  }

  template <class Function, class Shape>
  static void race(std::string_view name, const std::string& text, Function by_hand, const Shape& shape) {
    const FormulaPotential formula(text, {});
    Evaluation ours(formula.traits().dimensions);
    Evaluation theirs(formula.traits().dimensions);
    const double interpreted = seconds_for([&] { formula.evaluate(ours.batch()); });
    const double compiled = seconds_for([&] { by_hand(theirs.batch(), shape); });
    const auto is_close = [](double a, double b) { return std::abs(a - b) <= 1e-9 * (1.0 + std::abs(b)); };
    if (!std::equal(ours.out.data(), ours.out.data() + ours.out.size(), theirs.out.data(), is_close))
      throw std::runtime_error(fmt::format("The two sides disagree on the {}.", name));
    fmt::print("| {} | {:.3g} | {:.3g} | {:.2f} |\n", name, 1e9 * interpreted / column_block,
               1e9 * compiled / column_block, interpreted / compiled);
  }

  std::string name_;
  ByHand hand_;
  Mix peak_;
};

}  // namespace
}  // namespace pathsum

int main() {  // NOLINT(bugprone-exception-escape): a failed benchmark may abort
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    if (target == HWY_SCALAR || target == HWY_EMU128) continue;
    hwy::SetSupportedTargetsForTest(target);
    const pathsum::Machine machine(hwy::TargetName(target));
    machine.print_shares();
    machine.print_formulas();
  }
}
#endif
