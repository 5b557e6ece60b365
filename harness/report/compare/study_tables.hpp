#pragma once

#include <vector>

#include "report/compare/study.hpp"
#include "report/document/document.hpp"

namespace ddpbench {

/// What else differs between the paired cases, each difference once.
Sentences difference_sentences(const Study& study);

/// A row per pair of cases, and per case without a partner.
Table ratio_table(const Study& study);
Table gap_table(const Study& study);
Table toggle_table(const Study& study);
Table scaling_table(const Study& study);
/// Share of peak, energy and cost.
Table efficiency_table(const Study& study);
/// Each published rate beside the case that is most like its run, and the sources.
std::vector<Block> published_blocks(const Study& study);
/// The machines side by side, four to a table, with the rows that differ marked.
std::vector<Block> machine_blocks(const Study& study);

}  // namespace ddpbench
