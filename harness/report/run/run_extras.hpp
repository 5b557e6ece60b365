#pragma once

#include <string>
#include <vector>

#include "report/compare/study.hpp"
#include "report/document/document.hpp"

// What `epochs`, `timers` and `profile` add to a report.
namespace ddpbench {

void add_run_extras(Document& document, const Result& result, int level = 2);

/// The layers that got slower, and then the extras of each case's first run.
void add_study_extras(Document& document, const Study& study);

/// For the conclusion: each case's accuracy, and the layer that lost most in each pair.
std::vector<std::string> extra_conclusions(const Study& study);

}  // namespace ddpbench
