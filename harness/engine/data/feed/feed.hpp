#pragma once

#include <ATen/core/Tensor.h>

#include <memory>
#include <vector>

#include "config/config.hpp"
#include "engine/data/feed/queue_depth.hpp"
#include "engine/data/loader/loader.hpp"
#include "engine/runtime/device.hpp"

namespace ddpbench {

struct Batch {
  at::Tensor images;
  at::Tensor labels;
};

/// An endless source of batches on the training device.
class Feed {
 public:
  virtual ~Feed() = default;

  /// Waits until the host has the next batch. This frees the previous batch's memory for reuse, so
  /// the caller must already have queued all work on that batch.
  virtual Batch next() = 0;

  /// Whether batches are copied to a GPU. If so, `await_copy` must follow `next`.
  virtual bool copies() const { return false; }
  /// Makes the current stream wait until the batch has arrived.
  virtual void await_copy() {}

  /// Called between epochs, while the device is idle.
  virtual void end_epoch() {}

  virtual std::vector<CorruptImage> corrupt() const { return {}; }
  virtual LoaderTimes loader_times() const { return {}; }
};

Batch empty_batch(const Config& config, c10::TensorOptions options);
/// An empty batch of the type and layout that the config's decoder delivers.
Batch empty_loader_batch(const Config& config, c10::Device device);
std::vector<BatchBuffer> buffers_of(const std::vector<Batch>& batches);

std::unique_ptr<Feed> make_repeating_feed(Batch batch);
/// One random batch, already on the device in the model's type and layout.
std::unique_ptr<Feed> make_synthetic_feed(const Config& config, std::int64_t classes, int rank,
                                          const Device& device);

std::unique_ptr<Feed> make_loader_feed(const Config& config, std::shared_ptr<const DataSet> images,
                                       int workers, int rank, const Device& device);
std::unique_ptr<Feed> make_cuda_feed(const Config& config, std::shared_ptr<const DataSet> images,
                                     const LoaderOptions& options, const Device& device);

}  // namespace ddpbench
