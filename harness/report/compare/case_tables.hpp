#pragma once

#include <vector>

#include "analysis/compare/cases.hpp"
#include "report/document/document.hpp"

// Tables over all cases. Each has a machine column when there are several sides.
namespace ddpbench {

/// A row per case that has a complete run: its rate, interval and what qualifies them.
Table throughput_table(const std::vector<Side>& sides);
/// From each case's first repeat.
Table allreduce_table(const std::vector<Side>& sides);
Table ledger_table(const std::vector<Side>& sides);
/// A row per measured case that has the tuned engine, or a decoder other than `reference`.
Table engine_table(const std::vector<Side>& sides);

/// A row per run that did not complete, and per skipped case.
Table unfinished_table(const std::vector<Side>& sides);
/// Each caveat and warning once, with where it applies.
Sentences caveat_sentences(const std::vector<Side>& sides);

/// The cell of the machine column: empty for a single side, which drops the column.
std::string machine_cell(const std::vector<Side>& sides, const Side& side);

}  // namespace ddpbench
