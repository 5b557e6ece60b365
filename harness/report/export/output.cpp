#include "report/export/output.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "report/export/output_file.hpp"
#include "support/errors.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace fs = std::filesystem;

Format format_of(const Output& output) {
  static const std::map<std::string, std::string> by_extension = {
      {".md", "markdown"}, {".markdown", "markdown"}, {".csv", "csv"},
      {".json", "json"},   {".html", "html"},         {".htm", "html"}};
  static const std::set<std::string> not_written = {
      ".pdf", ".xlsx", ".xls",  ".ods", ".docx", ".doc", ".odt",     ".rtf",  ".pptx",
      ".png", ".jpg",  ".jpeg", ".svg", ".gz",   ".zip", ".parquet", ".yaml", ".yml"};
  const std::string extension = lower(fs::path(output.file.value_or("")).extension().string());
  if (not_written.contains(extension)) {
    throw InputError(
        fmt::format("--out {}: ddpbench writes no {} files. Use .txt, .md, .json, .csv (for a "
                    "spreadsheet) or .html (which a browser prints as PDF)",
                    in_quotes(output.file.value_or("")), extension));
  }
  const auto implied = by_extension.find(extension);
  const std::string name =
      lower(output.format.value_or(implied == by_extension.end() ? "text" : implied->second));
  const auto* const found = std::find(kFormatNames.begin(), kFormatNames.end(), name);
  if (found == kFormatNames.end()) {
    throw InputError(fmt::format("--format {}: expected one of {}", in_quotes(name),
                                 join({kFormatNames.begin(), kFormatNames.end()}, ", ")));
  }
  return static_cast<Format>(found - kFormatNames.begin());
}

void write_report(const Report& report, const Output& output) {
  const Format format = format_of(output);
  std::vector<const StoredResult*> inputs;
  for (const auto& [result, stored] : report.stored) inputs.push_back(stored);
  write_output(output.file, inputs, render(report, format));
}

}  // namespace ddpbench
