#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "engine/data/loader/loader.hpp"
#include "engine/data/sources/sampler.hpp"
#include "engine/data/sources/shard_sampler.hpp"
#include "engine/data/transforms/augment.hpp"
#include "engine/data/transforms/fast_resize.hpp"

namespace ddpbench {

/// The search for a corrupt image's replacement gives up after this many files.
inline constexpr std::size_t kMaxReplacementTries = 1000;

/// Makes the training sample at any position of one rank's sequence, from the file each time. Safe
/// to share between threads.
class SampleSource {
 public:
  /// One thread's buffers.
  struct Workspace {
    Bytes file;
    Image image;
    Augmenter augmenter;
    FastResizer resizer;
    Image resized;
    bool may_use_gpu = true;
    // Of the latest sample.
    Augmentation augmentation{};
    Crop decoded_crop{};                    ///< Where in `image` the crop lies.
    std::optional<JpegHeader> left_to_gpu;  ///< If so, nothing was decoded.
    LoaderTimes spent;
  };

  SampleSource(std::shared_ptr<const DataSet> images, const LoaderOptions& options);

  /// Fills one row of a batch. A corrupt image is replaced by one that the position selects; throws
  /// InputError when none can be found.
  void load(std::uint64_t position, Workspace& workspace, const BatchBuffer& batch,
            std::size_t row);
  std::vector<CorruptImage> corrupt() const;

 private:
  std::size_t decode_replacement(Random random, Workspace& workspace);
  bool try_decode(std::size_t index, const Random& random, Workspace& workspace);
  void decode(Random random, Workspace& workspace) const;
  void write_floats(Workspace& workspace, float* out) const;
  void stage(Workspace& workspace, StagedImage& staged, std::uint8_t* pixels) const;
  bool known_corrupt(std::size_t index) const;

  const std::shared_ptr<const DataSet> images_;
  const Sampler sampler_;
  std::optional<ShardSampler> shard_sampler_;  ///< For shards, in place of `sampler_`.
  const LoaderOptions options_;

  mutable std::mutex mutex_;
  std::map<std::size_t, CorruptImage> corrupt_;
};

}  // namespace ddpbench
