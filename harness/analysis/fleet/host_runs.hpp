#pragma once

#include <string>
#include <vector>

#include "analysis/fleet/fleet.hpp"

// The parts of judge_fleet.
namespace ddpbench {

/// One host's part in a result.
struct HostRun {
  const Result* result = nullptr;
  const HostInfo* info = nullptr;  ///< Null for a log that names no host.
  std::vector<const RankResult*> ranks;

  bool alone() const { return result->machine.hosts.size() <= 1; }
};

struct FleetHost {
  std::vector<HostRun> runs;
  std::string gpu;  ///< The model of the hosts that it is judged against.
};

/// In both, `hosts` is in the order of the verdict's hosts.
void judge_readings(const std::vector<FleetHost>& hosts, const FleetOptions& options,
                    FleetVerdict& verdict);
void judge_inventories(const std::vector<FleetHost>& hosts, FleetVerdict& verdict);

/// What two results must share for their figures to be set against each other.
Settings fleet_case_of(const Result& result);

}  // namespace ddpbench
