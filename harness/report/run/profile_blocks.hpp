#pragma once

#include <vector>

#include "analysis/profile/profiles.hpp"
#include "report/document/document.hpp"

namespace ddpbench {

/// Several tables, each under a heading of its own. The result must have a profile.
Blocks profile_blocks(const Result& result);

std::vector<Block> slower_layer_blocks(const std::vector<SlowerLayer>& layers);

}  // namespace ddpbench
