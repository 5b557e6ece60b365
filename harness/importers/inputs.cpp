#include "importers/inputs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <set>

#include "importers/file_kind.hpp"
#include "importers/logs/log_reader.hpp"
#include "importers/logs/scanner.hpp"
#include "importers/stored/stored_results.hpp"
#include "importers/traces/traces.hpp"
#include "results/io/json.hpp"
#include "results/io/result_writer.hpp"
#include "results/io/stored_file.hpp"
#include "support/errors.hpp"
#include "support/size_limit.hpp"

namespace ddpbench {
namespace fs = std::filesystem;
namespace {

constexpr std::size_t kMostLogFiles = 10000;

[[noreturn]] void refuse(const fs::path& path, std::string_view why) {
  throw InputError(fmt::format("{}: {}", path.string(), why));
}

/// A pipe can be read only once, so the start of the text decides what it is.
ResultSet read_one_file(const fs::path& path, const ImportOptions& options, bool may_be_result) {
  size_within_limit(path, kLargestLog);
  LineReader lines(path);
  const FileKind kind = kind_of_file(lines.peek());
  if (kind == FileKind::log) return read_log_lines(lines, options);
  if (kind == FileKind::binary) refuse(path, "is not text, so it is neither a log nor a result");
  if (kind == FileKind::other_json) {
    refuse(
        path,
        "is one JSON value, but not a ddpbench result. A log in JSON has one object on each line");
  }
  if (!may_be_result) refuse(path, "is a ddpbench result already: show it with `report`");
  size_within_limit(path, kMaxStoredBytes);
  return {
      .results = {{.origin = path,
                   .result = from_json_text<Result>(lines.rest(kMaxStoredBytes), path.string())}}};
}

bool has_log_extension(fs::path file) {
  if (file.extension() == ".gz") file = file.stem();
  return is_one_of(file.extension().string(), {".log", ".out", ".txt", ".csv", ".jsonl", ""});
}

std::set<fs::path> logs_in(const fs::path& folder) {
  std::set<fs::path> files;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    std::error_code ignored;
    const fs::path& file = entry->path();
    if (file.filename().string().starts_with('.') || !entry->is_regular_file(ignored)) continue;
    if (has_log_extension(file) || file.extension() == ".err") files.insert(file);
    if (files.size() > kMostLogFiles)
      refuse(folder, fmt::format("holds more than the limit of {} logs", kMostLogFiles));
  }
  if (error) refuse(folder, error.message());
  return files;
}

/// One file that cannot be read must not hide the others, so it becomes a note.
ResultSet read_log_folder(const fs::path& folder, const ImportOptions& options) {
  ResultSet all;
  for (const fs::path& file : logs_in(folder)) {
    ImportOptions own = options;
    if (own.label) *own.label += " " + file.stem().string();
    try {
      ResultSet set = read_one_file(file, own, false);
      std::ranges::move(set.results, std::back_inserter(all.results));
      std::ranges::move(set.notes, std::back_inserter(all.notes));
    } catch (const InputError& error) {
      // Slurm's error file and a README are no gap in the input.
      if (file.has_extension() && file.extension() != ".err") all.notes.emplace_back(error.what());
    }
  }
  return all;
}

std::string first_note_of(const ResultSet& set) {
  return set.notes.empty() ? "" : ". " + set.notes.front();
}

/// TensorBoard keeps each job's traces in a folder of their own.
void refuse_if_traces_lie_deeper(const fs::path& folder) {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    if (!entry.is_directory(ignored) || !holds_only_traces(entry.path())) continue;
    refuse(folder, fmt::format("has profiler traces only in folders below it. Pass those of one "
                               "job, such as {}",
                               entry.path().string()));
  }
}

}  // namespace

ResultSet read_log(const fs::path& path, const ImportOptions& options) {
  std::error_code ignored;
  if (!fs::is_directory(path, ignored)) return read_one_file(path, options, false);
  ResultSet set = read_log_folder(path, options);
  if (!set.results.empty()) return set;
  refuse_if_traces_lie_deeper(path);
  refuse(path, "is a folder that holds no log that can be read" + first_note_of(set));
}

ResultSet read_input(const fs::path& path, const ImportOptions& options) {
  if (holds_only_traces(path)) return read_traces({path}, options);
  std::error_code ignored;
  if (path.filename() == kResultFile || path.filename() == kSweepFile) return read_results(path);
  if (!fs::is_directory(path, ignored)) return read_one_file(path, options, true);
  ResultSet set = find_results(path);
  if (set.damage && !options.reads_past_damage) throw InputError(*set.damage);
  if (set.results.empty()) set = read_log_folder(path, options);
  if (!set.results.empty()) return set;
  refuse_if_traces_lie_deeper(path);
  refuse(path, no_results_in_folder() + ", and no log that can be read" + first_note_of(set));
}

}  // namespace ddpbench
