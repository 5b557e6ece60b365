#pragma once

#include "results/schema/machine.hpp"

namespace ddpbench {

/// The versions of LibTorch and, in a CUDA build, of NVIDIA's libraries. Needs no GPU.
Software torch_libraries();

}  // namespace ddpbench
