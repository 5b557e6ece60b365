#pragma once

#include <string>
#include <vector>

#include "report/document/document.hpp"
#include "results/schema/result.hpp"

// What `allreduce`, `loader` and `predict` found.
namespace ddpbench {

/// Whether a result holds a table of collectives, a loader study or a prediction.
inline bool is_probe(const Result& result) {
  return result.collectives || result.loader_study || result.prediction;
}

/// The conclusion in a few sentences; none for another kind of result.
std::vector<std::string> probe_conclusions(const Result& result);

/// Adds a section, with headings of this level, for each of those that the result holds. The table
/// and chart by message size are among them, for an imported result too.
void add_probe_sections(Document& document, const Result& result, bool with_charts, int level = 2);

/// All that `allreduce`, `loader` or `predict` prints.
Document probe_document(const Result& result, bool with_charts);

}  // namespace ddpbench
