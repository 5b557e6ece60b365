#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/compare/cases.hpp"
#include "analysis/compare/ratio.hpp"

// What changing one setting does on one machine. Imported logs take no part: they do not state all
// of their settings.
namespace ddpbench {

/// Two cases that differ in one key alone.
struct ToggledPair {
  const Case* from = nullptr;
  const Case* to = nullptr;
  Ratio ratio;
};

struct ToggleEffect {
  std::string key;
  Setting from;
  Setting to;
  std::vector<ToggledPair> pairs;  ///< One per combination of the other keys.
  RatioSummary ratios;
};

/// Every varied key but world_size, each value against a reference: false, fp32, synthetic, stock,
/// none or auto where the side has one of those, else the lowest value.
std::vector<ToggleEffect> toggle_effects(const Side& side);
/// "NCHW to channels-last"
std::string describe_toggle(const ToggleEffect& effect);

struct ScalingPoint {
  const Case* measured = nullptr;
  int world_size = 0;
  double speedup = 1;     ///< Over the series' first point, which has the fewest ranks.
  double efficiency = 1;  ///< The speed-up over the growth in ranks.
  std::optional<Interval> efficiency_ci95;
};

/// Cases that differ in world_size alone.
struct Scaling {
  bool strong = false;  ///< The global batch is fixed, rather than each rank's.
  Settings fixed;       ///< The other varied keys.
  std::vector<ScalingPoint> points;
};

std::vector<Scaling> scaling_of(const Side& side);
/// "weak scaling: fp16, no loader"
std::string describe_scaling(const Scaling& scaling);

}  // namespace ddpbench
