#include "fit/surface.hpp"

namespace pathsum {
[[noreturn]] static void missing() { throw InputError("fit is not built yet."); }
Regressor Regressor::load(const std::filesystem::path&) { missing(); }
Regressor Regressor::from_json(const std::string&, const std::string&) { missing(); }
void Regressor::save(const std::filesystem::path&) const { missing(); }
std::string Regressor::to_json() const { missing(); }
const std::vector<std::string>& Regressor::input_names() const { missing(); }
const std::vector<std::string>& Regressor::output_names() const { missing(); }
const FitOptions& Regressor::options() const { missing(); }
std::size_t Regressor::parameter_count() const { missing(); }
const Result& Regressor::training() const { missing(); }
std::vector<double> Regressor::predict(std::span<const double>, const Options&) const { missing(); }
Regressor fit(const Samples&, const FitOptions&, const Options&) { missing(); }
Surface make_surface(const Regressor&) { missing(); }
}  // namespace pathsum
