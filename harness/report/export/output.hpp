#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "report/export/formats.hpp"

namespace ddpbench {

/// Where a report goes, and in what format.
struct Output {
  std::optional<std::string> format;  ///< By default from the file's extension, else text.
  std::optional<std::string> file;    ///< By default stdout.
};

/// Throws InputError for an unknown name.
Format format_of(const Output& output);

/// Throws InputError rather than replace an input or a file of a result, or if writing fails.
void write_report(const Report& report, const Output& output);

}  // namespace ddpbench
