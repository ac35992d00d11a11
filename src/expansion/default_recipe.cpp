#include "expansion/default_recipe.hpp"

#include <algorithm>
#include <numeric>

#include "expansion/sum_fit.hpp"

namespace pathsum::expansion {
namespace {

constexpr double pilot_error = 0.1;
constexpr double pilot_noise = 0.03;
/// The noise of the last targets, over the tolerance.
constexpr double target_noise = 0.7;
/// A validation sees only some points, so training goes on until its largest miss leaves a margin.
constexpr double wanted_share = 0.7;
constexpr int most_validations = 5;
/// Bounds on the size of a Jacobian, and so on memory.
constexpr Index most_unknowns = 1500;
constexpr Index most_entries = 20'000'000;

Basis make_basis(const Scenes& scenes, const Region& region, const Scatter& scatter, double tolerance) {
  constexpr std::array<int, 1 + max_parameters> parameter_degrees{0, 6, 3, 2};
  const Index d = region.dimensions;
  const Index copies = region.is_diagonal ? 1 : 2;
  Basis basis{.dimensions = d,
              .centre = Vector::Zero(copies * d),
              .scale = Vector(copies * d),
              .beta = region.beta,
              .powers = powers_up_to(degree_for(region.beta, tolerance), region.parameters,
                                     parameter_degrees[region.parameters])};
  // Neurons are cheap in few variables, and there a curved drift saves more of them than it costs.
  const int own_degree = copies * d <= 2 ? 2 : 1;
  basis.own_powers = std::ranges::count_if(basis.powers, [&](const Power& power) {
    return std::reduce(power.begin(), power.end()) <= own_degree;
  });
  const std::vector<Position> reflections = scenes.reflections(region);
  basis.images.resize(copies * d, copies * std::ssize(reflections));
  for (Index v = 0; v < copies * d; ++v) {
    if (v < d) basis.centre[v] = region.centre()[v];
    basis.scale[v] = 2.0 * (v < d ? scatter.width()[v] : scatter.reach()[v - d]);
    for (Index image = 0; image < basis.images.cols(); ++image)
      basis.images(v, image) = reflections[image / copies][v % d] * (v >= d && image % 2 == 1 ? -1.0 : 1.0);
  }
  return basis;
}

class WindowFit {
 public:
  WindowFit(Scenes& scenes, const Region& region, PathIntegrals& integrals, const Goal& goal, Draws& draws)
      : scenes_(scenes),
        region_(region),
        integrals_(integrals),
        tolerance_(goal.tolerance),
        is_pointwise_(goal.is_pointwise),
        draws_(draws),
        scatter_(scenes, region, draws),
        sum_(make_basis(scenes, region, scatter_, goal.tolerance), scenes.is_complex()) {}

  FittedWindow run() {
    explore();
    improve(pilot_noise);
    double noise = std::min(target_noise * tolerance_, pilot_noise);
    for (const double rough : {25.0 * noise, 5.0 * noise}) {
      if (rough < 0.5 * pilot_noise) learn(screened(batch_size() / 2), rough);
    }
    learn(screened(batch_size()), noise);
    GaussianSum earlier = sum_;
    learn(screened(batch_size() / 2), noise);
    for (int round = 1;; ++round) {
      std::vector<Sample> fresh = validation_samples(earlier);
      if (is_pointwise_) confirm_worst(fresh);
      const std::vector<Miss> misses = compare(sum_, fresh);
      const Accuracy accuracy(misses);
      const bool is_hopeless = is_full() && accuracy.largest.value > 3.0 * tolerance_;
      const double wanted = (is_pointwise_ ? wanted_share : 2.5) * tolerance_;
      if (accuracy.largest.value <= wanted || round == most_validations || is_hopeless ||
          scenes_.executor().should_stop())
        return {sum_, accuracy, losses_};

      earlier = sum_;
      noise *= 0.8;
      std::vector<Probe> probes = screened(batch_size() / 2);
      for (std::size_t n = 0; n < fresh.size(); ++n) {
        keep(fresh[n], 2.0 * validation_noise());
        const int neighbours = misses[n].miss > 0.5 * std::max(tolerance_, accuracy.largest.value) ? 12 : 0;
        for (int k = 0; k < neighbours; ++k) probes.push_back(scatter_.beside(fresh[n].probe, 0.3));
      }
      learn(std::move(probes), noise);
    }
  }

 private:
  [[nodiscard]] Index planes() const { return sum_.is_complex ? 2 : 1; }

  [[nodiscard]] double validation_noise() const { return (is_pointwise_ ? 0.2 : 0.5) * tolerance_; }

