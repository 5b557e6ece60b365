#include "importers/logs/training_result.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "importers/logs/scanner.hpp"
#include "importers/logs/steady_state.hpp"
#include "ledger/statistics.hpp"
#include "results/schema/caveats.hpp"

namespace ddpbench {
namespace {

constexpr std::int64_t kShortRun = 20;

Figure to_ms(const Figure& seconds) { return seconds ? Figure(1000 * *seconds) : std::nullopt; }

RunFacts gather_facts(const TrainingRun& run) {
  RunFacts facts;
  for (const LogLine& line : run.lines) run.format->read_facts(line.whole_figures(), facts);
  RunFacts closing;
  for (const LogLine& line : run.closing) run.format->read_facts(line.whole_figures(), closing);
  facts.epoch_data_s.merge(closing.epoch_data_s);
  if (run.format->infer_batch != nullptr && !run.steps.empty()) {
    run.format->infer_batch(run.steps, facts);
  }
  return facts;
}

/// Fills in the batch and rank count. The log's own figures win over the user's.
void settle_sizes(RunFacts& facts, const ImportOptions& options, ImportedLog& log,
                  std::vector<std::string>& warnings) {
  const auto offer = [&](std::optional<std::int64_t>& known, std::optional<std::int64_t> given,
                         const char* field, const char* flag) {
    if (!given || known == given) return;
    if (known) {
      warnings.push_back(fmt::format("{} {} was not used, as the log's own figures give {}.", flag,
                                     *given, *known));
    } else {
      known = given;
      log.given.emplace_back(field);
    }
  };
  offer(facts.world_size, options.world_size, "world_size", "--world-size");
  if (facts.batch_size && facts.world_size)
    facts.global_batch = *facts.batch_size * *facts.world_size;
  if (facts.batch_inferred && facts.batch_size) log.inferred.emplace_back("batch_size");
  if (facts.batch_inferred && facts.global_batch) log.inferred.emplace_back("global_batch");
  offer(facts.global_batch, options.global_batch, "global_batch", "--global-batch");
}

std::optional<PrintedSteps> describe_printed(const std::vector<Stretch>& stretches) {
  std::vector<double> step_ms;
  std::vector<double> data_ms;
  PrintedSteps printed;
  for (const Stretch& stretch : stretches) {
    const StepLine& line = *stretch.last;
    // A window that reaches back to the first step still holds the start-up.
    if (!line.step_s || line.covers >= line.done) continue;
    step_ms.push_back(1000 * *line.step_s);
    if (line.data_s) data_ms.push_back(1000 * *line.data_s);
    printed.steps_each = line.covers;
  }
  if (step_ms.empty()) return std::nullopt;
  std::sort(step_ms.begin(), step_ms.end());
  printed.count = std::ssize(step_ms);
  printed.mean_ms = mean(step_ms);
  printed.min_ms = step_ms.front();
  printed.p25_ms = percentile(step_ms, 0.25);
  printed.p50_ms = percentile(step_ms, 0.5);
  printed.max_ms = step_ms.back();
  if (step_ms.size() > 1) printed.deviation_ms = std::sqrt(variance(step_ms));
  if (!data_ms.empty()) printed.data_ms = mean(data_ms);
  return printed;
}

/// Percentiles only when every step is printed: those of a sample would hide the stalls.
StepTimes describe_every_step(const std::vector<Stretch>& stretches) {
  std::vector<double> step_ms;
  for (const Stretch& stretch : stretches) {
    if (stretch.steps != 1 || stretch.basis != Stretch::Basis::printed) return {};
    step_ms.push_back(1000 * stretch.seconds);
  }
  return describe_steps(step_ms);
}

void warn_of_weak_figures(const SteadyState& steady, Result& result) {
  Elapsed all;
  Elapsed sampled;
  for (const Stretch& stretch : steady.stretches) {
    all.add(stretch);
    if (stretch.basis == Stretch::Basis::sample) sampled.add(stretch);
  }
  if (10 * sampled.steps > all.steps) add_caveat(result, "sampled_steps");
  if (all.steps < kShortRun) add_caveat(result, "short_run");
  if (all.seconds > 0 && steady.rounding_s > 0.01 * all.seconds) {
    result.warnings.push_back(
        fmt::format("The log's rounded figures leave the step time uncertain by up to {:.0f}%.",
                    100 * steady.rounding_s / all.seconds));
  }
  const Figure first_ms = steady.first_epoch.step_ms();
  const Figure later_ms = all.step_ms();
  if (first_ms && later_ms && std::abs(*first_ms - *later_ms) > 0.1 * *later_ms) {
    result.warnings.push_back(fmt::format(
        "The first epoch, which is left out, took {:.1f} ms a step; the later ones took {:.1f} ms.",
        *first_ms, *later_ms));
  }
}

/// The steady times of all ranks that log, or nothing if no time lies between their lines.
std::optional<Summary> summarise(const std::vector<SteadyState>& ranks, ImportedLog& log) {
  Summary summary;
  std::vector<Stretch> stretches;
  Elapsed all;
  for (const SteadyState& rank : ranks) {
    Elapsed own;
    Elapsed late;
    for (const Stretch& stretch : rank.stretches) {
      stretches.push_back(stretch);
      all.add(stretch);
      own.add(stretch);
      if (stretch.late) late.add(stretch);
    }
    summary.steps = own.steps;
    if (ranks.size() > 1) {
      summary.data_wait_ms.worst_rank = std::max(summary.data_wait_ms.worst_rank, own.data_ms());
    }
    log.late_step_ms = std::max(log.late_step_ms, late.step_ms());
    log.late_data_ms = std::max(log.late_data_ms, late.data_ms());
  }
  if (!all.step_ms()) return std::nullopt;
  summary.step_ms = describe_every_step(stretches);
  summary.step_ms.mean = all.step_ms();
  summary.data_wait_ms.mean = all.data_ms();
  log.printed = describe_printed(stretches);
  return summary;
}

/// What a single line says: the mean since the epoch began.
std::optional<Summary> summarise_from_start(const StepLine& line) {
  Elapsed all;
  if (line.done > 1 && line.from_start && line.total_s) {
    all.add({.steps = line.done, .seconds = *line.total_s, .data_s = line.total_data_s});
  }
  if (!all.step_ms()) return std::nullopt;
  return Summary{.steps = all.steps,
                 .step_ms = {.mean = all.step_ms()},
                 .data_wait_ms = {.mean = all.data_ms()}};
}

void add_rates(const RunFacts& facts, Summary& summary, ImportedLog& log,
               std::vector<std::string>& warnings) {
  const auto rate_of = [&](std::int64_t batch) {
    return 1000 * static_cast<double>(batch) / summary.step_ms.mean.value_or(1);
  };
  if (facts.world_size) summary.world_size = static_cast<int>(*facts.world_size);
  summary.batch_size = facts.batch_size;
  summary.global_batch = facts.global_batch;
  if (facts.global_batch) {
    summary.samples_per_s = rate_of(*facts.global_batch);
  } else if (facts.batch_size) {
    log.images_per_s_per_rank = rate_of(*facts.batch_size);
    warnings.push_back(fmt::format(
        "The log gives one rank's batch ({}) and rate ({:.1f} images/s), but not the rank count: "
        "pass --world-size or --global-batch to get the job's images per second.",
        *facts.batch_size, rate_of(*facts.batch_size)));
  } else {
    warnings.emplace_back(
        "The log does not state the batch size: pass --global-batch, the images of one step over "
        "all ranks, to get images per second.");
  }
}

void add_steps(const TrainingRun& run, const RunFacts& facts, ImportedLog& log, Result& result) {
  auto lines = lines_by_rank(run.steps);
  std::vector<SteadyState> ranks;
  ranks.reserve(lines.size());
  for (auto& own : lines) ranks.push_back(find_steady_state(own, facts));
  const SteadyState& steady = ranks.front();
  const StepLine& last = lines.front().back();
  log.logging_ranks = static_cast<int>(lines.size());
  log.epochs = steady.epochs;
  log.first_step = lines.front().front().at.step;
  log.last_step = last.at.step;
  if (last.steps_per_epoch > 0) log.steps_per_epoch = last.steps_per_epoch;
  log.running_step_ms = to_ms(last.mean_step_s);
  log.running_data_ms = to_ms(last.mean_data_s);

  result.summary = summarise(ranks, log);
  if (result.summary) {
    if (steady.startup_s) result.startup_s.seconds.emplace_back("first_steps", *steady.startup_s);
    if (steady.early_s) result.warmup = {.steps = steady.early_steps, .seconds = *steady.early_s};
    warn_of_weak_figures(steady, result);
  } else {
    result.summary = summarise_from_start(last);
    if (result.summary) add_caveat(result, "includes_startup");
  }
  if (!result.summary) return;
  add_caveat(result, "host_timers");
  add_rates(facts, *result.summary, log, result.warnings);
}

}  // namespace

Result training_result(const TrainingRun& run, const ImportOptions& options) {
  Result result{.source = Source::imported};
  record_ending(run.failure, result);
  ImportedLog& log = result.imported.emplace();
  log.format = run.format->name;
  log.step_lines = std::ssize(run.steps);
  const auto overflows = std::count_if(run.lines.begin(), run.lines.end(), [](const LogLine& line) {
    return contains(line.text, "Gradient overflow.");
  });
  if (overflows > 0) log.overflow_lines = overflows;

  RunFacts facts = gather_facts(run);
  settle_sizes(facts, options, log, result.warnings);
  result.config = facts.config;
  if (facts.config["precision"] == Setting("fp16")) result.precision_effective = "fp16";
  if (facts.config["data"] == Setting("synthetic")) add_caveat(result, "synthetic_data");
  if (!run.steps.empty()) add_steps(run, facts, log, result);
  return result;
}

}  // namespace ddpbench
