#pragma once

#include <string>
#include <vector>

#include "report/document/document.hpp"
#include "results/schema/result.hpp"

// What `diagnose` found. For a result without a diagnosis, each gives nothing.
namespace ddpbench {

/// The bottleneck, the best remedy and the ceiling.
std::vector<std::string> diagnosis_conclusions(const Result& result);

void add_waterfall(Document& document, const Result& result, bool with_charts, int level = 2);
/// The remedies, the ceiling, the experiments and what was skipped.
void add_remedies(Document& document, const Result& result, int level = 2);

/// What `diagnose` prints.
std::string render_diagnosis_text(const Result& result);

}  // namespace ddpbench
