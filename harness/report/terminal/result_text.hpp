#pragma once

#include <string>

#include "report/document/document.hpp"
#include "results/schema/result.hpp"

// What a command prints about the result that it made.
namespace ddpbench {

/// After `run` or `import`: everything that the result holds, apart from its machine.
std::string render_run_text(const Result& result);

/// After `diagnose`.
std::string render_diagnosis_text(const Result& result);

/// After `allreduce`, `loader` or `predict`.
Document probe_document(const Result& result, bool with_charts);

}  // namespace ddpbench
