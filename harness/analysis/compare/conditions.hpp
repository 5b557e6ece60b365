#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/compare/gap.hpp"

// What a run met on its machine, as opposed to what its config asked for.
namespace ddpbench {

inline constexpr const char* kModelSize = "model's number of parameters";

/// Runs on different hardware are not repeats, even under one label.
struct Hardware {
  std::optional<std::string> gpu;
  std::vector<std::string> cpu_models;  ///< Each once, in the order of the hosts.
  Figure power_limit_w;                 ///< The lowest.

  bool operator==(const Hardware&) const = default;
};

Hardware hardware_of(const Result& result);
bool same_hardware_and_software(const Result& a, const Result& b);

Figure fewest_usable_cores(const Result& result);

/// The cores and NCCL settings that the launcher gave a run. A run before a fix to these is no
/// repeat of the run after it.
Settings launch_conditions(const Result& result);

/// Differences in power limit, throttling, usable cores, NCCL settings and telling caveats.
std::vector<Difference> condition_differences(const Case& baseline, const Case& other);

}  // namespace ddpbench
