#pragma once

// Every difference between the LibTorch versions from 2.8 on. Each is detected by what the headers
// hold, not by the version's number.

#include <torch/csrc/distributed/c10d/ProcessGroup.hpp>

// Define this to get NcclBackend, whose headers are large and need the CUDA toolkit.
#ifdef DDPBENCH_WANTS_NCCL_BACKEND
#if __has_include(<torch/csrc/distributed/c10d/ProcessGroupNCCL.hpp>)
#include <torch/csrc/distributed/c10d/ProcessGroupNCCL.hpp>

namespace ddpbench {
using NcclBackend = c10d::ProcessGroupNCCL;
/// It connects at the first collective, on that tensor's device.
inline void bind_backend(NcclBackend& /*backend*/, c10::Device /*device*/) {}
}  // namespace ddpbench
#else
#include <torch/csrc/distributed/c10d/nccl2/ProcessGroupNCCL.hpp>

namespace ddpbench {
using NcclBackend = c10d::nccl2::ProcessGroupNCCL;
inline void bind_backend(NcclBackend& backend, c10::Device device) {
  backend.setBoundDeviceId(device);
}
}  // namespace ddpbench
#endif
#endif

namespace ddpbench {

/// From 2.11 on, c10d's Reducer also takes a list of bucket limits, which may be empty.
template <class Reducer, class... Arguments>
std::unique_ptr<Reducer> new_reducer(Arguments... arguments) {
  using Limits = std::vector<std::int64_t>;
  if constexpr (std::is_constructible_v<Reducer, Arguments..., Limits>) {
    return std::make_unique<Reducer>(std::move(arguments)..., Limits{});
  } else {
    return std::make_unique<Reducer>(std::move(arguments)...);
  }
}

/// Older versions tell only which cuDNN they were built with. Their wheels require that very one.
long cudnn_version(const auto& cuda_hooks) {
  if constexpr (requires { cuda_hooks.versionRuntimeCuDNN(); }) {
    return cuda_hooks.versionRuntimeCuDNN();
  } else {
    return cuda_hooks.versionCuDNN();
  }
}

auto all_gather_single(auto& group, at::Tensor& all, at::Tensor& own,
                       const c10d::AllgatherOptions& options) {
  if constexpr (requires { group.all_gather_single(all, own, options); }) {
    return group.all_gather_single(all, own, options);
  } else {
    return group._allgather_base(all, own, options);
  }
}

}  // namespace ddpbench
