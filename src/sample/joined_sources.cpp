#include "sample/joined_sources.hpp"

#include <algorithm>

#include "stats/weights.hpp"

namespace pathsum {
namespace {

/// The looks at an annealed tile cost about this many times its annealing. They average what moves renew, and
/// the annealing is all that averages the rest.
constexpr double looking_factor = 1.0;
/// Beyond this, a tile outweighs all others anyway, and sums must not overflow.
constexpr double largest_log_share = 30.0;

/// All the generators, for each worker.
class Mixture {
 public:
  Mixture(const Joining& joining, std::size_t width, std::size_t workers)
      : log_annealed_(std::log(joining.annealed_share) - joining.log_integral),
        kept_(workers * joining.generators.size()) {
    for (std::size_t g = 0; g < joining.generators.size(); ++g) {
      pools_.emplace_back(following(joining.generators[g], width), workers);
      log_shares_.push_back(std::log(joining.shares[g]));
      operations_ += 1.5 * Sampler::operations(pools_.back().setup());
    }
  }

  [[nodiscard]] std::size_t width() const { return pools_[0].setup().width; }
  /// For one path through all of them.
  [[nodiscard]] double operations() const { return operations_; }
  Sampler& sampler(std::size_t generator, std::size_t worker) { return pools_[generator][worker]; }
  PathTile& kept(std::size_t generator, std::size_t worker) {
    return kept_[worker * pools_.size() + generator];
  }

  /// Makes all samplers but `done` follow the paths.
  void follow(const PathTile& paths, std::size_t done, const Ledger::Extras& extras, const RandomKey& key,
              std::size_t worker) {
    for (std::size_t g = 0; g < pools_.size(); ++g) {
      if (g != done)
        sampler(g, worker).run(
            {.key = key.branch(20 + g), .extras = extras_of(g, extras), .followed = &paths});
    }
  }

  [[nodiscard]] Ledger::Extras extras_of(std::size_t generator, Ledger::Extras first) const {
    first.density = pools_.size() > 1;
    return generator == 0 ? first : Ledger::Extras{.density = true};
  }

  /// ln(a_g p / D), or ln(a p / (Z0 D)) without a generator, on the paths that all have followed.
  Eigen::ArrayXd log_parts(std::optional<std::size_t> generator, std::size_t worker) {
    const Eigen::ArrayXd first = sampler(0, worker).absolute_log_weights();
    Eigen::ArrayXXd terms(first.size(), pools_.size() + 1);
    terms.col(0) = log_shares_[0] - first;
    for (std::size_t g = 1; g < pools_.size(); ++g) {
      const Eigen::ArrayXd term =
          log_shares_[g] - first + sampler(g, worker).log_densities() - sampler(0, worker).log_densities();
      terms.col(static_cast<Index>(g)) = term.isNaN().select(-HUGE_VAL, term);
    }
    terms.rightCols(1) = log_annealed_;
    const Eigen::ArrayXd top = terms.rowwise().maxCoeff();
    const Eigen::ArrayXd log_sums = top + (terms.colwise() - top).exp().rowwise().sum().log();
    return top.isFinite().select((generator ? log_shares_[*generator] : log_annealed_) - log_sums, -HUGE_VAL);
  }

 private:
  std::vector<SamplerPool> pools_;
  std::vector<double> log_shares_;
  double log_annealed_;
  std::vector<PathTile> kept_;
  double operations_ = 0.0;
};

class JoinedGenerator final : public PathSource {
 public:
  JoinedGenerator(std::shared_ptr<Mixture> mixture, std::size_t generator)
      : mixture_(std::move(mixture)), generator_(generator) {}

  [[nodiscard]] Traits traits() const override {
    return {.width = mixture_->width(),
            .tile_operations = static_cast<double>(mixture_->width()) * mixture_->operations()};
  }

  TileSums draw(const Measurement& measurement, const TileOrder& order, std::size_t worker) override {
    const Ledger::Extras extras = measurement.extras_for(order);
    PathTile& paths = mixture_->kept(generator_, worker);
    mixture_->sampler(generator_, worker)
        .run({.key = order.key, .extras = mixture_->extras_of(generator_, extras)}, paths);
    mixture_->follow(paths, generator_, extras, order.key, worker);
    return measurement.measure(mixture_->sampler(0, worker), mixture_->log_parts(generator_, worker), order);
  }

 private:
  std::shared_ptr<Mixture> mixture_;
  std::size_t generator_;
};

class JoinedAnnealer final : public PathSource {
 public:
  JoinedAnnealer(std::shared_ptr<Mixture> mixture, std::shared_ptr<Annealer> annealer)
      : mixture_(std::move(mixture)),
        annealer_(std::move(annealer)),
        looks_(1 + static_cast<std::size_t>(looking_factor * annealer_->annealing_operations() /
                                            look_operations())) {}

  [[nodiscard]] Traits traits() const override {
    const double per_path =
        annealer_->annealing_operations() + static_cast<double>(looks_) * look_operations();
    return {.width = mixture_->width(),
            .tile_operations = static_cast<double>(mixture_->width()) * per_path,
            .role = Tally::Role::share,
            .has_independent_paths = false,
            .is_annealed = true};
  }

  TileSums draw(const Measurement& measurement, const TileOrder& order, std::size_t worker) override {
    constexpr std::size_t looks_between_details = 3;
    Population* population = annealer_->anneal(order.key.branch(0), worker);
    if (population == nullptr) return {};
    Sampler& first = mixture_->sampler(0, worker);
    TileSums sums;
    for (std::size_t look = 0; look < looks_; ++look) {
      const std::size_t left = looks_ - 1 - look;
      const TileOrder own{order.key.branch(1 + look), order.with_details && left % looks_between_details == 0,
                          left == 0};
      if (look > 0) population->move(own.key.branch(9), annealer_->last_stage());
      Eigen::ArrayXd log_weights = pathsum::follow(*population, first, measurement.extras_for(own), own.key) -
                                   annealer_->log_integral();
      log_weights -= std::max(log_weights.maxCoeff() - largest_log_share, 0.0);
      mixture_->follow(population->paths(), 0, {}, own.key, worker);
      TileSums seen =
          measurement.measure(first, log_weights + mixture_->log_parts(std::nullopt, worker), own);
      for (WeightedSums* part : {&seen.basic, &seen.halvings, &seen.details}) {
        if (part->paths > 0.0) part->paths = std::exp(log_sum(log_weights)) + 1e-300;
      }
      sums.add(seen);
    }
    return sums;
  }

 private:
  [[nodiscard]] double look_operations() const {
    return annealer_->move_operations() + mixture_->operations();
  }

  std::shared_ptr<Mixture> mixture_;
  std::shared_ptr<Annealer> annealer_;
  std::size_t looks_;
};

}  // namespace

Sources joined_sources(const Joining& joining, const std::shared_ptr<Annealer>& annealer,
                       std::size_t workers) {
  const auto mixture = std::make_shared<Mixture>(joining, annealer->width(), workers);
  Sources sources;
  for (std::size_t g = 0; g < joining.generators.size(); ++g)
    sources.push_back(std::make_unique<JoinedGenerator>(mixture, g));
  sources.push_back(std::make_unique<JoinedAnnealer>(mixture, annealer));
  return sources;
}

}  // namespace pathsum
