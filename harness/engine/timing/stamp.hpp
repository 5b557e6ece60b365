#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

namespace ddpbench {

inline constexpr std::uint64_t kStampSlots = 1 << 20;

/// Writes the GPU's time in nanoseconds to slot `position` of a ring. In a graph, `base` is added,
/// so that each replay writes other slots.
void launch_stamp(std::uint64_t* ring, std::uint64_t position, const std::uint64_t* base,
                  cudaStream_t stream);
void launch_set_base(std::uint64_t* base, std::uint64_t value, cudaStream_t stream);

}  // namespace ddpbench
