#pragma once

#include <vector>

#include "analysis/compare/cases.hpp"
#include "report/document/document.hpp"

// Which engine and decoder ran, where that is not what PyTorch does.
namespace ddpbench {

inline constexpr const char* kTunedNote =
    "The tuned engine is ddpbench's own, and no PyTorch setting. With fused layers and no wait for "
    "data, its rate is what the machine can do. The nearest in PyTorch is "
    "torch.compile(mode=\"reduce-overhead\").";

/// The tuned engine's parts, and the decoder of a run that reads images.
void add_engine_facts(Facts& facts, const Result& result);

/// A row per measured case that has the tuned engine, or a decoder other than `reference`.
Table engine_table(const std::vector<Side>& sides);

}  // namespace ddpbench
