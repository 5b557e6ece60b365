#pragma once

#include <vector>

#include "report/compare/report.hpp"
#include "report/document/document.hpp"

namespace ddpbench {

/// What else differs between the paired cases, each difference once.
Sentences difference_sentences(const Report& report);

/// A row per pair of cases, and per case without a partner.
Table ratio_table(const Report& report);
Table gap_table(const Report& report);
Table toggle_table(const Report& report);
Table scaling_table(const Report& report);
/// Share of peak, energy and cost.
Table efficiency_table(const Report& report);
/// Each published rate beside the case that is most like its run, and the sources.
std::vector<Block> published_blocks(const Report& report);
/// The machines side by side, four to a table, with the rows that differ marked.
std::vector<Block> machine_blocks(const Report& report);

}  // namespace ddpbench
