#pragma once

#include "results/schema/fields/field.hpp"
#include "results/schema/watched.hpp"

namespace ddpbench {

void fields(auto&& visit, WatchedJob& value) { DDPBENCH_FIELD(command); }

}  // namespace ddpbench
