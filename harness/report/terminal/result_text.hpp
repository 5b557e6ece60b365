#pragma once

#include <string>

#include "report/document/document.hpp"
#include "results/schema/result.hpp"
#include "support/verbosity.hpp"

// What a command prints about the result that it made. It is what `report` prints for it later.
namespace ddpbench {

std::string render_run_text(const Result& result, bool verbose = is_verbose());
inline std::string render_diagnosis_text(const Result& result) { return render_run_text(result); }

/// The same for any format. With charts, it has every detail.
Document probe_document(const Result& result, bool with_charts);

}  // namespace ddpbench
