#pragma once

// Each struct's fields under their Python names, listed once for both directions of conversion.

#include <concepts>
#include <type_traits>

#include "pathsum/pathsum.hpp"

namespace pathsum::python {

/// T, const or not.
template <class Self, class T>
concept Is = std::same_as<std::remove_const_t<Self>, T>;

/// The class in pathsum._records that a struct becomes; without one it becomes a dict.
template <class T>
inline constexpr const char* class_name = nullptr;
template <>
inline constexpr const char* class_name<Estimate> = "Estimate";
template <>
inline constexpr const char* class_name<Density> = "Density";
template <>
inline constexpr const char* class_name<Observable> = "Observable";
template <>
inline constexpr const char* class_name<KernelPoint> = "KernelPoint";
template <>
inline constexpr const char* class_name<Checkmark> = "Checkmark";

void for_fields(Is<Estimate> auto& self, auto visit) {
  visit("value", self.value);
  visit("imag", self.imag);
  visit("statistical", self.statistical);
  visit("systematic", self.systematic);
}

void for_fields(Is<Density> auto& self, auto visit) {
  visit("x", self.x);
  visit("value", self.value);
  visit("imag", self.imag);
  visit("error", self.error);
}

void for_fields(Is<Observable> auto& self, auto visit) {
  visit("formula", self.formula);
  visit("mean", self.mean);
}

void for_fields(Is<KernelPoint> auto& self, auto visit) {
  visit("x_from", self.from);
  visit("x_to", self.to);
  visit("time", self.time);
}

void for_fields(Is<Checkmark> auto& self, auto visit) {
  visit("paths", self.paths);
  visit("value", self.value);
  visit("error", self.error);
}

void for_fields(Is<Result> auto& self, auto visit) {
  visit("method", self.method);
  visit("status", self.status);
  visit("warnings", self.warnings);
  visit("seconds", self.seconds);
  visit("point", self.point);
  visit("log_kernel", self.log_kernel);
  visit("kernel", self.kernel);
  visit("beta", self.beta);
  visit("temperature", self.temperature);
  visit("log_z", self.log_z);
  visit("free_energy", self.free_energy);
  visit("energy", self.energy);
  visit("kinetic_energy", self.kinetic_energy);
  visit("entropy", self.entropy);
  visit("heat_capacity", self.heat_capacity);
  visit("gap", self.gap);
  visit("levels", self.levels);
  visit("density", self.density);
  visit("observables", self.observables);
  visit("variational_bound", self.variational_bound);
  visit("effective_fraction", self.effective_fraction);
  visit("paths", self.paths);
  visit("slices", self.slices);
  visit("projection_beta", self.projection_beta);
  visit("grid_points", self.grid_points);
  visit("neurons", self.neurons);
  visit("validation_error", self.validation_error);
  visit("relative_sum_error", self.relative_sum_error);
  visit("train_rmse", self.train_rmse);
  visit("test_rmse", self.test_rmse);
  visit("loss_history", self.loss_history);
  visit("convergence", self.convergence);
  visit("sample_paths", self.sample_paths);
}

void for_fields(Is<Paths> auto& self, auto visit) {
  visit("dimensions", self.dimensions);
  visit("times", self.times);
  visit("log_weights", self.log_weights);
  visit("phases", self.phases);
  visit("positions", self.positions);
  visit("result", self.result);
}

void for_fields(Is<Interval> auto& self, auto visit) {
  visit("low", self.low);
  visit("high", self.high);
}

void for_fields(Is<Curve> auto& self, auto visit) {
  visit("x", self.x);
  visit("value", self.value);
}

void for_fields(Is<Problem> auto& self, auto visit) {
  visit("potential", self.potential);
  visit("parameters", self.parameters);
  visit("mass", self.mass);
  visit("hbar", self.hbar);
  visit("domain", self.domain);
  visit("units", self.units);
  visit("table", self.table);
  visit("surface", self.surface);
  visit("callback", self.callback);
}

void for_fields(Is<Options> auto& self, auto visit) {
  visit("method", self.method);
  visit("tolerance", self.tolerance);
  visit("max_seconds", self.max_seconds);
  visit("seed", self.seed);
  visit("threads", self.threads);
  visit("device", self.device);
  visit("slices", self.slices);
  visit("network", self.network);
  visit("components", self.components);
  visit("latent", self.latent);
  visit("recipe", self.recipe);
  visit("neurons", self.neurons);
  visit("levels", self.levels);
  visit("observables", self.observables);
  visit("keeps_sample_paths", self.keeps_sample_paths);
}

void for_fields(Is<TrainingRange> auto& self, auto visit) {
  visit("range", self.positions);
  visit("time", self.time);
  visit("parameters", self.parameters);
}

void for_fields(Is<Changes> auto& self, auto visit) {
  visit("mass", self.mass);
  visit("parameters", self.parameters);
}

void for_fields(Is<Samples> auto& self, auto visit) {
  visit("input_names", self.input_names);
  visit("output_names", self.output_names);
  visit("inputs", self.inputs);
  visit("outputs", self.outputs);
}

void for_fields(Is<FitOptions> auto& self, auto visit) {
  visit("network", self.network);
  visit("complex", self.is_complex);
  visit("surface", self.is_surface);
  visit("width", self.width);
  visit("depth", self.depth);
  visit("num_paths", self.num_paths);
  visit("action_width", self.action_width);
  visit("phase_scale", self.phase_scale);
  visit("fixed_gates", self.fixed_gates);
  visit("steps", self.steps);
  visit("trend_degree", self.trend_degree);
}

void for_fields(Is<Report> auto& self, auto visit) {
  visit("problem", self.problem);
  visit("seed", self.seed);
  visit("results", self.results);
  visit("command", self.command);
}

}  // namespace pathsum::python
