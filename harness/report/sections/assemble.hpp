#pragma once

#include <set>

#include "report/sections/section.hpp"

namespace ddpbench {

/// Every section that applies, under a title.
Document report_document(const Report& report, bool with_charts);

/// Adds the sections on one result that have one of these topics, with headings of this level.
void add_result_sections(Document& document, const Result& result, const std::set<Topic>& topics,
                         bool with_charts, int level = 2);

}  // namespace ddpbench
