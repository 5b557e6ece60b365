#pragma once

namespace ddpbench {

/// What the analysis and the reports need to know about a workload. Each result stores them, so
/// that no reader has to know a workload by its name.
struct WorkloadTraits {
  /// It sleeps instead of computing, so its rate says nothing about the GPU.
  bool sleeps = false;
  /// It reads `data` itself and keeps it on the device. No loader or decoder runs.
  bool own_data = false;
  /// It does not use SGD, which is the only optimizer of the tuned engine.
  bool own_optimizer = false;
  /// Whether `channels_last` is worth suggesting as a remedy.
  bool suits_channels_last = true;
};

}  // namespace ddpbench
