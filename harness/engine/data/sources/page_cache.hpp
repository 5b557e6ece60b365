#pragma once

#include <cstddef>
#include <vector>

#include "engine/data/sources/data_set.hpp"

// Drops some of a data set's samples from the page cache, or reads them into it. Needs no
// privileges.
namespace ddpbench {

/// Indices into a data set.
using Samples = std::vector<std::size_t>;

/// Whether the files fit in the memory that is available within this process's cgroup limit.
bool fits_page_cache(const DataSet& images);

/// Up to `most` samples for one rank, in a shuffled order, found within `seconds`. No two of them,
/// on any ranks that list the same data set, lie in the same file or in links to the same file.
/// From shards, it gives each rank a run of neighbouring samples.
Samples samples_to_time(const DataSet& images, int rank, int world_size, std::size_t most,
                        double seconds);

/// Drops the samples' files from the page cache for up to `seconds`, and returns the samples whose
/// files did leave it.
Samples evict_samples(const DataSet& images, const Samples& samples, double seconds);

/// Reads samples for up to `seconds`, and returns those that it read: at least one, if given any.
Samples cache_samples(const DataSet& images, const Samples& samples, double seconds);

}  // namespace ddpbench
