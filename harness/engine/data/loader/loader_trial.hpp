#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "engine/data/loader/loader.hpp"

// Times a loader alone: its batches are discarded.
namespace ddpbench {

struct LoaderTrial {
  LoaderTimes times;
  double seconds = 0;
  std::vector<CorruptImage> corrupt;
};

/// Where a trial's batches go.
struct TrialSink {
  std::vector<BatchBuffer> slots;
  /// Does the GPU's share of the work on a slot, if there is one, and waits for it.
  std::function<void(Loader&, std::size_t)> finish;
};

/// Measures for `seconds` once all workers are going, or longer if too few images finish in that
/// time. The workers go on until `before_stopping` returns, to keep the load on other ranks steady.
LoaderTrial steady_trial(std::shared_ptr<const DataSet> images, const LoaderOptions& options,
                         const TrialSink& sink, double seconds,
                         const std::function<void()>& before_stopping);

/// Loads each image once at most, and starts no batch after `seconds`. The batches are smaller than
/// the options' if the images are few. Without a sink, a batch is a single image.
LoaderTrial first_read_trial(std::shared_ptr<const DataSet> images, LoaderOptions options,
                             double seconds);
LoaderTrial first_read_trial(std::shared_ptr<const DataSet> images, LoaderOptions options,
                             const TrialSink& sink, double seconds);

/// Memory for a loader's slots.
class SlotMemory {
 public:
  SlotMemory(const LoaderOptions& options, std::size_t count);
  SlotMemory(const SlotMemory&) = delete;
  SlotMemory& operator=(const SlotMemory&) = delete;

  const std::vector<BatchBuffer>& slots() const { return slots_; }

 private:
  std::vector<float> images_;
  std::vector<std::int64_t> labels_;
  std::vector<BatchBuffer> slots_;
};

}  // namespace ddpbench