  [[nodiscard]] bool is_full() const {
    const std::optional<int>& asked = scenes_.options().neurons;
    return (asked && sum_.neurons() >= *asked) ||
           (sum_.neurons() > 0 &&
            SumFit::unknowns(sum_) + planes() * sum_.basis.own_features() > most_unknowns);
  }

  [[nodiscard]] std::size_t batch_size() const {
    return std::clamp<Index>(10 * SumFit::unknowns(sum_) / planes(), 400 * sum_.basis.variables(), 5000);
  }

  std::vector<Probe> screened(std::size_t count) {
    return scatter_.screened(count, [&](std::span<const Probe> probes) { return sum_.relative(probes); });
  }

  /// Adds probes where each neuron is largest, since a small one can spoil a patch that few others hit.
  void visit_neurons(const std::vector<Probe>& candidates, std::size_t each, std::vector<Probe>& probes) {
    GaussianSum single = sum_;
    for (Index k = 0; k < sum_.neurons(); ++k) {
      single.own = sum_.own.col(k);
      single.signs = sum_.signs.segment(k, 1);
      const Vector sizes = single.relative(candidates).cwiseAbs();
      for (const std::size_t n : draws_.in_proportion((sizes / sizes.maxCoeff()).array().pow(4), each))
        probes.push_back(scatter_.beside(candidates[n], 0.05));
    }
  }

  std::vector<Sample> roughly(const std::vector<Probe>& probes) {
    return integrals_.estimate(probes, Vector::Constant(std::ssize(probes), pilot_error), draws_);
  }

  void keep(const Sample& sample, double noise) {
    const double size = std::abs(sum_.relative(sample));
    if (!std::isfinite(size)) return;
    targets_.push_back({sample, std::fmax(noise, size * sample.statistical / 2.5)});
    scatter_.remember(sample.probe, size);
  }

  /// Finds the scale of K at each time and setting, and the places where it matters.
  void explore() {
    const Index times = region_.beta.high > region_.beta.low ? 3 : 1;
    const auto scenes = static_cast<Index>(scenes_.size());
    const auto count =
        static_cast<std::size_t>(std::max<Index>(40, 240 * region_.dimensions / times / scenes));
    Matrix products(times * scenes, sum_.level.size());
    Vector peaks = Vector::Constant(products.rows(), -HUGE_VAL);
    std::vector<Sample> samples;
    for (Index row = 0; row < products.rows(); ++row) {
      scatter_.use_scenes(row / times, row / times + 1);
      std::vector<Probe> probes = scatter_.anywhere(count);
      for (std::size_t n = 0; n < count; ++n) {
        probes[n].beta = region_.beta.low + half_width(region_.beta) * static_cast<double>(row % times);
        if (n % 2 == 0) probes[n].to = probes[n].from;
      }
      products.row(row) = sum_.basis.powers_at(probes[0]);
      for (const Sample& sample : roughly(probes)) {
        peaks[row] = std::max(peaks[row], sample.log_kernel.real());
        samples.push_back(sample);
      }
    }
    if (!peaks.allFinite())
      throw InputError("No sampled path in this range has any weight; check the potential and the range.");
    scatter_.use_scenes(0, scenes_.size());
    sum_.level = fit_polynomial(products, peaks);
    for (const Sample& sample : samples) keep(sample, pilot_noise);
    if (scenes_.executor().should_stop()) return;
    for (const Sample& sample : roughly(scatter_.nearby(batch_size()))) keep(sample, pilot_noise);
  }

  void learn(std::vector<Probe> probes, double noise) {
    if (scenes_.executor().should_stop()) return;
    visit_neurons(screened(4000), 8, probes);
    scenes_.executor().report("Fitting the expansion",
                              std::min(1.0, std::log(noise) / std::log(0.2 * tolerance_)));
    // Precision is cheap where K is small, and there it shows a misfit that noise would hide.
    const Eigen::ArrayXd sizes = sum_.relative(probes).cwiseAbs().cwiseMin(1.0);
    const Eigen::ArrayXd noises = noise * (sizes / 0.4).sqrt().max(0.35).min(1.0);
    const std::vector<Sample> samples = integrals_.estimate(probes, (noises / sizes).min(0.2), draws_);
    // Rough targets would cost as much as precise ones and tell next to nothing.
    std::erase_if(targets_, [&](const Target& target) {
      return target.noise > 4.0 * noise && std::abs(sum_.relative(target.sample)) > 10.0 * noise;
    });
    for (Target& target : targets_) {
      if (target.noise > 4.0 * noise) target.noise = 3.0 * noise;
    }
    for (Index n = 0; n < noises.size(); ++n) keep(samples[n], noises[n]);
    improve(noise);
  }

