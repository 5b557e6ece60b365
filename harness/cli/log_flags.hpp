#pragma once

#include <CLI/App.hpp>

#include "importers/import_options.hpp"

namespace ddpbench {

/// Adds the flags that tell `import`, `report` and `compare` what a log does not state.
void add_log_flags(CLI::App& parser, ImportOptions& options);

}  // namespace ddpbench
