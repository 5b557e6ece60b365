#pragma once

#include <string>
#include <vector>

// What `watch` adds to a result.
namespace ddpbench {

struct WatchedJob {
  std::vector<std::string> command;
};

}  // namespace ddpbench
