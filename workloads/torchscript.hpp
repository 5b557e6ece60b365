#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "config/config.hpp"

namespace ddpbench {

struct ScriptFacts {
  std::int64_t classes = 0;
  std::int64_t parameters = 0;
  std::vector<std::string> warnings;
};

/// How many images examine_torchscript tries the model on.
std::int64_t trial_images(const Config& config);

/// Loads the config's TorchScript file and runs it once on the CPU. Throws InputError, naming the
/// file, unless it is a classifier that can do what the config asks.
ScriptFacts examine_torchscript(const Config& config);

}  // namespace ddpbench
