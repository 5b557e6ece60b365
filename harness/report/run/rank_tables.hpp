#pragma once

#include "report/document/document.hpp"
#include "results/schema/result.hpp"

namespace ddpbench {

/// A part's name in prose: "data wait".
std::string part_title(std::size_t part);

/// A row per rank. Beyond 16 ranks, the ranks that stand out and then the lowest, median and
/// highest value of each column.
void add_ledger_table(Document& document, const Result& result);
/// The same for step times, memory and telemetry.
void add_rank_tables(Document& document, const Result& result);

}  // namespace ddpbench
