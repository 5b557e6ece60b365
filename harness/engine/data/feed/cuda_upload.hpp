#pragma once

#include <functional>
#include <memory>

#include "config/config.hpp"
#include "engine/data/loader/loader.hpp"
#include "engine/data/transforms/samples.hpp"

namespace ddpbench {

/// Where on the GPU a batch goes.
struct UploadTarget {
  SampleBatch images;
  std::int64_t* labels;
  /// Called before anything is written there; returns false to abandon the batch.
  std::function<bool()> claim;
};

/// Owns a loader's slots, and takes their content to the GPU on a stream of its own.
class Upload {
 public:
  virtual ~Upload() = default;

  virtual std::vector<BatchBuffer> slots() = 0;
  /// For the options of a loader that fills the slots.
  virtual GpuFilter filter() { return {}; }
  virtual cudaStream_t stream() const = 0;
  /// Queues the rest of the work on a slot that the loader gave, unless the claim fails. The stream
  /// must have finished it before the slot is released or another is sent.
  virtual bool send(Loader& loader, std::size_t slot, const UploadTarget& target) = 0;
};

/// For the config's decoder, on the current GPU.
std::unique_ptr<Upload> make_upload(const Config& config);

}  // namespace ddpbench
