#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "lanes/dense.hpp"
#include "lanes/random.hpp"

namespace pathsum {

enum class Family : std::uint8_t { mlp };

struct Architecture {
  Family family = Family::mlp;
  std::size_t inputs = 1;
  std::size_t outputs = 1;
  std::size_t width = 16;
  std::size_t depth = 1;  ///< Hidden layers or blocks.
};

/// A network's arithmetic and the activations of its last batch; one thread owns it. The parameters
/// live outside, in one flat array that ends with the output layer's weights and then its biases.
template <class T>
class Network {
 public:
  virtual ~Network() = default;

  [[nodiscard]] virtual std::size_t parameter_count() const = 0;
  /// `output_gain` scales the output layer: with 0 the network starts as the zero function.
  virtual void initialise(std::span<T> parameters, const RandomKey& key, T output_gain) const = 0;

  /// `in` must stay as it is until `backward`.
  virtual void forward(const T* parameters, Rows<const T> in, Rows<T> out, std::size_t columns) = 0;
  /// Adds the derivatives of sum(out * by_output) for the last forward pass to the sink.
  virtual void backward(const T* parameters, Rows<const T> by_output, GradientSink<T> sink) = 0;

  /// A recurrent network forgets its state here.
  virtual void begin_sequence() {}
  /// A recurrent network defers its backward passes to here.
  virtual void end_sequence(const T* /*parameters*/, GradientSink<T> /*sink*/) {}
};

template <class T>
std::unique_ptr<Network<T>> make_network(const Architecture& architecture);

}  // namespace pathsum
