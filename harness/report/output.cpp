#include "report/output.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <iostream>
#include <map>

#include "results/result_writer.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/log.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace fs = std::filesystem;
namespace {

/// The file that a path leads to, through links.
fs::path checked_target(const Study& study, const std::string& file) {
  const auto refuse = [&](std::string_view why) {
    return InputError(fmt::format("--out {}: {}", in_quotes(file), why));
  };
  std::error_code error;
  fs::path target = fs::weakly_canonical(fs::absolute(file, error), error);
  if (error) target = file;
  if (file.empty() || !target.has_filename() || fs::is_directory(target, error)) {
    throw refuse("name a file, not a folder");
  }
  for (const auto& [result, stored] : study.stored) {
    if (fs::equivalent(target, stored->origin, error) ||
        fs::equivalent(target, stored->steps_file.value_or(""), error)) {
      throw refuse("is one of the inputs; choose another name");
    }
  }
  for (const char* name : {kResultFile, kStepsFile, kSweepFile}) {
    if (target.filename() == name) throw refuse("that name is kept for results; choose another");
  }
  if (!fs::is_directory(target.parent_path(), error)) throw refuse("its folder does not exist");
  return target;
}

}  // namespace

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
  if (!output.file) {
    if (!(std::cout << render(study, format) << std::flush))
      throw std::runtime_error("cannot write to stdout");
    return;
  }
  const fs::path target = checked_target(study, *output.file);
  const std::string content = render(study, format);
  std::error_code error;
  if (fs::is_other(*output.file, error)) {
    // A device or pipe is written to, not replaced.
    if (!(std::ofstream(*output.file) << content << std::flush))
      throw InputError("cannot write " + *output.file);
    return;
  }
  try {
    write_file_atomically(target, content);
  } catch (const std::runtime_error& failure) {
    throw InputError(failure.what());
  }
  log::info("wrote " + *output.file);
}

}  // namespace ddpbench
