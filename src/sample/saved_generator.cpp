#include "sample/saved_generator.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "exec/team.hpp"
#include "generator/draw_kernels.hpp"
#include "pathsum/files.hpp"
#include "sample/point_run.hpp"
#include "store/model_file.hpp"

namespace pathsum::generator {
namespace {

using nlohmann::json;

constexpr std::string_view checkpoint_kind = "training checkpoint";
constexpr double seconds_between_checkpoints = 1.0;

json flattened(const Matrix& matrix) { return std::vector(matrix.data(), matrix.data() + matrix.size()); }

Matrix matrix_from(const json& list, Index rows, Index columns) {
  const auto entries = list.get<std::vector<double>>();
  require_intact(std::ssize(entries) == rows * columns, "an array has the wrong length");
  return Eigen::Map<const Matrix>(entries.data(), rows, columns);
}

Vector positive_from(const json& list, Index size) {
  Vector values = matrix_from(list, size, 1);
  require_intact(values.minCoeff() > 0.0, "a scale is not positive");
  return values;
}

json as_json(const ConditionedGenerator& generator) {
  const Guide& guide = generator.guide;
  const Reference& reference = guide.reference;
  const ProposalShape& shape = generator.proposal.shape;
  return {{"centre", flattened(reference.centre)},
          {"modes", flattened(reference.modes)},
          {"frequencies", flattened(reference.frequencies)},
          {"energy", reference.energy},
          {"local_axes", flattened(reference.local_axes)},
          {"focus", flattened(guide.focus)},
          {"spread", flattened(guide.spread)},
          {"quickness", flattened(guide.quickness)},
          {"step", generator.step},
          {"network", name_of(shape.kind)},
          {"width", shape.network.width},
          {"depth", shape.network.depth},
          {"components", shape.components},
          {"latent", shape.latent},
          {"weights", generator.proposal.parameters}};
}

/// Format version 1 had no tail among a skewed step's outputs, and only the first six of each coordinate's
/// own terms. What it lacked starts as zero.
std::vector<float> upgraded_from_version_1(const std::vector<float>& old, const Proposal& proposal,
                                           std::size_t d) {
  if (proposal.shape.components > 1) return old;
  constexpr std::size_t old_terms = 6;
  const Architecture& network = proposal.shape.network;
  const std::size_t tails = network.outputs / draw::output_count;
  // A network ends with its output layer's weights and then its biases, the tails' last in both.
  const std::size_t inputs = network.width * (network.family == Family::feynmann ? 2 : 1);
  const std::size_t biases = proposal.shared_terms_offset - network.outputs;
  std::vector<std::pair<std::size_t, std::size_t>> kept{
      {0, biases - tails * inputs},
      {biases, network.outputs - tails},
      {proposal.lookahead_offset, proposal.own_terms.offset - proposal.lookahead_offset}};
  for (std::size_t i = 0; i < d; ++i)
    kept.emplace_back(proposal.own_terms.offset + i * draw::own_terms, old_terms);
  std::vector<float> parameters(proposal.parameters.size());
  std::span rest = old;
  for (const auto& [first, count] : kept) {
    require_intact(count <= rest.size(), "its network has the wrong size");
    std::ranges::copy(rest.first(count), &parameters[first]);
    rest = rest.subspan(count);
  }
  require_intact(rest.empty(), "its network has the wrong size");
  return parameters;
}

ConditionedGenerator generator_from(const json& contents, Index d) {
  const Guide guide{.reference = {.centre = matrix_from(contents.at("centre"), d, 1),
                                  .modes = matrix_from(contents.at("modes"), d, d),
                                  .frequencies = positive_from(contents.at("frequencies"), d),
                                  .energy = contents.at("energy"),
                                  .local_axes = contents.at("local_axes").empty()
                                                    ? Matrix()
                                                    : matrix_from(contents["local_axes"], d, d)},
                    .focus = matrix_from(contents.at("focus"), d, 1),
                    .spread = positive_from(contents.at("spread"), d),
                    .quickness = positive_from(contents.at("quickness"), d)};
  // Anything else in the file only makes the weights uneven; this would make them wrong.
  const auto is_rotation = [](const Matrix& matrix) {
    return (matrix.transpose() * matrix).isIdentity(1e-9);
  };
  require_intact(is_rotation(guide.reference.modes) && is_rotation(guide.reference.local_axes),
                 "its axes are not orthonormal");
  const auto size = [&](const char* key, double least, double most) {
    const double value = contents.at(key);
    require_intact(value >= least && value <= most, "a size is out of range");
    return static_cast<int>(value);
  };
  Options options;
  options.components = size("components", 1, draw::max_components);
  options.latent = size("latent", 0, 16);
  ProposalShape shape = proposal_shape(network_named(contents.at("network").get<std::string>()), options, d);
  shape.network.width = size("width", 1, 256);
  shape.network.depth = size("depth", 1, 8);
  ConditionedGenerator generator{guide, Proposal(shape, guide, std::nullopt, {}), contents.at("step")};
  std::vector<float> parameters =
      contents.contains("weights")
          ? contents["weights"].get<std::vector<float>>()
          : upgraded_from_version_1(contents.at("parameters"), generator.proposal, d);
  require_intact(parameters.size() == generator.proposal.parameters.size() && generator.step > 0.0,
                 "its network has the wrong size");
  generator.proposal.parameters = std::move(parameters);
  return generator;
}

class SavedGenerator final : public Propagator {
 public:
  explicit SavedGenerator(ConditionedGenerator generator) : generator_(std::move(generator)) {}

  [[nodiscard]] json to_json() const override { return as_json(generator_); }

