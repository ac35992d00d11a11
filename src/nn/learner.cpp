#include "nn/learner.hpp"

#include <algorithm>
#include <numeric>

namespace pathsum {
namespace {

// A batch is split by its size alone, so that the digits do not depend on the number of threads.
constexpr std::size_t min_tiles_per_share = 2;
constexpr std::size_t max_shares = 8;

std::vector<TileNetwork<float>> one_per_worker(const Architecture& shape, const Executor& executor) {
  std::vector<TileNetwork<float>> workers;
  while (workers.size() < executor.workers()) workers.emplace_back(shape);
  return workers;
}

}  // namespace

Learner::Learner(const Architecture& shape, Descent descent, const RandomKey& key, Executor& executor)
    : shape_(shape),
      executor_(executor),
      workers_(one_per_worker(shape, executor)),
      parameter_count_(workers_[0].network->parameter_count()),
      parameters_(1, round_up(parameter_count_, column_block)),
      optimiser_(parameters_.size(), descent == Descent::adam ? std::vector<WeightMatrix>()
                                                              : workers_[0].network->weight_matrices()) {
  workers_[0].network->initialise({parameters_.data(), parameter_count_}, key, 0.0F);
}

double Learner::add_gradient(const Examples& examples, std::span<const std::uint32_t> rows, float scale,
                             TileNetwork<float>& tile, float* gradient) const {
  for (std::size_t i = 0; i < shape_.inputs; ++i) {
    for (std::size_t c = 0; c < column_block; ++c)
      tile.in[i][c] = examples.inputs[rows[c] * shape_.inputs + i];
  }
  tile.forward(parameters_.data());
  double loss = 0.0;
  for (std::size_t o = 0; o < shape_.outputs; ++o) {
    for (std::size_t c = 0; c < column_block; ++c) {
      const float miss = tile.out[o][c] - examples.targets[rows[c] * shape_.outputs + o];
      const float weighted = scale * examples.weights[rows[c]] * miss;
      tile.out[o][c] = 2.0F * weighted;
      loss += weighted * miss;
    }
  }
  tile.backward(parameters_.data(), {gradient, 1}, false);
  return loss;
}

double Learner::step(const Examples& examples, std::span<const std::uint32_t> rows, double rate) {
  const std::size_t tiles = rows.size() / column_block;
  const std::size_t shares = std::clamp<std::size_t>(tiles / min_tiles_per_share, 1, max_shares);
  const float scale = 1.0F / static_cast<float>(rows.size() * shape_.outputs);
  gradients_.reshape(shares, parameters_.size());
  const std::vector<double> losses =
      executor_.map<double>(shares, [&](std::size_t share, std::size_t worker) {
        double loss = 0.0;
        for (std::size_t tile = share; tile < tiles; tile += shares) {
          loss += add_gradient(examples, tile_of(rows, 1, tile), scale, workers_[worker], gradients_[share]);
        }
        return loss;
      });
  optimiser_.step(parameters_.data(), gradients_, static_cast<float>(rate), executor_);
  return std::accumulate(losses.begin(), losses.end(), 0.0);
}

void Learner::predict(std::span<const float> inputs, std::span<float> outputs) {
  executor_.for_each(tiles_for(inputs.size() / shape_.inputs), [&](std::size_t tile, std::size_t worker) {
    workers_[worker].forward(parameters_.data(), inputs, outputs, tile);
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
