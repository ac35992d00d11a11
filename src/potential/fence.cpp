#include "potential/fence.hpp"

#include <utility>

namespace pathsum {
namespace {

class Fenced final : public Potential {
 public:
  Fenced(std::shared_ptr<const Potential> inner, Fence fence, bool marks_contact)
      : inner_(std::move(inner)),
        fence_(std::move(fence)),
        traits_(inner_->traits()),
        marks_contact_(marks_contact) {
    traits_.is_complex = traits_.is_complex && !marks_contact;
  }

  [[nodiscard]] const PotentialTraits& traits() const override { return traits_; }

  void evaluate(const PotentialBatch& batch) const override {
    inner_->evaluate(batch);
    const auto points = static_cast<Index>(batch.points);
    Eigen::ArrayXd rise = Eigen::ArrayXd::Constant(points, -fence_.slack);
    for (Index i = 0; i < fence_.centre.size(); ++i) {
      rise += fence_.stiffness[i] *
              (Eigen::Map<const Eigen::ArrayXd>(batch.x[i], points) - fence_.centre[i]).square();
    }
    for (Index p = 0; p < points; ++p) {
      const double floor = fence_.bottom + std::max(rise[p], 0.0);
      const bool touches = batch.value[0][p] < floor;
      if (marks_contact_) {
        batch.value[0][p] = touches ? 1.0 : 0.0;
        if (batch.value[1] != nullptr) batch.value[1][p] = 0.0;
      } else if (touches) {
        batch.value[0][p] = floor;
        for (Index i = 0; batch.gradient[0] && i < fence_.centre.size(); ++i) {
          batch.gradient[0][i][p] =
              rise[p] > 0.0 ? 2.0 * fence_.stiffness[i] * (batch.x[i][p] - fence_.centre[i]) : 0.0;
        }
      }
    }
  }

 private:
  std::shared_ptr<const Potential> inner_;
  Fence fence_;
  PotentialTraits traits_;
  bool marks_contact_;
};

}  // namespace

std::shared_ptr<const Potential> fenced(std::shared_ptr<const Potential> potential, const Fence& fence) {
  return std::make_shared<Fenced>(std::move(potential), fence, false);
}

std::shared_ptr<const Potential> fence_contact(std::shared_ptr<const Potential> potential,
                                               const Fence& fence) {
  return std::make_shared<Fenced>(std::move(potential), fence, true);
}

}  // namespace pathsum
