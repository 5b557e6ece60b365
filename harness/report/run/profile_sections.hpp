#pragma once

#include <vector>

#include "analysis/profile/profiles.hpp"
#include "report/document/document.hpp"

namespace ddpbench {

/// The result must have a profile.
void add_profile_sections(Document& document, const Result& result, int level);

std::vector<Block> slower_layer_blocks(const std::vector<SlowerLayer>& layers);

}  // namespace ddpbench
