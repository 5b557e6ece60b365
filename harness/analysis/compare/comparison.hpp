#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/compare/cases.hpp"
#include "analysis/compare/gap.hpp"
#include "analysis/compare/probe_ratios.hpp"
#include "analysis/compare/ratio.hpp"

namespace ddpbench {

struct Pair {
  const Case* baseline = nullptr;
  const Case* other = nullptr;
  std::optional<Ratio> ratio;  ///< The other's rate over the baseline's; see why_not_compared.
  std::optional<Gap> gap;
  std::vector<Difference> differences;
  std::optional<ProbeRatios> probe;  ///< In place of `ratio`, for two link or loader tests.

  /// `ratio`, or the headline of `probe`.
  std::optional<Ratio> main_ratio() const {
    return probe && !probe->rows.empty() ? Ratio{probe->headline.ratio} : ratio;
  }
};

/// One side against the baseline. It points into the sides.
struct Comparison {
  const Side* baseline = nullptr;
  const Side* other = nullptr;
  std::vector<Pair> pairs;
  std::vector<const Case*> only_in_baseline;
  std::vector<const Case*> only_in_other;
  RatioSummary ratios;
};

/// Each later side against the first. Cases pair when they agree in every key that varies within
/// either side; a key that is fixed within both is listed as a difference instead. So two sides
/// with one case each always pair. A case that several baseline cases would fit stays unpaired,
/// unless they are the runs of one log: then it pairs with each.
std::vector<Comparison> compare_sides(const std::vector<Side>& sides);

/// What makes a pair two different jobs, whose ratio says nothing about a regression.
std::vector<std::string> different_work(const Pair& pair);

/// Why a pair has no ratio.
std::string why_not_compared(const Comparison& comparison, const Pair& pair);

/// Why a case in `only_in_other` has no partner, as words that follow its name.
std::string why_unpaired(const Comparison& comparison, const Case& other);

struct Gate {
  double max_slowdown_percent = 0;
  std::size_t checked = 0;          ///< Pairs that did the same job and have a ratio.
  std::vector<std::string> misses;  ///< A sentence each; empty when none was found.
  bool strict = false;
  std::vector<std::string>
      undecided;  ///< If strict: pairs that may lie on either side of the limit.

  bool passed() const { return misses.empty() && undecided.empty(); }
};

/// A miss is a rate more than `percent` below the baseline's, however sure the ratio is; a run that
/// failed or did not finish; a baseline rate with nothing to check against it; a pair that differs
/// in workload, image size or kind of data; or a side with no ratio at all. A case that the
/// baseline itself could not run for memory or support is no miss.
///
/// If `strict`, a pair that differs in any setting is a miss too, and a rate passes or misses only
/// if its whole interval does.
Gate check_slowdown(const std::vector<Comparison>& comparisons, double percent,
                    bool strict = false);

}  // namespace ddpbench
