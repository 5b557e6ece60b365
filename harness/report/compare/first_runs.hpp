#pragma once

#include <string>
#include <vector>

#include "analysis/profile/profiles.hpp"
#include "report/compare/report.hpp"

// Epochs, timers and profiles are not pooled over repeats: a report shows each case's first run.
namespace ddpbench {

/// The side's name, followed by the case's if the side has several.
std::string title_of(const Side& side, const Case& group);
/// The same, and that this is the first of several repeats.
std::string title_of_first_run(const Side& side, const Case& group);

struct ProfiledPair {
  std::string title;
  std::vector<SlowerLayer> slower_layers;
};

/// The compared pairs that have a profile on both sides.
std::vector<ProfiledPair> profiled_pairs(const Report& report);

/// For the conclusion: each case's accuracy, and the layer that lost most in each pair.
std::vector<std::string> first_run_conclusions(const Report& report);

}  // namespace ddpbench
