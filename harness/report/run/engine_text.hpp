#pragma once

#include <string>
#include <vector>

#include "report/document/document.hpp"
#include "results/schema/result.hpp"

// Which engine and decoder ran, where that is not what PyTorch does.
namespace ddpbench {

inline constexpr const char* kTunedNote =
    "The tuned engine is ddpbench's own, and no PyTorch setting. With fused layers and no wait for "
    "data, its rate is what the machine can do. The nearest in PyTorch is "
    "torch.compile(mode=\"reduce-overhead\").";

/// The tuned engine's parts, and the decoder of a run that reads images.
void add_engine_facts(Facts& facts, const Result& result);

/// "fused layers, CUDA graph"; empty for the stock engine.
std::string describe_tuned_parts(const Result& result);
/// Empty unless fused layers ran on a GPU that lacks Hopper's instructions.
std::string describe_ceiling_doubt(const std::vector<const Result*>& runs);
/// Empty where nothing is decoded.
std::string decoder_of(const Result& result);
/// How many images each way of decoding took; empty unless the GPU decoded.
std::string describe_decoded(const std::vector<const Result*>& runs);

}  // namespace ddpbench
