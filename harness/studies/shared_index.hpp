#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "config/config.hpp"
#include "data/image_folder.hpp"
#include "dist/job.hpp"

namespace ddpbench {

/// The image folders of these configurations, by their `data`. Every rank calls this. Of the ranks
/// on a host that name the same folder, the first lists it and the others get its index.
std::map<std::string, std::shared_ptr<const ImageFolder>> index_once_per_host(
    Job& job, const std::vector<Config>& configs);

}  // namespace ddpbench
