#pragma once

#include <filesystem>
#include <functional>
#include <memory>

#include "engine/data/sources/data_set.hpp"

namespace ddpbench {

inline constexpr std::size_t kMostCopiedImages = 2048;
inline constexpr std::size_t kMostCopiedMib = 256;

/// A new folder, which is removed with all that it holds.
class ScratchFolder {
 public:
  /// Throws InputError if `parent` cannot be written.
  explicit ScratchFolder(const std::filesystem::path& parent);
  ~ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

/// The same images twice.
struct LayoutCopies {
  std::shared_ptr<const DataSet> files;
  std::shared_ptr<const DataSet> shards;
};

/// Writes the images into `folder`, over and over until one of the limits above or `seconds` is
/// reached. Throws InputError if that fails.
LayoutCopies write_layout_copies(const DataSet& images, const std::filesystem::path& folder,
                                 double seconds, const std::function<void()>& progress);

}  // namespace ddpbench
