#pragma once

#include "engine/data/sources/data_set_kinds.hpp"

// A data set in WebDataset's tar shards.
namespace ddpbench {

/// Leaves out damaged shards, and names them in the warnings. Throws InputError if no sample is
/// left. `remember` keeps what was learned of each shard in the cache.
DataSetIndex list_shards(const std::string& data, bool remember,
                         const std::function<void()>& progress);

std::shared_ptr<const DataSet> open_shards(const DataSetIndex& index);

}  // namespace ddpbench
