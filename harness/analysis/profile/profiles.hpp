#pragma once

#include <vector>

#include "analysis/compare/comparison.hpp"
#include "results/io/trace.hpp"
#include "results/schema/profile.hpp"

namespace ddpbench {

/// Books each kernel to the phase and the layer that launched it; a backward kernel, to the layer
/// of its forward operator. Other threads' kernels, such as the loader's, are left out. `events`
/// are in order of their beginning, the longer first, and hold at least one step.
Profile summarise_trace(const std::vector<TraceEvent>& events, int rank, bool on_gpu);

/// Every rank's totals, with the details of the rank that computed longest.
Profile join_profiles(const std::vector<Profile>& ranks);

/// It points into the profiles.
struct SlowerLayer {
  const LayerProfile* baseline;
  const LayerProfile* other;

  double added_ms() const { return other->ms() - baseline->ms(); }
};

/// The layers of both that take over 5% longer in `other`, the most added time first.
std::vector<SlowerLayer> slower_layers(const Profile& baseline, const Profile& other);
/// Of the first run of each case. Null unless both have profiles with layers and may be compared.
std::optional<std::vector<SlowerLayer>> slower_layers(const Pair& pair);

}  // namespace ddpbench
