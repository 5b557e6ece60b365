#pragma once

#include <string>
#include <string_view>

namespace ddpbench {

bool is_collective_kernel(std::string_view name);

/// tensor_core, layout, communication or other, by how cuDNN, cuBLAS, CUTLASS and NCCL name their
/// kernels. The profiler records no hardware counters that could confirm it.
std::string_view kernel_kind(std::string_view name);

/// Without the words that nearly every kernel has, and at most 200 bytes long.
std::string short_kernel_name(std::string name);

}  // namespace ddpbench
