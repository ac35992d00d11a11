#pragma once

#include <vector>

#include "lanes/copy.hpp"
#include "nn/activations.hpp"
#include "nn/elementwise.hpp"
#include "nn/layer.hpp"
#include "nn/network.hpp"

namespace pathsum {

/// One layer of long short-term memory and a linear readout. Each forward pass is one time step.
template <class T>
class Lstm final : public Network<T> {
 public:
  explicit Lstm(const Architecture& shape)
      : inputs_(shape.inputs),
        width_(shape.width),
        gates_{0, shape.inputs + shape.width, gate_count * shape.width},
        readout_{gates_.end(), shape.width, shape.outputs} {}

  [[nodiscard]] std::size_t parameter_count() const override { return readout_.end(); }

  void initialise(std::span<T> parameters, const RandomKey& key, T output_gain) const override {
    gates_.initialise(parameters, key, 1.0, 0.1);
    // A forget gate that starts open lets gradients reach early steps.
    for (T& bias : parameters.subspan(gates_.biases() + forget_gate * width_, width_)) bias += T{1};
    readout_.initialise(parameters, key, output_gain, 0.0);
  }

  void begin_sequence() override {
    kept_ = 0;
    has_state_ = false;
    is_recording_ = false;
  }

  void forward(const T* parameters, Rows<const T> in, Rows<T> out, std::size_t columns) override {
    if (!has_state_ || columns != columns_) clear_state(columns);
    Step& step = next_step();
    copy_rows(RowCopy<T>{in, step.seen.view(), inputs_, columns});
    copy_rows(RowCopy<T>{hidden_.view(), step.seen.view().from_row(inputs_), width_, columns});
    step.old_cell.copy_from(cell_);

    const Rows<T> gates = step.gates.view();
    gates_.template forward<T>(parameters, step.seen.view(), gates, columns);
    activate_gates(gates, {});
    multiply_units(part(gates, forget_gate), cell_.view(), cell_.view());
    multiply_units(part(gates, input_gate), part(gates, candidate), cell_.view(), true);
    step.squashed_cell.copy_from(cell_);
    activate(ActivationPass<T>{Activation::tanh, step.squashed_cell.view(), width_, columns});
    multiply_units(part(gates, output_gate), step.squashed_cell.view(), hidden_.view());
    readout_.template forward<T>(parameters, hidden_.view(), out, columns);
  }

  void backward(const T* /*parameters*/, Rows<const T> by_output, GradientSink<T> /*sink*/) override {
    is_recording_ = true;
    Step& step = steps_[kept_ - 1];
    copy_rows(RowCopy<T>{by_output, step.by_output.view(), readout_.outputs, columns_});
  }

  void end_sequence(const T* parameters, GradientSink<T> sink) override {
    if (is_recording_) {
      by_seen_.reshape(inputs_ + width_, padded(columns_));
      by_cell_.reshape(width_, padded(columns_));
      by_gates_.reshape(gate_count * width_, padded(steps_per_gradient * columns_));
      all_seen_.reshape(inputs_ + width_, padded(steps_per_gradient * columns_));
      by_seen_.fill(T{0});
      by_cell_.fill(T{0});
      Rows<const T> hidden = hidden_.view();
      std::size_t pending = 0;
      for (std::size_t t = kept_; t-- > 0;) {
        step_back(parameters, steps_[t], hidden, pending * columns_, sink);
        hidden = steps_[t].seen.view().from_row(inputs_);
        if (++pending < steps_per_gradient && t > 0) continue;
        gates_.template add_gradient<T>(all_seen_.view(), by_gates_.view(), pending * columns_, sink);
        pending = 0;
      }
    }
    begin_sequence();
  }

 private:
  static constexpr std::size_t input_gate = 0;
  static constexpr std::size_t forget_gate = 1;
  static constexpr std::size_t output_gate = 2;
  static constexpr std::size_t candidate = 3;
  static constexpr std::size_t gate_count = 4;
  /// A Jacobian is too large for the cache, so several steps are added to it in one pass.
  static constexpr std::size_t steps_per_gradient = 8;

