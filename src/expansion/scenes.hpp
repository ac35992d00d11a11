#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <span>

#include "expansion/probe.hpp"
#include "potential/study.hpp"

namespace pathsum::expansion {

/// The problem at one setting of its parameters.
struct Scene {
  Setting setting;
  Study study;

  /// V at positions in x.
  [[nodiscard]] ComplexVector potential(std::span<const Position> positions) const;
  [[nodiscard]] Position length() const { return padded(study.system.length); }
};

using SceneMaker = std::function<Study(const Setting&)>;

/// The settings at which a region's potential is known. Without parameters there is only one.
class Scenes {
 public:
  Scenes(const Study& study, const Region& region, SceneMaker study_at = {});

  /// Adds scenes at random settings, if there are parameters. Returns the first of those that a
  /// validation should use.
  std::size_t add_unseen(Draws& draws);

  [[nodiscard]] std::size_t size() const { return scenes_.size(); }
  const Scene& operator[](std::size_t scene) const { return scenes_[scene]; }
  [[nodiscard]] std::vector<Setting> settings() const;
  [[nodiscard]] bool is_complex() const;
  [[nodiscard]] Executor& executor() const { return scenes_[0].study.executor; }
  [[nodiscard]] const Options& options() const { return scenes_[0].study.options; }

  /// The changes of sign that leave the region and every scene's V as they are, the identity
  /// first.
  [[nodiscard]] std::vector<Position> reflections(const Region& region) const;

 private:
  void add(const Setting& setting) { scenes_.push_back({setting, study_at_(setting)}); }

  Index parameters_;
  SceneMaker study_at_;
  std::deque<Scene> scenes_;
};

}  // namespace pathsum::expansion
