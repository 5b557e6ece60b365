#pragma once

#include <memory>
#include <vector>

#include "engine/data/sources/data_set.hpp"

// Data sets that show the samples of another one, without copying them.
namespace ddpbench {

/// The same samples, with `labels[i]` in place of the label i.
std::shared_ptr<const DataSet> with_labels(std::shared_ptr<const DataSet> images,
                                           std::vector<int> labels);

/// Only these samples, in this order. Its info() is that of the whole data set.
std::shared_ptr<const DataSet> subset_of(std::shared_ptr<const DataSet> images,
                                         std::vector<std::size_t> samples);

}  // namespace ddpbench