  struct Step {
    Buffer<T> seen;  ///< The input, and then the hidden state before the step.
    Buffer<T> gates;
    Buffer<T> old_cell;
    Buffer<T> squashed_cell;
    Buffer<T> by_output;
  };

  void clear_state(std::size_t columns) {
    begin_sequence();
    has_state_ = true;
    columns_ = columns;
    for (Buffer<T>* state : {&hidden_, &cell_}) {
      state->reshape(width_, padded(columns));
      state->fill(T{0});
    }
  }

  /// Until a backward pass is asked for, every step overwrites the same record.
  Step& next_step() {
    kept_ = is_recording_ ? kept_ + 1 : 1;
    if (steps_.size() < kept_) steps_.emplace_back();
    Step& step = steps_[kept_ - 1];
    step.seen.reshape(inputs_ + width_, padded(columns_));
    step.gates.reshape(gate_count * width_, padded(columns_));
    step.old_cell.reshape(width_, padded(columns_));
    step.squashed_cell.reshape(width_, padded(columns_));
    step.by_output.reshape(readout_.outputs, padded(columns_));
    step.by_output.fill(T{0});
    return step;
  }

  [[nodiscard]] Rows<T> part(Rows<T> gates, std::size_t gate) const { return gates.from_row(gate * width_); }

  void multiply_units(Rows<const T> left, Rows<const T> right, Rows<T> out, bool adds = false) const {
    multiply_each(RowProduct<T>{left, right, out, width_, columns_, adds});
  }

  void activate_gates(Rows<T> gates, Rows<T> derivatives) const {
    activate(ActivationPass<T>{Activation::logistic, gates, candidate * width_, columns_, derivatives});
    activate(ActivationPass<T>{Activation::tanh, part(gates, candidate), width_, columns_,
                               derivatives ? part(derivatives, candidate) : derivatives});
  }

  /// by_seen_ and by_cell_ carry the derivatives from the later steps to the earlier ones.
  void step_back(const T* parameters, Step& step, Rows<const T> hidden, std::size_t column,
                 GradientSink<T> sink) {
    const Rows<T> gates = step.gates.view();
    const Rows<T> by_gates = by_gates_.view().from_column(column);
    const Rows<T> by_hidden = by_seen_.view().from_row(inputs_);
    const Rows<T> by_cell = by_cell_.view();
    readout_.template add_gradient<T>(hidden, step.by_output.view(), columns_, sink);
    readout_.template propagate_back<T>(parameters, step.by_output.view(), by_hidden, columns_, true);

    multiply_units(by_hidden, step.squashed_cell.view(), part(by_gates, output_gate));
    activate(ActivationPass<T>{Activation::tanh, step.squashed_cell.view(), width_, columns_, by_hidden});
    multiply_units(by_hidden, part(gates, output_gate), by_cell, true);
    multiply_units(by_cell, part(gates, candidate), part(by_gates, input_gate));
    multiply_units(by_cell, part(gates, input_gate), part(by_gates, candidate));
    multiply_units(by_cell, step.old_cell.view(), part(by_gates, forget_gate));
    multiply_units(by_cell, part(gates, forget_gate), by_cell);

    activate_gates(gates, by_gates);
    copy_rows(RowCopy<T>{step.seen.view(), all_seen_.view().from_column(column), all_seen_.rows(), columns_});
    gates_.template propagate_back<T>(parameters, by_gates, by_seen_.view(), columns_);
  }

  std::size_t inputs_;
  std::size_t width_;
  Layer gates_;
  Layer readout_;

  std::size_t columns_ = 0;
  bool has_state_ = false;
  bool is_recording_ = false;
  Buffer<T> hidden_;
  Buffer<T> cell_;
  std::vector<Step> steps_;
  std::size_t kept_ = 0;  ///< The steps of this sequence; the rest of steps_ is spare memory.
  Buffer<T> by_seen_;
  Buffer<T> by_cell_;
  Buffer<T> by_gates_;
  Buffer<T> all_seen_;
};

}  // namespace pathsum
