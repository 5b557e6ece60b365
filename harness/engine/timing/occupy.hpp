#pragma once

#include <c10/core/Device.h>

namespace ddpbench {

/// Keeps the device busy: a GPU's current stream spins while the host goes on; a CPU thread sleeps.
void occupy(c10::Device device, double ms);

}  // namespace ddpbench
