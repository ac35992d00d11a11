#include "fit/surface.hpp"

#include <mutex>
#include <utility>

#include "fit/surface_tile.hpp"

namespace pathsum {
namespace {

/// The network's multiply-adds run on whole vectors, at several times the rate of a formula's steps.
constexpr double operations_per_parameter = 1.0;

class SurfaceFunction final : public Potential {
 public:
  using Quantity = void (SurfaceTile::*)(double*, Rows<double>);

  /// `parts` are the regressor's.
  SurfaceFunction(Regressor regressor, const SurfaceParts& parts, Quantity quantity)
      : regressor_(std::move(regressor)), parts_(parts), quantity_(quantity) {
    const std::size_t dimensions = regressor_.input_names().size();
    const std::size_t parameters = parts.largest_residual > 0.0 ? regressor_.parameter_count() : 0;
    const std::size_t geometry = 100 + 20 * dimensions + 4 * dimensions * dimensions;
    traits_.dimensions = dimensions;
    traits_.operations = operations_per_parameter * static_cast<double>(parameters) +
                         static_cast<double>(geometry + 3 * parts.trend.coefficients().size());
  }

  [[nodiscard]] const PotentialTraits& traits() const override { return traits_; }

  void evaluate(const PotentialBatch& batch) const override {
    std::unique_ptr<SurfaceTile> tile = borrow();
    double* const value = batch.value[0];
    const Rows<double> gradient = batch.gradient[0];
    for (std::size_t first = 0; first < batch.points; first += column_block) {
      tile->place(batch.x.from_column(first));
      ((*tile).*quantity_)(value != nullptr ? value + first : nullptr,
                           gradient ? gradient.from_column(first) : gradient);
    }
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(tile));
  }

 private:
  std::unique_ptr<SurfaceTile> borrow() const {
    const std::scoped_lock lock(mutex_);
    if (idle_.empty()) return std::make_unique<SurfaceTile>(regressor_.data(), parts_);
    std::unique_ptr<SurfaceTile> tile = std::move(idle_.back());
    idle_.pop_back();
    return tile;
  }

  Regressor regressor_;
  const SurfaceParts& parts_;
  Quantity quantity_;
  PotentialTraits traits_;
  mutable std::mutex mutex_;
  mutable std::vector<std::unique_ptr<SurfaceTile>> idle_;
};

}  // namespace

Surface make_surface(const Regressor& regressor) {
  const std::optional<SurfaceParts>& parts = regressor.data().surface;
  if (!parts) {
    throw InputError("This network was not fitted as a potential energy; fit it again with --surface.");
  }
  return {std::make_shared<SurfaceFunction>(regressor, *parts, &SurfaceTile::energy),
          std::make_shared<SurfaceFunction>(regressor, *parts, &SurfaceTile::outside_data)};
}

}  // namespace pathsum
