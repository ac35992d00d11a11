#include "potential/fence.hpp"

#include <utility>

#include "potential/fence_kernel.hpp"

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
    apply_fence({batch, mirror(fence_.centre), mirror(fence_.stiffness), fence_.slack, fence_.bottom,
                 marks_contact_, static_cast<std::size_t>(fence_.centre.size()), batch.points});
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