  /// Adds neurons for as long as they explain more than noise.
  void improve(double noise) {
    const Index room = most_entries / (planes() * std::min(most_unknowns, 2 * SumFit::unknowns(sum_) + 400));
    if (std::ssize(targets_) > room) targets_.erase(targets_.begin(), targets_.end() - room);
    const SumFit fit(sum_, targets_, scenes_.executor());
    const auto per_neuron = static_cast<double>(sum_.basis.own_features());
    const auto count = static_cast<double>(targets_.size());
    const auto note = [&](double chi_squared) { losses_.push_back(noise * std::sqrt(chi_squared / count)); };
    // A count that the user asks for is filled once the targets can tell the neurons apart.
    const bool must_fill = scenes_.options().neurons && noise <= target_noise * tolerance_;
    if (sum_.neurons() == 0) fit.add_neuron(sum_, draws_);
    double chi_squared = fit.refine(sum_, 40, 0.05 * per_neuron);
    note(chi_squared);
    for (int failures = 0; (failures < 2 || must_fill) && !is_full() && !scenes_.executor().should_stop();) {
      if (!must_fill && 3.0 * per_neuron * static_cast<double>(sum_.neurons() + 1) > count) break;
      const GaussianSum before = sum_;
      const Index wanted = 1 + sum_.neurons() / 6;
      for (Index n = 0; n < wanted && !is_full(); ++n) fit.add_neuron(sum_, draws_);
      const double after = fit.refine(sum_, 30, 0.1 * per_neuron);
      const auto added = static_cast<double>(sum_.neurons() - before.neurons());
      if (!must_fill && !(chi_squared - after > 1.5 * per_neuron * added)) {
        sum_ = before;
        failures += chi_squared < count ? 2 : 1;
        continue;
      }
      failures = 0;
      chi_squared = after;
      note(chi_squared);
    }
    update_peak();
  }

  void update_peak() {
    Vector sizes(targets_.size());
    for (Index n = 0; n < sizes.size(); ++n) sizes[n] = std::norm(sum_.relative(targets_[n].sample));
    std::vector<Probe> sites;
    for (const std::size_t n : draws_.in_proportion(sizes, 300)) {
      Probe site = targets_[n].sample.probe;
      sites.push_back(site);
      site.from = site.to = 0.5 * (site.from + site.to);
      sites.push_back(site);
    }
    sum_.find_peak(sites, scenes_.settings());
  }

  [[nodiscard]] Vector misses_beyond_noise() const {
    std::vector<Sample> samples;
    samples.reserve(targets_.size());
    for (const Target& target : targets_) samples.push_back(target.sample);
    const std::vector<Miss> misses = compare(sum_, samples);
    return Vector::NullaryExpr(std::ssize(misses), [&](Index n) {
      return std::clamp(misses[n].miss - 2.5 * misses[n].statistical, 0.0, 1.0);
    });
  }

  /// Precise estimates are dear, so half of them go where the error is likely to be largest: where the
  /// last targets changed the fit the most, and where it still misses its targets.
  std::vector<Sample> validation_samples(GaussianSum earlier) {
    const auto count = static_cast<std::size_t>(24 * (2 + sum_.basis.variables()));
    scatter_.use_scenes(scenes_.add_unseen(draws_), scenes_.size());
    std::vector<Probe> probes = screened(count / 2);
    const std::vector<Probe> candidates = screened(40 * count);
    for (Index n = 0; n < sum_.level.size(); ++n)
      earlier.shared[n * sum_.basis.monomials()] += earlier.level[n] - sum_.level[n];
    const Vector changes = (sum_.relative(candidates) - earlier.relative(candidates)).cwiseAbs2();
    for (const std::size_t n : draws_.in_proportion(changes.array().cube(), count / 3))
      probes.push_back(scatter_.beside(candidates[n], 0.05));
    for (const std::size_t n : draws_.in_proportion(misses_beyond_noise().array().cube() + 1e-30, count / 4))
      probes.push_back(scatter_.beside(targets_[n].sample.probe, 0.1));
    visit_neurons(candidates, 3, probes);
    // In the flanks a precise estimate takes few paths, so they are covered densely.
    const Eigen::ArrayXd sizes = sum_.relative(candidates).cwiseAbs();
    const Vector cheapness = (1.0 + (0.003 / validation_noise() * sizes).square()).inverse() + 1e-30;
    for (const std::size_t n :
         draws_.in_proportion(cheapness, is_pointwise_ && !scenes_.executor().should_stop() ? 4 * count : 0))
      probes.push_back(candidates[n]);
    scatter_.use_scenes(0, scenes_.size());
    return integrals_.estimate(probes, errors_for(sum_.relative(probes), validation_noise()), draws_);
  }