  [[nodiscard]] std::vector<Result> kernel(std::span<const double> from, std::span<const double> to,
                                           std::span<const double> beta,
                                           const ModelQuery& query) const override {
    const Study study = query.study();
    const Index d = query.length.size();
    std::vector<Ends> points;
    for (std::size_t p = 0; p < beta.size(); ++p) {
      const auto scaled = [&](std::span<const double> all) -> Vector {
        return Eigen::Map<const Vector>(&all[p * d], d).cwiseQuotient(query.length);
      };
      points.push_back({scaled(from), scaled(to), beta[p]});
    }
    return estimate_points(study, generator_, points, std::vector(points.size(), study.tolerance),
                           {study.options.seed});
  }

  void evaluate(std::span<const double> from, std::span<const double> to, std::span<const double> beta,
                std::span<double> real, std::span<double> imag, const ModelQuery& query) const override {
    const std::vector<Result> results = kernel(from, to, beta, query);
    for (std::size_t p = 0; p < results.size(); ++p) {
      // Bare numbers have nowhere to carry a warning.
      if (results[p].status == Status::unreliable) throw InputError(results[p].warnings.front());
      const Complex value = std::exp(results[p].log_kernel->number());
      real[p] = value.real();
      if (!imag.empty()) imag[p] = value.imag();
    }
  }

  [[nodiscard]] std::string oscillator_table(const ModelQuery& /*query*/) const override {
    throw InputError("Only an expansion has a table of oscillators.");
  }

 private:
  ConditionedGenerator generator_;
};

void resume(const Checkpoint& checkpoint, const json& scope, ConditionedGenerator& generator) {
  const std::string name = checkpoint.path.string();
  read_model_text(
      read_text(checkpoint.path, max_model_bytes), name, checkpoint_kind, [&](const json& contents) {
        if (contents.at("scope") != json::parse(scope.dump())) {
          throw InputError(fmt::format(
              "'{}' is the checkpoint of another problem or range; remove it, or leave out --resume.", name));
        }
        generator = generator_from(contents.at("generator"), generator.guide.spread.size());
        TrainingState& state = generator.training;
        state.iterations = contents.at("iterations");
        state.samples = contents.at("samples");
        state.radius = contents.at("radius");
        state.operations = contents.at("operations");
        state.history = contents.at("history").get<std::vector<double>>();
      });
}

/// The largest error of K over its peak that fresh estimates reach, each aimed at the tolerance.
double validate(const Study& study, const TrainingBox& box, const ConditionedGenerator& generator) {
  double worst = 0.0;
  for (const double beta : {box.beta.low, box.beta.high}) {
    const RandomKey key = RandomKey{study.options.seed}.branch(10);
    std::vector<Ends> points = random_ends({box.low, box.high, {beta, beta}}, 32, key);
    for (std::size_t p = 0; p < points.size(); p += 2) points[p].to = points[p].from;
    const auto logarithm = [](const Result& result) { return result.log_kernel->value; };
    const std::vector<Result> rough =
        estimate_points(study, generator, points, std::vector(points.size(), 0.1), key.branch(0));
    const double peak = logarithm(std::ranges::max(rough, {}, logarithm));
    std::vector<double> errors;
    errors.reserve(rough.size());
    for (const Result& result : rough)
      errors.push_back(std::min(0.8 * study.tolerance * std::exp(peak - logarithm(result)), 0.1));
    for (const Result& result : estimate_points(study, generator, points, errors, key.branch(1))) {
      const double error = result.log_kernel->error() * std::exp(logarithm(result) - peak);
      worst = std::isfinite(error) ? std::max(worst, error) : std::max(worst, 1.0);
    }
  }
  return worst;
}

}  // namespace

TrainedPropagator train(const Study& study, const TrainingBox& box,
                        const std::optional<Checkpoint>& checkpoint, const json& scope) {
  ConditionedGenerator generator = ConditionedGenerator::start(study, box, true);
  if (checkpoint && checkpoint->resume &&
      team::as_the_first_sees([&] { return std::filesystem::exists(checkpoint->path); }))
    resume(*checkpoint, scope, generator);
  const auto save = [&] {
    const TrainingState& state = generator.training;
    write_atomically(checkpoint->path, model_text(checkpoint_kind, {{"scope", scope},
                                                                    {"generator", as_json(generator)},
                                                                    {"iterations", state.iterations},
                                                                    {"samples", state.samples},
                                                                    {"radius", state.radius},
                                                                    {"operations", state.operations},
                                                                    {"history", state.history}}));
  };
  Stopwatch since_checkpoint;
  generator.improve(study, box, study.tolerance / 3.0, study.options.device, [&] {
    if (!checkpoint || since_checkpoint.seconds() < seconds_between_checkpoints) return;
    save();
    since_checkpoint = {};
  });

  Result training{.method = Method::generator};
  training.validation_error = Estimate{validate(study, box, generator)};
  training.loss_history = generator.training.history;
  if (const auto& reason = study.executor.stop_reason()) {
    training.warnings.push_back(*reason);
    if (checkpoint) save();
  } else {
    if (checkpoint && team::is_first()) std::filesystem::remove(checkpoint->path);
    if (training.validation_error->value > study.tolerance) {
      training.warnings.emplace_back(
          "The generator's weights stay too uneven for the tolerance; train on a smaller range or a shorter "
          "time.");
    }
  }
  if (!training.warnings.empty()) training.status = Status::unreliable;
  return {std::make_shared<SavedGenerator>(std::move(generator)), training};
}

std::shared_ptr<const Propagator> load(const json& contents, const TrainingBox& box) {
  return std::make_shared<SavedGenerator>(generator_from(contents, box.low.size()));
}

}  // namespace pathsum::generator
