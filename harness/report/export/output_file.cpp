#include "report/export/output_file.hpp"

#include <fmt/core.h>

#include <fstream>
#include <iostream>

#include "config/study.hpp"
#include "results/io/result_writer.hpp"
#include "results/schema/epochs.hpp"
#include "results/schema/profile.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/log.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace fs = std::filesystem;
namespace {

bool holds_config(const fs::path& file) {
  std::error_code ignored;
  if (!fs::is_regular_file(file, ignored)) return false;
  try {
    read_study(file);
    return true;
  } catch (const InputError&) {
    return false;
  }
}

/// The file that a path leads to, through links.
fs::path checked_target(const std::vector<const StoredResult*>& inputs, const std::string& file) {
  const auto refuse = [&](std::string_view why) {
    return InputError(fmt::format("--out {}: {}", in_quotes(file), why));
  };
  std::error_code error;
  fs::path target = fs::weakly_canonical(fs::absolute(file, error), error);
  if (error) target = file;
  if (file.empty() || !target.has_filename() || fs::is_directory(target, error)) {
    throw refuse("name a file, not a folder");
  }
  for (const StoredResult* stored : inputs) {
    const auto is_target = [&](const fs::path& input) {
      return fs::equivalent(target, input, error);
    };
    if (is_target(stored->origin) || is_target(stored->steps_file.value_or("")) ||
        std::ranges::any_of(stored->traces, is_target)) {
      throw refuse("is one of the inputs; choose another name");
    }
  }
  for (const char* name : {kResultFile, kStepsFile, kSweepFile}) {
    if (target.filename() == name) throw refuse("that name is kept for results; choose another");
  }
  for (const char* name : {kPredictionsFile, kTraceFile}) {
    if (target.filename() == name && fs::exists(target.parent_path() / kResultFile, error)) {
      throw refuse("that name is kept for results; choose another");
    }
  }
  if (holds_config(target)) throw refuse("is a config; choose another name");
  if (!fs::is_directory(target.parent_path(), error)) throw refuse("its folder does not exist");
  return target;
}

}  // namespace

void write_output(const std::optional<std::string>& file,
                  const std::vector<const StoredResult*>& inputs, const std::string& content) {
  if (!file) {
    if (!(std::cout << content << std::flush)) throw std::runtime_error("cannot write to stdout");
    return;
  }
  const fs::path target = checked_target(inputs, *file);
  std::error_code error;
  if (fs::is_other(*file, error)) {
    // A device or pipe is written to, not replaced.
    if (!(std::ofstream(*file) << content << std::flush)) throw InputError("cannot write " + *file);
    return;
  }
  try {
    write_file_atomically(target, content);
  } catch (const std::runtime_error& failure) {
    throw InputError(failure.what());
  }
  log::info("wrote " + *file);
}

}  // namespace ddpbench
