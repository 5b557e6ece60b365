#pragma once

#include <cstdint>

#include "config/config.hpp"
#include "engine/data/loader/loader_trial.hpp"
#include "engine/runtime/device.hpp"

// What the rest of the program needs to know about the config's decoder.
namespace ddpbench {

/// Throws UnsupportedError, with the remedy, unless the config's decoder can run on the device.
void require_decoder(const Config& config, const Device& device);

LoaderOptions loader_options(const Config& config, int workers, int rank, int world_size);

/// The GPU memory that the decoder needs besides the finished batches.
std::int64_t decoder_gpu_bytes(const Config& config);

/// A GPU that finishes a loader's batches as it does in training, and then drops them.
struct GpuSink {
  TrialSink sink;
  GpuFilter gpu_takes;
};
GpuSink make_gpu_sink(const Config& config, const Device& device);

}  // namespace ddpbench
