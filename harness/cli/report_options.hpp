#pragma once

#include <CLI/App.hpp>
#include <string>
#include <vector>

#include "importers/inputs.hpp"
#include "report/export/output.hpp"

namespace ddpbench {

/// Adds --format and --out.
void add_output_flags(CLI::App& parser, Output& output);

void add_anonymize_flag(CLI::App& parser, bool& anonymous);

/// The arguments that `report` and `compare` share.
struct ReportOptions {
  std::vector<std::string> paths;
  Output output;
  ImportOptions import;
  bool anonymous = false;
  bool joins_traces = false;  ///< Several trace files are then the ranks of one job.

  /// Adds the flags; each command adds `paths` itself.
  void add_flags(CLI::App& parser);
  std::vector<Input> read() const;
  void write(const Report& report) const;
};

}  // namespace ddpbench
