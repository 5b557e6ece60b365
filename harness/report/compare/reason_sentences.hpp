#pragma once

#include <string>
#include <vector>

#include "report/compare/matchups.hpp"
#include "report/document/document.hpp"

namespace ddpbench {

/// Why one side is faster, the largest reason first, each with its evidence. Empty where the gap is
/// slight or may be noise, or where a side has no ledger.
std::vector<std::string> reason_sentences(const Matchup& matchup);

/// A row per pair of cases, with what each cause does to the rate.
Table reason_table(const Report& report);

}  // namespace ddpbench
