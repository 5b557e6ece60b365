#include "importers/traces/traces.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <regex>
#include <thread>

#include "analysis/profile/profiles.hpp"
#include "importers/traces/trace_json.hpp"
#include "importers/traces/trace_result.hpp"
#include "results/io/result_writer.hpp"
#include "support/errors.hpp"
#include "support/size_limit.hpp"
#include "support/text.hpp"
#include "support/text_reader.hpp"

namespace ddpbench {
namespace fs = std::filesystem;
namespace {

/// Each holds one trace's events in memory.
constexpr std::size_t kMostReadingThreads = 8;

std::vector<fs::path> traces_in(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    const std::string name = lower(entry.path().filename().string());
    if ((name.ends_with(".json") || name.ends_with(".json.gz")) && is_trace_file(entry.path())) {
      files.push_back(entry.path());
    }
    if (files.size() > kMostTraceFiles) break;
  }
  std::ranges::sort(files);
  return files;
}

std::vector<fs::path> list_traces(const std::vector<fs::path>& paths) {
  std::vector<fs::path> files;
  for (const fs::path& path : paths) {
    std::error_code ignored;
    const bool is_folder = fs::is_directory(path, ignored);
    const std::vector<fs::path> found = is_folder ? traces_in(path) : std::vector{path};
    if (found.empty() || (!is_folder && fs::exists(path, ignored) && !is_trace_file(path))) {
      throw InputError(path.string() +
                       (is_folder ? ": holds no profiler trace" : ": is not a profiler trace"));
    }
    files.insert(files.end(), found.begin(), found.end());
    if (files.size() > kMostTraceFiles) {
      throw InputError(fmt::format("{}: there are more traces than the limit of {}", path.string(),
                                   kMostTraceFiles));
    }
  }
  if (files.empty()) throw InputError("there is no trace to read");
  return files;
}

/// The rank in a name such as rank3.json, for a trace that states none.
std::optional<int> rank_in_name(const fs::path& file) {
  const std::string name = lower(file.filename().string());
  std::smatch match;
  if (!std::regex_search(name, match, std::regex(R"(rank[-_ ]?(\d{1,5})(?!\d))"))) return {};
  return std::stoi(match[1]);
}

std::vector<RankReading> read_one_file(const fs::path& file) {
  std::vector<RankReading> ranks;
  for (RankTrace& trace : read_rank_traces(file)) {
    if (!trace.origin.rank) trace.origin.rank = rank_in_name(file).value_or(0);
    ranks.push_back(read_rank(std::move(trace)));
  }
  return ranks;
}

std::vector<RankReading> read_all_files(const std::vector<fs::path>& files) {
  for (const fs::path& file : files) size_within_limit(file, kLargestTrace);
  std::vector<std::vector<RankReading>> by_file(files.size());
  std::atomic<std::size_t> next = 0;
  const auto read_some = [&] {
    try {
      for (std::size_t i = next++; i < files.size(); i = next++)
        by_file[i] = read_one_file(files[i]);
    } catch (...) {
      next = files.size();
      throw;
    }
  };
  std::vector<std::future<void>> threads(std::clamp<std::size_t>(
      std::thread::hardware_concurrency(), 1, std::min(files.size(), kMostReadingThreads)));
  for (auto& thread : threads) thread = std::async(std::launch::async, read_some);
  for (auto& thread : threads) thread.get();
  std::vector<RankReading> all;
  for (auto& ranks : by_file) std::ranges::move(ranks, std::back_inserter(all));
  return all;
}

/// The folder's name for several files. One file goes without its endings, as in .pt.trace.json.gz.
std::string default_label(const std::vector<fs::path>& files) {
  if (files.size() > 1) return fs::weakly_canonical(files[0]).parent_path().filename().string();
  fs::path name = files[0].filename();
  for (const char* ending : {".gz", ".json", ".trace", ".pt"}) {
    if (name.extension() == ending) name = name.stem();
  }
  return name.string();
}

}  // namespace

bool is_trace_file(const fs::path& path) {
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored)) return false;
  TextReader reader{ByteReader(path)};
  const std::string_view start = trim(reader.next());
  const auto has = [&](std::string_view text) { return start.find(text) != std::string::npos; };
  if (start.starts_with('[')) return trim(start.substr(1)).starts_with('{') && has("\"ph\"");
  return start.starts_with('{') && (has("\"traceEvents\"") || has("\"deviceProperties\""));
}

bool holds_only_traces(const fs::path& path) {
  std::error_code ignored;
  if (!fs::is_directory(path, ignored)) return is_trace_file(path);
  const auto holds_result = [&](const fs::path& folder) {
    return fs::exists(folder / kResultFile, ignored) || fs::exists(folder / kSweepFile, ignored);
  };
  return !holds_result(path) &&
         std::ranges::none_of(fs::directory_iterator(path, ignored), holds_result) &&
         !traces_in(path).empty();
}

ResultSet read_traces(const std::vector<fs::path>& paths, const ImportOptions& options) {
  const std::vector<fs::path> files = list_traces(paths);
  StoredResult stored =
      make_trace_result(join_rank_readings(read_all_files(files)), options, std::ssize(files));
  stored.origin = files.front();
  stored.traces = files;
  stored.result.label = options.label.value_or(default_label(files));
  return {.results = {std::move(stored)}};
}

Profile profile_of_traces(const std::vector<fs::path>& paths) {
  const auto profile = profile_of(join_rank_readings(read_all_files(list_traces(paths))));
  if (!profile) throw InputError(paths.front().string() + ": holds no step");
  return *profile;
}

}  // namespace ddpbench
