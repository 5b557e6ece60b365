#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "data/augment.hpp"
#include "data/loader.hpp"
#include "data/sampler.hpp"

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
    LoaderTimes spent;  ///< On the latest sample.
  };

  SampleSource(std::shared_ptr<const ImageFolder> images, const LoaderOptions& options);

  /// Writes 3 x size x size floats and returns the label. A corrupt image is replaced by one that
  /// the position selects; throws InputError when none can be found.
  int load(std::uint64_t position, Workspace& workspace, float* out);
  std::vector<CorruptImage> corrupt() const;

 private:
  std::size_t decode_replacement(std::uint64_t key, Workspace& workspace);
  bool try_decode(std::size_t index, Workspace& workspace);
  bool known_corrupt(std::size_t index) const;

  const std::shared_ptr<const ImageFolder> images_;
  const Sampler sampler_;
  const int image_size_;

  mutable std::mutex mutex_;
  std::map<std::size_t, CorruptImage> corrupt_;
};

}  // namespace ddpbench
