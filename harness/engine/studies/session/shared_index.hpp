#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>

#include "engine/data/sources/image_folder.hpp"
#include "engine/dist/job/job.hpp"

namespace ddpbench {

/// The index of each source, which is a folder or `generated`. Every rank calls this. Of the ranks
/// on a host that name the same folder, the first lists it and the others get its index.
std::map<std::string, std::shared_ptr<const ImageFolder>> index_once_per_host(
    Job& job, const std::set<std::string>& sources);

}  // namespace ddpbench
