#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>

#include "engine/data/sources/data_set.hpp"
#include "engine/dist/job/job.hpp"

namespace ddpbench {

/// Opens each source, which is a value of `data`. Every rank calls this. Of the ranks on a host
/// that name the same source, the first lists it and sends its index to the others.
std::map<std::string, std::shared_ptr<const DataSet>> index_once_per_host(
    Job& job, const std::set<std::string>& sources);

}  // namespace ddpbench
