#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "lanes/dense.hpp"
#include "lanes/random.hpp"

namespace pathsum {

enum class Family : std::uint8_t { mlp, lstm, feynmann };

struct Architecture {
  Family family = Family::mlp;
  std::size_t inputs = 1;
  std::size_t outputs = 1;
  std::size_t width = 16;
  std::size_t depth = 1;  ///< Hidden layers or blocks. An LSTM has one layer.

  // FeynmaNN alone reads the rest.
  std::size_t paths = 4;
  std::size_t action_width = 32;
  double phase_scale = 1.0;
  bool fixed_gates = false;
  /// The readout is complex-linear, and `outputs` counts its rows: (real, imaginary) pairs.
  bool complex_readout = false;
  /// Rounds ModReLU's two kinks over this distance. With 0 it is ModReLU itself.
  double rounding = 0.0;
};

/// A network's arithmetic and the activations of its last batch; one thread owns it. The parameters
/// live on the host, in one flat array that ends with the output layer's weights and then its biases.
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
  /// A recurrent network defers its backward passes to here. They reach back as far as the first
  /// step that was followed by `backward`: no earlier step is kept.
  virtual void end_sequence(const T* /*parameters*/, GradientSink<T> /*sink*/) {}
};

/// A stretch of the parameters that holds a matrix, row after row.
struct WeightMatrix {
  std::size_t offset = 0;
  std::size_t rows = 0;
  std::size_t columns = 0;
};

/// A network without a state, which can also be differentiated by its inputs.
template <class T>
class Feedforward : public Network<T> {
 public:
  [[nodiscard]] virtual std::vector<WeightMatrix> weight_matrices() const = 0;

  /// As `backward`, and writes the derivatives by the inputs. The sink or `by_input` may be null.
  virtual void differentiate(const T* parameters, Rows<const T> by_output, GradientSink<T> sink,
                             Rows<T> by_input) = 0;

  void backward(const T* parameters, Rows<const T> by_output, GradientSink<T> sink) final {
    differentiate(parameters, by_output, sink, {});
  }
};

template <class T>
std::unique_ptr<Network<T>> make_network(const Architecture& architecture);

/// The family is mlp or feynmann.
template <class T>
std::unique_ptr<Feedforward<T>> make_feedforward(const Architecture& architecture);

}  // namespace pathsum
