#include "path/path_tile.hpp"

namespace pathsum {

Vector PathTile::point(Index k, std::size_t path) const {
  Vector position = origin;
  for (Index i = 0; i < position.size(); ++i) position[i] += slice(k)[i][path];
  return position;
}

void PathTile::copy_path(std::size_t path, const PathTile& other, std::size_t others) {
  for (Index i = 0; i < origin.size(); ++i) {
    for (Index k = 0; k <= slices; ++k) slice(k)[i][path] = other.slice(k)[i][others];
  }
}

PathTile PathTile::resliced(Index new_slices, double beta, const RandomKey& key) const {
  using Row = Eigen::Map<const Eigen::ArrayXf>;
  PathTile out(origin, new_slices, width);
  Buffer<float> noise(origin.size(), width);
  const auto lanes = static_cast<Index>(width);
  // Times count in units of beta / (slices new_slices), in which both sets of slices are whole numbers.
  for (Index k = 0; k <= new_slices; ++k) {
    const Index now = k * slices;
    const Index old = now / new_slices;
    const bool follows_new = (k - 1) * slices > old * new_slices;
    const auto behind = static_cast<double>(follows_new ? slices : now - old * new_slices);
    const auto ahead = static_cast<double>((old + 1) * new_slices - now);
    const auto share = static_cast<float>(behind / (behind + ahead));
    const auto deviation =
        static_cast<float>(std::sqrt(share * ahead * beta / static_cast<double>(slices * new_slices)));
    if (share > 0.0F) fill_normal(key.at_slice(k), noise.data(), noise.size());
    const Rows<const float> before = follows_new ? std::as_const(out).slice(k - 1) : slice(old);
    const Rows<const float> after = slice(std::min(old + 1, slices));
    for (Index i = 0; i < origin.size(); ++i) {
      Eigen::Map<Eigen::ArrayXf>(out.slice(k)[i], lanes) = (1.0F - share) * Row(before[i], lanes) +
                                                           share * Row(after[i], lanes) +
                                                           deviation * Row(noise[i], lanes);
    }
  }
  return out;
}

}  // namespace pathsum
