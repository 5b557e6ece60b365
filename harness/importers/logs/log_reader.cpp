#include "importers/logs/log_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "analysis/findings/findings.hpp"
#include "importers/links/nccl_tests.hpp"
#include "importers/links/topology_matrix.hpp"
#include "importers/logs/general/step_log.hpp"
#include "importers/logs/known_formats.hpp"
#include "importers/logs/mlperf.hpp"
#include "importers/logs/scanner.hpp"
#include "importers/logs/training_result.hpp"
#include "machine/warnings.hpp"
#include "support/errors.hpp"
#include "support/size_limit.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

bool states_setting(std::string_view text) {
  static const RunFacts nothing;
  RunFacts facts;
  const auto states = [&](const TrainingFormat* format) {
    format->read_facts(text, facts);
    return format->is_banner(text);
  };
  return std::ranges::any_of(known_formats(), states) || states(&kStepLog) || facts != nothing ||
         contains(text, kOverflowNote);
}

/// Hands each line to the readers, and joins what they found.
class LogReader {
 public:
  explicit LogReader(const ImportOptions& options)
      : options_(options),
        fields_are_named_(!options.fields.step.empty() || !options.fields.time.empty() ||
                          !options.fields.interval.empty() || !options.fields.clock.empty()) {}

  void read(const TextLine& raw) {
    const std::string_view text = without_controls(raw.text, buffer_);
    const bool cut = raw.end == LineEnd::end_of_file || raw.end == LineEnd::too_long;
    for (std::string_view rest = text; !rest.empty();) {
      const std::string_view own = take_one_ranks_line(rest);
      read(own, own.size() == text.size() && !contains(raw.text, "\x1b") ? raw.text : own,
           cut && rest.empty());
    }
  }

  /// Throws InputError without the file's name.
  std::vector<Result> results() {
    const std::vector<LogLine> lines = kept_.lines();
    std::vector<Result> results = mlperf_.results(options_);
    const bool has_rate =
        std::ranges::any_of(results, [](const Result& each) { return each.summary.has_value(); });
    if (!has_rate) std::ranges::move(training_results(lines), std::back_inserter(results));
    std::ranges::move(tables_.results(), std::back_inserter(results));
    topology_.add_to(results);
    if (results.size() > kMostRuns)
      throw InputError(fmt::format("holds more than the limit of {} runs", kMostRuns));
    if (results.empty()) throw InputError(why_unknown(lines));
    return results;
  }

  /// Why runs that have step lines have no figure.
  const char* why_no_figure() const {
    const auto& steps = known_.store.steps;
    const auto same_epoch = [](const StepLine& a, const StepLine& b) {
      return a.at.epoch == b.at.epoch && a.at != b.at;
    };
    if (!steps.empty() && steps.back().at.epoch > steps.front().at.epoch &&
        std::ranges::adjacent_find(steps, same_epoch) == steps.end()) {
      return "has one line per epoch, which times only the epoch's first step. Let the script "
             "print "
             "more often, for example with --print-freq 1";
    }
    return "ends during start-up, before any steady figure";
  }

 private:
  void read(std::string_view untrimmed, std::string_view raw, bool cut) {
    const std::string_view text = trim(untrimmed);
    if (text.empty()) return;
    LogLine line{text, tagged_rank(text), cut, ++lines_};
    if (!fields_are_named_ && known_.read(line, untrimmed)) return;
    const bool general = !known_.fits_surely();
    if (const auto bar = parse_progress_bar(text)) {
      if (general) finder_.read(*bar, line);
      if (bar->rest.empty()) return;
      raw = line.text = bar->rest;
    }
    if (mlperf_.read(line.text) || (general && finder_.read(line, raw))) return;
    const bool shows_ending = tells_of_ending(line.text);
    tables_.read(line, shows_ending);
    topology_.read(line.text);
    if (states_setting(line.whole_figures())) {
      kept_.add_setting(line);
    } else if (shows_ending) {
      kept_.add_error(line);
    }
  }

