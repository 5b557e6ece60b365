#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/fleet/host_pairs.hpp"
#include "results/schema/result.hpp"

// Judging each host against the others.
namespace ddpbench {

/// With fewer, there is no telling which host is the odd one.
inline constexpr std::size_t kSmallestFleet = 3;

enum class HostCheck { rate, slowest_gpu, link, loader, matrix, memory, clock, temperature };
inline constexpr std::array<std::string_view, 8> kHostCheckNames = {
    "rate", "slowest_gpu", "link", "loader", "matrix", "memory", "clock", "temperature"};

/// What is normal for one check, among the hosts that ran one configuration on one GPU model.
struct FleetNorm {
  HostCheck check = HostCheck::rate;
  Settings configuration;
  std::string gpu;
  std::string unit;
  std::size_t hosts = 0;
  double median = 0;
  double limit = 0;         ///< A host is bad beyond this value.
  bool too_uneven = false;  ///< The hosts differ so much that the limit does not clear any of them.
  double far_better_from = 0;  ///< A rate above this is so far over the median that one is suspect.
  std::size_t far_better = 0;  ///< The hosts with such a rate.
};

struct HostReading {
  std::size_t norm = 0;  ///< A position in the verdict's `norms`.
  double value = 0;      ///< The median of the host's runs.
  std::string device;    ///< The worst GPU, if it is unlike the host's others: "cuda:3".
  bool bad = false;
};

/// A part of a host's inventory that most hosts have otherwise, or that no host should have.
struct OddPart {
  std::string what;   ///< "power_limit"
  std::string value;  ///< "300 W"
  std::string usual;  ///< "700 W"
  std::string words;  ///< "a power limit of 300 W instead of 700 W"
};

enum class HostStatus { bad, missing, undecided, pass };
inline constexpr std::array<std::string_view, 4> kHostStatusNames = {"bad", "missing", "undecided",
                                                                     "pass"};

struct HostVerdict {
  std::string name;
  HostStatus status = HostStatus::pass;
  std::vector<HostReading> readings;
  std::vector<OddPart> odd_parts;
  std::vector<const Result*> broken_runs;  ///< They did not finish, or their sums were wrong.
  bool bad_in_pairs = false;
  std::string doubt;  ///< Why it is undecided, as words that follow its name.
};

/// It points into results that outlive it.
struct FleetVerdict {
  std::vector<HostVerdict> hosts;  ///< By name.
  std::vector<FleetNorm> norms;
  PairVerdict pairs;
  bool inventory_checked = false;
  bool named_by_label = false;  ///< All results have one host name, so labels stand in for it.

  std::size_t count(HostStatus status) const;
  /// How much worse than the median a reading is, as a share of the median.
  double shortfall(const HostReading& reading) const;
};

struct FleetOptions {
  std::vector<std::string> expected;  ///< Matched without letter case and domain.
  Figure max_slowdown_percent;        ///< Replaces the limit on rate and slowest GPU.
};

/// The verdict does not depend on the order of the results.
FleetVerdict judge_fleet(const std::vector<const Result*>& results, const FleetOptions& options);

}  // namespace ddpbench
