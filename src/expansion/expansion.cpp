#include "expansion/expansion.hpp"

namespace pathsum::expansion {

TrainedPropagator train(const Study&, const TrainingBox&, const StudyMaker&) {
  throw InputError("The expansion is not built yet.");
}
std::shared_ptr<const Propagator> load(const nlohmann::json&, const TrainingBox&) {
  throw InputError("The expansion is not built yet.");
}
std::vector<Result> kernel(const Study&, const std::vector<Ends>&) {
  throw InputError("The expansion is not built yet.");
}
std::vector<Result> thermo(const Study&, const std::vector<double>&) {
  throw InputError("The expansion is not built yet.");
}
Result ground(const Study&) { throw InputError("The expansion is not built yet."); }

}  // namespace pathsum::expansion
