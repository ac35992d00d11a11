#include "sample/annealed_paths.hpp"

#include <algorithm>

#include "harmonic/oscillator.hpp"
#include "stats/weights.hpp"

namespace pathsum {
namespace {

/// Of the covering law's temperature and variances, over the problem's own.
constexpr double cover_factor = 2.0;
/// Within this ratio of frequencies, moves along the coordinates do as well as along the modes, and cost
/// less.
constexpr double isotropic_ratio = 4.0;
constexpr Index fewest_for_coordinates = 12;
/// Of single precision: 64 MB.
constexpr double most_kept_numbers = 1.6e7;

/// Where an annealing is rough, one tile's estimate would outweigh all others by chance, and they would be
/// wasted. The estimates are flattened until half the tiles count.
Eigen::ArrayXd tempered(const Eigen::ArrayXd& log_integrals) {
  const auto living = static_cast<double>(log_integrals.isFinite().count());
  for (double power = 1.0;; power *= 0.7) {
    if (power < 1e-6) return normalised(log_integrals.isFinite().select(0.0, log_integrals));
    Eigen::ArrayXd weights = normalised(power * log_integrals);
    if (0.5 * living * weights.square().sum() < 1.0 - 0.2 / (living + 1.0)) return weights;
  }
}

Matrix axes_for(const Reference& reference) {
  const Index d = reference.frequencies.size();
  const bool is_isotropic =
      reference.frequencies.maxCoeff() < isotropic_ratio * reference.frequencies.minCoeff();
  return d >= fewest_for_coordinates && is_isotropic ? Matrix::Identity(d, d) : reference.modes;
}

}  // namespace

StartLaw covering_law(const Study& study, const Guide& guide, const Matrix& axes, double beta, Cover cover) {
  const Reference& reference = guide.reference;
  const Landscape& landscape = study.landscape;
  StartLaw law{reference.centre};
  const Vector own =
      reference.frequencies.unaryExpr([&](double w) { return oscillator::thermal_variance(w, beta); });
  Vector variances = cover_factor * (axes.transpose() * reference.modes).cwiseAbs2() * own;
  if (cover == Cover::everything && landscape.cloud->points.size() > 0) {
    const std::vector<Well> wells = landscape.relevant_wells(beta);
    const double temperature = cover_factor * std::max(1.0 / beta, 0.5 * wells[0].mean_frequency());
    const Vector weights = normalised(landscape.cloud->log_weights(1.0 / temperature));
    Matrix places(axes.rows(), std::ssize(wells));
    for (Index w = 0; w < places.cols(); ++w) places.col(w) = wells[w].at;
    law.centre = 0.5 * (places.rowwise().minCoeff() + places.rowwise().maxCoeff());
    const auto squares = [&](const Matrix& points) -> Matrix {
      return (axes.transpose() * (points.colwise() - law.centre)).cwiseAbs2();
    };
    variances = variances.cwiseMax(squares(landscape.cloud->points) * weights)
                    .cwiseMax(squares(places).rowwise().mean());
  }
  law.frequencies =
      variances.unaryExpr([&](double v) { return oscillator::frequency_for_variance(v, beta); });
  return law;
}

std::size_t population_width(const System& system, Index slices) {
  return system.dimensions() * slices < 128 ? 2 * column_block : column_block;
}

PathAnnealing::PathAnnealing(const Study& study, const Guide& guide, const Boundary& boundary, Index slices,
                             Cover cover)
    : executor_(study.executor),
      axes_(axes_for(guide.reference)),
      cover_(covering_law(study, guide, axes_, boundary.beta, cover)),
      // About a narrow reference, a sliced action would hold paths away from far places.
      action_(study.system, {cover_.centre, axes_, cover_.frequencies, guide.reference.energy}, boundary,
              slices),
      width_(population_width(study.system, slices)) {}

void PathAnnealing::extend(const std::vector<StartLaw>& starts, int moves, const RandomKey& key,
                           std::vector<PathTile>& tiles, std::vector<Notes>& notes) const {
  const std::size_t first = tiles.size();
  while (tiles.size() < first + starts.size()) tiles.emplace_back(cover_.centre, action_.slices(), width_);
  notes.resize(tiles.size());
  executor_.share_each(
      starts.size(),
      [&](std::size_t t, std::size_t) {
        Population population(action_, starts[t], width_, moves);
        const Schedule schedule = population.explore(key.at_tile(first + t),
                                                     [&](const Stage&) { return !executor_.is_impatient(); });
        tiles[first + t].offsets.copy_from(population.paths().offsets);
        notes[first + t] = {population.log_weights(), static_cast<double>(schedule.size()),
                            population.gradients()};
      },
      [&](std::size_t t, Parcel& parcel) {
        parcel.carry_in_place(tiles[first + t].offsets.data(), tiles[first + t].offsets.size());
        parcel.carry(notes[first + t].log_weights);
        parcel.carry(notes[first + t].stages);
        parcel.carry(notes[first + t].gradients);
      });
}

Eigen::ArrayXd PathAnnealing::log_integrals_of(const std::vector<Notes>& notes) {
  Eigen::ArrayXd logarithms(notes.size());
  std::ranges::transform(notes, logarithms.begin(),
                         [](const Notes& tile) { return log_mean(tile.log_weights); });
  return logarithms;
}

AnnealedPaths PathAnnealing::weighed(std::vector<PathTile> tiles, const std::vector<Notes>& notes,
                                     const Eigen::ArrayXd& shares) const {
  if (!(shares.sum() > 0.0)) return {};
  const auto lanes = static_cast<Index>(width_);
  AnnealedPaths found{.paths = {beta(), std::move(tiles), Eigen::ArrayXd(shares.size() * lanes)}};
  for (Index t = 0; t < shares.size(); ++t) {
    found.paths.weights.segment(t * lanes, lanes) = shares[t] * normalised(notes[t].log_weights);
    found.stages += notes[t].stages / static_cast<double>(shares.size());
  }
  return found;
}

AnnealedPaths PathAnnealing::from_cover(const AnnealingEffort& effort, const RandomKey& key) const {
  std::vector<PathTile> tiles;
  std::vector<Notes> notes;
  extend({cover_, cover_}, effort.moves, key, tiles, notes);
  const auto lanes = static_cast<double>(width_);
  const double tile_operations =
      0.5 * (notes[0].gradients + notes[1].gradients) * lanes * action_.operations();
  const double count = std::min({effort.paths / lanes, effort.operations / tile_operations,
                                 most_kept_numbers / static_cast<double>(tiles[0].offsets.size())});
  // An even number keeps two cores busy.
  const auto pairs = static_cast<std::size_t>(std::round(0.5 * count));
  if (pairs > 1 && !executor_.should_stop())
    extend(std::vector(2 * (pairs - 1), cover_), effort.moves, key, tiles, notes);
  if (executor_.should_stop()) return {};
  const Eigen::ArrayXd log_integrals = log_integrals_of(notes);
  AnnealedPaths found = weighed(std::move(tiles), notes, tempered(log_integrals));
  found.log_integral = log_mean(log_integrals);
  found.stands_for_all = true;
  found.operations = tile_operations * static_cast<double>(notes.size());
  return found;
}

AnnealedPaths PathAnnealing::from_wells(const std::vector<Well>& wells, int moves,
                                        const RandomKey& key) const {
  if (wells.empty()) return {};
  std::vector<StartLaw> starts;
  starts.reserve(wells.size());
  for (const Well& well : wells)
    starts.push_back(
        {well.at, 0.5 * (axes_.transpose().cwiseAbs2() * well.widths.cwiseAbs2()).cwiseInverse()});
  std::vector<PathTile> tiles;
  std::vector<Notes> notes;
  extend(starts, moves, key, tiles, notes);
  if (executor_.should_stop()) return {};
  const Eigen::ArrayXd log_integrals = log_integrals_of(notes);
  AnnealedPaths found = weighed(std::move(tiles), notes, normalised(log_integrals));
  found.log_integral = log_sum(log_integrals);
  return found;
}

}  // namespace pathsum
