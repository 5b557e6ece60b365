#pragma once

#include "report/compare/report.hpp"
#include "report/document/document.hpp"

namespace ddpbench {

/// Which is faster, by how much, how sure, and why.
Sentences conclusion_of(const Report& report);

/// Two parts of that: what must be read before any ratio, and what may make a ratio mislead.
std::vector<std::string> opening_sentences(const Report& report);
std::vector<std::string> doubting_sentences(const Report& report);

/// Empty unless the tuned engine ran on a GPU that it is not tuned for.
std::string ceiling_doubt(const Report& report);

/// The machines by their typical ratio. Empty when they are few enough for a sentence each.
Table ranking_table(const Report& report);

}  // namespace ddpbench
