#pragma once

#include <string>
#include <vector>

#include "analysis/compare/comparison.hpp"

// Sentences on one machine. Those for a side that holds only a table of collectives are empty.
namespace ddpbench {

/// For each model: its highest rate, and where that step goes.
std::vector<std::string> summary_of(const Side& side);

/// The pairs of a comparison that have a ratio, and one kind of data. A mean over both kinds would
/// hide a machine that computes fast and loads slowly. Pairs on the tuned engine are kept apart
/// too.
struct DataSlice {
  std::string data;  ///< "no loader", for example; empty where the comparison has one slice.
  std::vector<const Pair*> pairs;
  RatioSummary ratios;
  bool synthetic = false;
  bool tuned = false;
};
/// Image files come first.
std::vector<DataSlice> slices_of(const std::vector<const Pair*>& pairs);
std::vector<DataSlice> slices_of(const Comparison& comparison);

/// Whether either case is one of several runs in a log.
bool has_run_of_a_log(const Pair& pair);
/// ", with 4 ranks against 8 ranks"; empty where the counts agree, or neither is known.
std::string rank_counts(const DataSlice& slice);

/// For each slice: the speed against the baseline, how sure that is, and what makes the gap.
std::vector<std::string> verdicts_on(const Comparison& comparison);

inline constexpr const char* kSyncBnNote =
    "SyncBatchNorm's slower kernels and host synchronisations count under forward and backward: "
    "its own part holds only its collectives.";

/// "faster in 14, no clear difference in 2", or the verdict alone when all share it.
std::string describe_verdicts(const RatioSummary& ratios);
/// The side's name, with the case's if it has several.
std::string named(const Side& side, const Case& group);

}  // namespace ddpbench
