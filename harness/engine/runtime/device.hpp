#pragma once

#include <c10/core/Device.h>

#include <memory>
#include <optional>
#include <string>

#include "engine/runtime/gpu_support.hpp"
#include "results/schema/machine.hpp"

namespace ddpbench {

struct MemoryPeak {
  Figure allocated_mib;
  Figure reserved_mib;
};

/// Where a rank computes. This base class is the CPU, on which most of it has nothing to do.
class Device {
 public:
  virtual ~Device() = default;

  virtual std::optional<Gpu> gpu() const { return std::nullopt; }
  virtual c10::Device torch_device() const { return c10::kCPU; }
  /// Every thread that touches the device calls this first.
  virtual void make_current() const {}
  virtual void synchronize() const {}

  virtual MemoryPeak peak_memory() const { return {}; }
  /// Also that of the process's resident memory.
  virtual void reset_peak_memory() const;
  /// Returns cached memory, so that the next case starts as the first one did.
  virtual void release_memory() const;
  virtual void limit_memory(std::optional<int> /*mib*/) const {}

  virtual Software software() const;
};

struct GpuSearch {
  int count = 0;
  std::string why_none;
};

/// Throws UnsupportedError if there is a driver that this build cannot use.
GpuSearch find_gpus();

/// Describes a GPU without starting CUDA on it.
Gpu describe_gpu(int index);

/// The CPU, or that GPU. Throws UnsupportedError if LibTorch has no code for it.
std::unique_ptr<Device> open_device(const std::optional<Gpu>& gpu);

/// Whether an exception is the GPU's or the host's allocator giving up.
bool is_out_of_memory(const std::exception& error);

/// The exception's message without LibTorch's stack trace.
std::string describe_error(const std::exception& error);

}  // namespace ddpbench
