#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "engine/data/codecs/jpeg.hpp"
#include "engine/data/sources/data_set.hpp"
#include "engine/data/transforms/augment.hpp"

namespace ddpbench {

/// What a worker leaves for the GPU to do on one image.
struct StagedImage {
  std::uint64_t position = 0;
  Augmentation augmentation{};
  /// Whether the GPU is to decode `file`. If not, the resized crop is among the batch's pixels.
  bool encoded = false;
  JpegHeader header;
  Bytes file;
};

/// Memory for one batch, which must outlive the loader.
struct BatchBuffer {
  float* images;  ///< batch x 3 x size x size normalised floats, or null if a GPU finishes them.
  std::int64_t* labels;
  // For a GPU, in place of `images`.
  std::uint8_t* pixels = nullptr;  ///< batch x size x size x 3, not yet flipped.
  StagedImage* staged = nullptr;
};

/// Whether the GPU will decode this ordinary JPEG file. Called by all workers at once.
using GpuFilter = std::function<bool(ByteView, const JpegHeader&)>;

struct LoaderOptions {
  int batch_size, image_size, workers, rank, world_size;
  std::uint64_t seed;
  /// Decode only the crop and resize it in vectors, rather than do torchvision's work.
  bool fast = false;
  bool channels_last = false;  ///< Of the floats; needs `fast`.
  GpuFilter gpu_takes;         ///< Needs `fast`, and slots for a GPU.
};

struct CorruptImage {
  std::string path, reason;
};

/// Sums over all workers. The three stages are elapsed time, which includes waiting for a core.
struct LoaderTimes {
  std::int64_t images = 0;
  std::int64_t bytes = 0;  ///< Of their files.
  double read_s = 0;
  double decode_s = 0;
  double augment_s = 0;
  double cpu_s = 0;       ///< The threads' CPU time within the three stages.
  double read_cpu_s = 0;  ///< The part of cpu_s within reading.
  /// The part of cpu_s in which another thread drives the GPU's decoder. No worker waits for it.
  double gpu_calls_s = 0;
  // Images by where they were decoded. Counted only when the GPU decodes.
  std::int64_t by_hardware = 0;
  std::int64_t by_cuda = 0;
  std::int64_t by_cpu = 0;

  LoaderTimes& operator+=(const LoaderTimes& more);
  /// What was added since an earlier reading.
  LoaderTimes operator-(const LoaderTimes& earlier) const;
};

class SampleSource;

/// Fills the caller's buffers with one rank's endless sequence of training batches.
///
/// All workers share the oldest unfinished batch, image by image, so a few slots keep any number of
/// them busy and batches arrive evenly. The batches do not depend on the workers or their timing.
/// Every method may be called from any thread.
class Loader {
 public:
  /// Starts the workers.
  Loader(std::shared_ptr<const DataSet> images, LoaderOptions options,
         std::vector<BatchBuffer> slots);
  ~Loader();
  Loader(const Loader&) = delete;
  Loader& operator=(const Loader&) = delete;

  /// Waits for the next batch and gives the slot that holds it, or nothing after stop(). Rethrows a
  /// worker's error.
  std::optional<std::size_t> next();
  /// Lets the workers refill a slot that next() gave.
  void release(std::size_t slot);
  /// Wakes next(). Workers may write to unfinished slots until the destructor returns.
  void stop();
  /// The files skipped so far, each once, in the data set's order.
  std::vector<CorruptImage> corrupt() const;
  /// Of the images finished since construction.
  LoaderTimes times() const;

  // For whoever finishes the batches on a GPU.
  std::size_t batch_size() const { return batch_size_; }
  /// Loads a staged image of a slot that next() gave again, on this thread and without the GPU.
  void reload(std::size_t slot, std::size_t row);
  void add_times(const LoaderTimes& spent);

 private:
  struct Task {
    std::size_t slot;
    std::uint64_t position;
  };

  void work();
  std::optional<Task> take_task();
  void finish_task(const Task& task, const LoaderTimes& spent);
  void stop_and_join();

  const std::size_t batch_size_;
  const std::vector<BatchBuffer> slots_;
  const std::unique_ptr<SampleSource> source_;

  mutable std::mutex mutex_;
  std::condition_variable task_available_;
  std::condition_variable batch_ready_;
  std::deque<std::size_t> free_slots_;
  std::deque<std::size_t> queued_slots_;  // being filled or full, the oldest batch first
  std::vector<std::size_t> images_done_;  // by slot
  std::vector<bool> lent_;                // by slot
  std::uint64_t next_position_ = 0;
  LoaderTimes times_;
  std::exception_ptr error_;
  bool stopped_ = false;

  std::vector<std::thread> workers_;
};

}  // namespace ddpbench
