#pragma once

// Every difference between the pinned LibTorch and later ones. Each is detected by what the headers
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

auto all_gather_single(auto& group, at::Tensor& all, at::Tensor& own,
                       const c10d::AllgatherOptions& options) {
  if constexpr (requires { group.all_gather_single(all, own, options); }) {
    return group.all_gather_single(all, own, options);
  } else {
    return group._allgather_base(all, own, options);
  }
}

}  // namespace ddpbench
