#pragma once

#include <string>
#include <vector>

#include "report/compare/matchups.hpp"
#include "report/document/document.hpp"

// The first screen of a comparison.
namespace ddpbench {

struct Decision {
  /// Which is faster, by how much, how sure that is, why, and which is cheaper.
  Sentences answer{.tone = Tone::decision};
  Sentences doubts{.tone = Tone::warning};  ///< What may make that answer wrong.
  Bars speeds;
  Sentences remarks;  ///< The ceiling, and what holds each machine back.

  std::vector<std::string> all_sentences() const;
};

/// Takes the report's contests, of which there must be one or more.
Decision decision_of(const Report& report, const std::vector<Contest>& contests);

/// The step of each side, part by part. Empty unless each of a few sides has one case.
Table parts_table(const Report& report);

}  // namespace ddpbench
