#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <vector>

#include "engine/data/sources/image_folder.hpp"

// Puts some of a data set's files out of the page cache or into it. Needs no privileges.
namespace ddpbench {

using Paths = std::vector<std::filesystem::path>;

/// Up to `most` of one rank's files, in a shuffled order, found within `seconds`. No two of them,
/// on any ranks that list the same folder, are links to the same file.
Paths distinct_files(const ImageFolder& images, int rank, int world_size, std::size_t most,
                     double seconds);

/// Drops files from the page cache for up to `seconds`, and returns those that did leave it.
Paths evict_files(const Paths& files, double seconds);

/// Reads files for up to `seconds`, and returns those that it got to: at least one, if given any.
Paths cache_files(const Paths& files, double seconds);

/// A data set of only these files of `images`, all in one class.
std::shared_ptr<const ImageFolder> folder_of(const ImageFolder& images, const Paths& files);

}  // namespace ddpbench
