#include "nn/learner.hpp"

#include <algorithm>
#include <numeric>

#include "nn/adam.hpp"

namespace pathsum {
namespace {

// A batch is split by its size alone, so that the digits do not depend on the number of threads.
constexpr std::size_t min_tiles_per_share = 2;
constexpr std::size_t max_shares = 8;
constexpr std::size_t parameters_per_task = 16384;

}  // namespace

Learner::Learner(const Architecture& shape, const RandomKey& key, Executor& executor)
    : shape_(shape), executor_(executor) {
  while (workers_.size() < executor.workers()) workers_.emplace_back(shape);
  const Feedforward<float>& network = *workers_[0].network;
  parameter_count_ = network.parameter_count();
  state_.reshape(3, round_up(parameter_count_, column_block));
  network.initialise({state_[0], parameter_count_}, key, 0.0F);
}

double Learner::add_gradient(const Examples& examples, std::span<const std::uint32_t> rows, float scale,
                             TileNetwork<float>& tile, float* gradient) const {
  for (std::size_t i = 0; i < shape_.inputs; ++i) {
    for (std::size_t c = 0; c < column_block; ++c)
      tile.in[i][c] = examples.inputs[rows[c] * shape_.inputs + i];
  }
  tile.forward(state_[0]);
  double loss = 0.0;
  for (std::size_t o = 0; o < shape_.outputs; ++o) {
    for (std::size_t c = 0; c < column_block; ++c) {
      const float miss = tile.out[o][c] - examples.targets[rows[c] * shape_.outputs + o];
      const float weighted = scale * examples.weights[rows[c]] * miss;
      tile.out[o][c] = 2.0F * weighted;
      loss += weighted * miss;
    }
  }
  tile.backward(state_[0], {gradient, 1}, false);
  return loss;
}

double Learner::step(const Examples& examples, std::span<const std::uint32_t> rows, double rate) {
  const std::size_t tiles = rows.size() / column_block;
  const std::size_t shares = std::clamp<std::size_t>(tiles / min_tiles_per_share, 1, max_shares);
  const float scale = 1.0F / static_cast<float>(rows.size() * shape_.outputs);
  gradients_.reshape(shares, state_.columns());
  const std::vector<double> losses =
      executor_.map<double>(shares, [&](std::size_t share, std::size_t worker) {
        double loss = 0.0;
        for (std::size_t tile = share; tile < tiles; tile += shares) {
          loss += add_gradient(examples, tile_of(rows, 1, tile), scale, workers_[worker], gradients_[share]);
        }
        return loss;
      });

  ++steps_;
  const std::size_t tasks = round_up(state_.columns(), parameters_per_task) / parameters_per_task;
  const std::size_t stretch = round_up(state_.columns() / tasks + 1, column_block);
  executor_.for_each(tasks, [&](std::size_t task, std::size_t /*worker*/) {
    const std::size_t first = std::min(task * stretch, state_.columns());
    descend({.parameters = state_[0] + first,
             .mean = state_[1] + first,
             .mean_square = state_[2] + first,
             .count = std::min(stretch, state_.columns() - first),
             .gradients = gradients_.view().from_column(first),
             .shares = shares,
             .rate = static_cast<float>(rate),
             .number = steps_});
  });
  return std::accumulate(losses.begin(), losses.end(), 0.0);
}

void Learner::predict(std::span<const float> inputs, std::span<float> outputs) {
  executor_.for_each(tiles_for(inputs.size() / shape_.inputs), [&](std::size_t tile, std::size_t worker) {
    workers_[worker].forward(state_[0], inputs, outputs, tile);
  });
}

double Learner::loss(const Examples& examples) {
  std::vector<float> outputs(examples.targets.size());
  predict(examples.inputs, outputs);
  double sum = 0.0;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const double miss = outputs[i] - examples.targets[i];
    sum += examples.weights[i / shape_.outputs] * miss * miss;
  }
  return sum / static_cast<double>(outputs.size());
}

}  // namespace pathsum
