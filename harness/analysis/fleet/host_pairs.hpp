#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "results/schema/result.hpp"

// Finding a bad host from link tests between pairs of hosts.
namespace ddpbench {

struct HostPair {
  std::array<std::string, 2> hosts;
  Figure bus_gb_per_s;  ///< Null where the test failed.
  bool bad = false;     ///< It failed, or is more than a tenth below `usual_gb_per_s`.
};

struct PairVerdict {
  std::vector<HostPair> pairs;
  std::int64_t bytes = 0;  ///< The message size that all are judged at.
  Figure usual_gb_per_s;   ///< The median of the pairs that are within a fifth of the fastest.
  /// Hosts that were in two or more pairs, all of them bad. The one in the most comes first.
  std::vector<std::string> bad_hosts;
  /// Positions in `pairs` of the bad ones that no bad host explains. Either host, or the path
  /// between them, may be at fault.
  std::vector<std::size_t> unexplained;
};

/// Judges the results that are link tests of exactly two hosts, and ignores the others. A test
/// that failed counts, if it names its hosts. Where the tests differ in operation or rank count,
/// only the most common kind is judged.
PairVerdict judge_host_pairs(const std::vector<const Result*>& results);

/// The second half of that, for pairs from any source. It sets `bad`.
PairVerdict judge_host_pairs(std::vector<HostPair> pairs);

}  // namespace ddpbench
