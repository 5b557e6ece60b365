#include "importers/inputs.hpp"

#include <fmt/core.h>

#include "importers/links/nccl_tests.hpp"
#include "importers/logs/scanner.hpp"
#include "importers/logs/training_result.hpp"
#include "importers/stored/stored_results.hpp"
#include "results/io/json.hpp"
#include "results/io/result_writer.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace fs = std::filesystem;
namespace {

constexpr std::size_t kLargestLog = 256 * kMiB;

bool is_result_json(std::string_view text) {
  return trim(text).starts_with('{') && contains(text, "\"format_version\"");
}

[[noreturn]] void refuse(const fs::path& path, std::string_view why) {
  throw InputError(fmt::format("{}: {}", path.string(), why));
}

[[noreturn]] void refuse_unknown(const fs::path& path, LogLines lines) {
  if (lines.empty()) refuse(path, "is empty");
  const auto failure = find_failure(lines);
  refuse(path,
         "has no step line of timm, PyTorch's or Apex's ImageNet example, torchvision's references "
         "or NVIDIA's DeepLearningExamples, and no table of nccl-tests" +
             (failure ? "; it holds the error " + in_quotes(failure->error) : ""));
}

std::vector<Result> results_in(const fs::path& path, LogLines lines, const ImportOptions& options) {
  const std::vector<TrainingRun> runs = find_training_runs(lines);
  const std::vector<Result> tables = nccl_tests_results(lines);
  if (runs.size() + tables.size() > kMostRuns) {
    refuse(path, fmt::format("holds more than the limit of {} runs", kMostRuns));
  }
  if (runs.empty() && tables.empty()) refuse_unknown(path, lines);
  std::vector<Result> results;
  results.reserve(runs.size() + tables.size());
  for (const TrainingRun& run : runs) results.push_back(training_result(run, options));
  results.insert(results.end(), tables.begin(), tables.end());
  return results;
}

bool says_anything(const Result& result) {
  return result.summary || result.error ||
         (result.collectives && !result.collectives->rows.empty());
}

ResultSet parse_log(const fs::path& path, std::string text, const ImportOptions& options) {
  const std::vector<LogLine> lines = clean_lines(text, path.string());
  std::vector<Result> results = results_in(path, lines, options);
  ResultSet set;
  int number = 0;
  for (Result& result : results) {
    ++number;
    if (!says_anything(result) || !result.imported) {
      set.notes.push_back(
          fmt::format("{}: run {} ends during start-up and is left out", path.string(), number));
      continue;
    }
    result.label = options.label.value_or(path.stem().string());
    result.imported->file = path.filename().string();
    if (results.size() > 1) {
      // The runs of one file may differ in ways that it does not show, so they are not repeats.
      result.label += fmt::format(" run {}", number);
      result.imported->run = number;
    }
    set.results.push_back({.origin = path, .result = std::move(result)});
  }
  if (set.results.empty()) refuse(path, "ends during start-up, before any steady figure");
  return set;
}

}  // namespace

ResultSet read_log(const fs::path& path, const ImportOptions& options) {
  std::string text = read_text_file(path, kLargestLog);
  if (is_result_json(text)) refuse(path, "is a ddpbench result already: show it with `report`");
  return parse_log(path, std::move(text), options);
}

ResultSet read_input(const fs::path& path, const ImportOptions& options) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored) || path.filename() == kResultFile ||
      path.filename() == kSweepFile) {
    return read_results(path);
  }
  // A pipe can be read only once, so its text decides.
  std::string text = read_text_file(path, kLargestLog);
  if (!is_result_json(text)) return parse_log(path, std::move(text), options);
  return {.results = {{.origin = path, .result = from_json_text<Result>(text, path.string())}}};
}

}  // namespace ddpbench
