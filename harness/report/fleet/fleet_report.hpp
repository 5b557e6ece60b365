#pragma once

#include <string>
#include <vector>

#include "analysis/fleet/fleet.hpp"
#include "report/document/document.hpp"

namespace ddpbench {

/// Everything that `fleet` shows.
struct FleetReport {
  FleetVerdict verdict;
  std::vector<std::string> notes;  ///< Gaps in the input, any of which may hide a bad host.
};

/// What is wrong with a host, as words that follow its name. Empty for one that passes.
std::string describe_host_faults(const FleetVerdict& verdict, const HostVerdict& host);
/// "30 of 32 hosts pass, and 2 are bad."
std::string fleet_headline(const FleetReport& report);

/// Without `whole` it fits on one screen.
Document fleet_document(const FleetReport& report, bool whole);
std::string fleet_json(const FleetReport& report);
/// A row per host and reading.
std::string fleet_csv(const FleetReport& report);
/// The bad and the missing hosts on one line, separated by commas. Empty if there are none.
std::string bad_host_list(const FleetVerdict& verdict);

}  // namespace ddpbench
