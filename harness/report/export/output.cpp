#include "report/export/output.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "report/export/output_file.hpp"
#include "support/errors.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace fs = std::filesystem;

Format format_of(const Output& output) {
  static const std::map<std::string, std::string> by_extension = {
      {".md", "markdown"}, {".markdown", "markdown"}, {".csv", "csv"},
      {".json", "json"},   {".html", "html"},         {".htm", "html"}};
  const auto implied =
      by_extension.find(lower(fs::path(output.file.value_or("")).extension().string()));
  const std::string name =
      lower(output.format.value_or(implied == by_extension.end() ? "text" : implied->second));
  const auto* const found = std::find(kFormatNames.begin(), kFormatNames.end(), name);
  if (found == kFormatNames.end()) {
    throw InputError(fmt::format("--format {}: expected one of {}", in_quotes(name),
                                 join({kFormatNames.begin(), kFormatNames.end()}, ", ")));
  }
  return static_cast<Format>(found - kFormatNames.begin());
}

void write_study(const Study& study, const Output& output) {
  const Format format = format_of(output);
  std::vector<const StoredResult*> inputs;
  for (const auto& [result, stored] : study.stored) inputs.push_back(stored);
  write_output(output.file, inputs, render(study, format));
}

}  // namespace ddpbench
