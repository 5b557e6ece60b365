#pragma once

#include <string>
#include <vector>

#include "analysis/fleet/host_pairs.hpp"
#include "report/compare/report.hpp"
#include "report/document/document.hpp"

// What a report says about several link or loader tests together.
namespace ddpbench {

/// A sentence for each pair of such tests.
std::vector<std::string> probe_verdicts(const Comparison& comparison);

/// For each such pair, a heading and its ratios by message size or worker count.
Blocks probe_ratio_blocks(const Report& report);

/// The link tests of two hosts in a report. It has no pairs unless they cover three hosts or more.
PairVerdict host_pairs_of(const Report& report);

/// Which host is bad, or that none is. Nothing for a verdict without pairs.
std::vector<std::string> describe_host_pairs(const PairVerdict& verdict);

/// The slowest first.
Table host_pair_table(const PairVerdict& verdict);

}  // namespace ddpbench