  /// The worst of many misses may be their noise. Where that decides the matter, a new estimate that is
  /// twice as precise takes the place of the first.
  void confirm_worst(std::vector<Sample>& fresh) {
    constexpr std::size_t most = 8;
    const std::vector<Miss> misses = compare(sum_, fresh);
    std::vector<std::size_t> doubtful;
    std::vector<Probe> probes;
    for (std::size_t n = 0; n < misses.size(); ++n) {
      if (std::max(misses[n].miss, misses[n].statistical) < 0.9 * wanted_share * tolerance_) continue;
      doubtful.push_back(n);
      probes.push_back(fresh[n].probe);
    }
    if (probes.empty() || probes.size() > most || scenes_.executor().should_stop()) return;
    const std::vector<Sample> precise =
        integrals_.estimate(probes, errors_for(sum_.relative(probes), 0.5 * validation_noise()), draws_);
    for (std::size_t n = 0; n < doubtful.size(); ++n) fresh[doubtful[n]] = precise[n];
  }

  Scenes& scenes_;
  Region region_;
  PathIntegrals& integrals_;
  double tolerance_;
  bool is_pointwise_;
  Draws& draws_;
  Scatter scatter_;
  GaussianSum sum_;
  std::vector<Target> targets_;
  std::vector<double> losses_;
};

}  // namespace

FittedWindow fit_window(Scenes& scenes, const Region& region, PathIntegrals& integrals, const Goal& goal,
                        Draws& draws) {
  return WindowFit(scenes, region, integrals, goal, draws).run();
}

GaussianSum fit_at(const Scenes& scenes, const Probe& probe, PathIntegrals& integrals, double tolerance,
                   Draws& draws) {
  const System& system = scenes[0].study.system;
  const Index d = system.dimensions();
  const Position length = padded(system.length, 1.0);
  const std::array ends{probe.from, probe.to};
  const ComplexVector energies = scenes[0].potential(ends);
  const std::vector<Well>& wells = scenes[0].study.landscape.wells;
  const double floor =
      wells.empty() ? energies.real().minCoeff() : wells[0].level() - 2.0 * wells[0].zero_point_energy();
  // The slope of ln K is the momentum at the ends. Over this distance it changes K by a few per cent.
  const double momentum = ((probe.to - probe.from) / length).matrix().norm() / probe.beta +
                          1.0 / std::sqrt(probe.beta) +
                          std::sqrt(2.0 * (energies.array() - floor).abs().maxCoeff());
  const Position radius = 0.05 / momentum * length;

  Basis basis{.dimensions = d,
              .centre = Vector::Zero(2 * d),
              .scale = Vector::Ones(2 * d),
              .beta = {probe.beta, probe.beta},
              .powers = {Power{}},
              .images = Matrix::Ones(2 * d, 1)};
  basis.centre = basis.variables_at(probe);
  for (Index v = 0; v < 2 * d; ++v) basis.scale[v] = radius[v % d];
  // Half of the targets sit on the probe itself, which is where the value is wanted.
  std::vector<Probe> probes(4 * basis.monomials(), probe);
  for (std::size_t n = 0; n < probes.size(); n += 2) {
    for (Index i = 0; i < d; ++i) {
      probes[n].from[i] += radius[i] * draws.uniform(-1.0, 1.0);
      probes[n].to[i] += radius[i] * draws.uniform(-1.0, 1.0);
    }
  }
  const double noise = std::min(tolerance * std::sqrt(0.5 * static_cast<double>(probes.size())), 0.05);
  std::vector<Target> targets;
  for (const Sample& sample : integrals.estimate(probes, Vector::Constant(std::ssize(probes), noise), draws))
    targets.push_back({sample, noise});

  GaussianSum sum(basis, scenes.is_complex());
  sum.level[0] = targets[1].sample.log_kernel.real();
  sum.signs = Vector::Ones(1);
  sum.own = ComplexMatrix::Zero(basis.own_features(), 1);
  sum.own(0, 0).imag(targets[1].sample.log_kernel.imag());
  SumFit(sum, targets, scenes.executor()).refine(sum, 20, 1e-3);
  return sum;
}

}  // namespace pathsum::expansion