  std::vector<Result> training_results(LogLines lines) {
    std::optional<StepLog> log = known_.fits() ? std::nullopt : take_step_log(finder_);
    const std::array general = {&kStepLog};
    const auto runs = log ? find_training_runs({lines, general}, log->steps)
                          : find_training_runs({lines, known_formats()}, known_.store.steps);
    const auto unread = log ? log->unread_lines : static_cast<std::int64_t>(known_.unread);
    std::vector<Result> results;
    for (const TrainingRun& run : runs) {
      Result& result =
          results.emplace_back(training_result(run, log ? log->facts : RunFacts{}, options_));
      ImportedLog& imported = result.imported.value();
      if (unread > 0) imported.unread_lines = unread;
      if (!log) continue;
      imported.format = log->format;
      imported.fields = log->fields;
      result.warnings.insert(result.warnings.end(), log->warnings.begin(), log->warnings.end());
    }
    return results;
  }

  std::string why_unknown(LogLines lines) const {
    if (lines_ == 0) return "is empty";
    const auto failure = find_failure(lines);
    std::string why = fields_are_named_
                          ? "has no two step lines with the fields that the flags name"
                          : "has no step line (a step counter with a time stamp or a time field, "
                            "on two lines or more), no "
                            "table of nccl-tests and no matrix of nvidia-smi topo -m. If it is a "
                            "training log, name its "
                            "fields with --step-field, and --time-field or --clock-field";
    if (known_.unread > 0)
      why += fmt::format("; {} lines start like a step line but are cut, wrapped or changed",
                         known_.unread);
    return why + (failure ? "; it holds the error " + in_quotes(failure->error) : "");
  }

  const ImportOptions& options_;
  bool fields_are_named_;
  std::string buffer_;
  std::size_t lines_ = 0;
  KeptLines kept_;
  KnownFormatReader known_{kept_};
  SeriesFinder finder_{options_.fields, kept_};
  MlperfReader mlperf_;
  NcclTestsReader tables_;
  TopologyMatrixReader topology_;
};

bool says_anything(const Result& result) {
  const auto has_topology = [](const HostInfo& host) { return !host.topology.empty(); };
  return result.summary || result.error || result.imported.value().time_to_target_s ||
         (result.collectives && !result.collectives->rows.empty()) ||
         std::ranges::any_of(result.machine.hosts, has_topology);
}

void complete(Result& result) {
  result.producer = "log";
  if (const auto unread = result.imported.value().unread_lines) {
    result.warnings.push_back(
        fmt::format("{} of the log's lines could not be read, although {} like the others. The "
                    "figures come from the rest.",
                    *unread, *unread == 1 ? "it starts" : "they start"));
  }
  for (std::string& warning : machine_warnings(result.machine))
    result.warnings.push_back(std::move(warning));
  result.findings = find_causes(result);
}

ResultSet as_result_set(const std::filesystem::path& path, std::vector<Result> results,
                        const ImportOptions& options) {
  const std::filesystem::path unpacked = path.extension() == ".gz" ? path.stem() : path.filename();
  ResultSet set;
  int number = 0;
  for (Result& result : results) {
    ++number;
    if (!says_anything(result)) {
      set.notes.push_back(
          fmt::format("{}: run {} ends during start-up and is left out", path.string(), number));
      continue;
    }
    result.label = options.label.value_or(unpacked.stem().string());
    ImportedLog& log = result.imported.value();
    log.file = path.filename().string();
    if (results.size() > 1) {
      // The runs of one file may differ in ways that it does not show, so they are not repeats.
      result.label += fmt::format(" run {}", number);
      log.run = number;
    }
    complete(result);
    set.results.push_back({.origin = path, .result = std::move(result)});
  }
  return set;
}

/// Puts the file's name before a reader's refusal.
auto naming(const std::filesystem::path& path, const auto& work) {
  try {
    return work();
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", path.string(), error.what()));
  }
}

}  // namespace

ResultSet read_log_lines(LineReader& lines, const ImportOptions& options) {
  LogReader reader(options);
  std::size_t bytes = 0;
  while (const auto line = lines.next()) {
    bytes += line->text.size() + 1;
    if (bytes > kLargestLog) refuse_too_large(lines.path(), kLargestLog);
    naming(lines.path(), [&] { reader.read(*line); });
  }
  return naming(lines.path(), [&] {
    ResultSet set = as_result_set(lines.path(), reader.results(), options);
    if (set.results.empty()) throw InputError(reader.why_no_figure());
    return set;
  });
}

}  // namespace ddpbench
