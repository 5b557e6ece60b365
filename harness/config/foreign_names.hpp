#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace ddpbench {

/// ddpbench's way to say what another tool's flag says.
struct OwnName {
  std::string flag;   ///< Without its dashes.
  std::string value;  ///< Empty if the user's own value goes with it.
};

/// For a flag or key that training scripts and launchers have, such as `--model` or `amp`.
std::optional<OwnName> own_name_for(std::string_view foreign);

}  // namespace ddpbench
