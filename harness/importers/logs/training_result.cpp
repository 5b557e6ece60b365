#include "importers/logs/training_result.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "importers/logs/log_summary.hpp"
#include "importers/logs/scanner.hpp"
#include "results/schema/caveats.hpp"

namespace ddpbench {
namespace {

RunFacts gather_facts(const TrainingRun& run, RunFacts facts) {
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
  if (facts.batch_unlabelled && !facts.world_size && !options.global_batch) {
    facts.global_batch = std::exchange(facts.batch_size, std::nullopt);
    warnings.push_back(fmt::format(
        "The step lines' batch of {} is taken as that of all ranks together. If it is one rank's, "
        "pass --world-size.",
        facts.global_batch.value_or(0)));
  }
  if (facts.batch_size && facts.world_size && !facts.global_batch) {
    facts.global_batch = *facts.batch_size * *facts.world_size;
  }
  if (facts.batch_inferred && facts.batch_size) log.inferred.emplace_back("batch_size");
  if (facts.batch_inferred && facts.global_batch) log.inferred.emplace_back("global_batch");
  offer(facts.global_batch, options.global_batch, "global_batch", "--global-batch");
}

void add_rates(const RunFacts& facts, Summary& summary, ImportedLog& log,
               std::vector<std::string>& warnings) {
  const auto rate_of = [&](std::int64_t batch) {
    return 1000 * static_cast<double>(batch) / summary.step_ms.mean.value_or(1);
  };
  if (facts.world_size) summary.world_size = static_cast<int>(*facts.world_size);
  summary.unit = facts.unit;
  summary.batch_size = facts.batch_size;
  summary.global_batch = facts.global_batch;
  if (facts.tokens_per_step) summary.tokens_per_s = rate_of(*facts.tokens_per_step);
  if (facts.global_batch) {
    summary.samples_per_s = rate_of(*facts.global_batch);
    if (facts.sequence_length && !summary.tokens_per_s) {
      summary.tokens_per_s = *summary.samples_per_s * static_cast<double>(*facts.sequence_length);
    }
  } else if (facts.batch_size) {
    if (facts.unit == "images") log.images_per_s_per_rank = rate_of(*facts.batch_size);
    warnings.push_back(fmt::format(
        "The log gives one rank's batch ({0}) and rate ({1:.1f} {2}/s), but not the rank count: "
        "pass --world-size or --global-batch to get the job's {2} per second.",
        *facts.batch_size, rate_of(*facts.batch_size), facts.unit));
  } else {
    warnings.push_back(fmt::format(
        "The log does not state the batch size: pass --global-batch, the {0} of one step over "
        "all ranks, to get {0} per second.",
        facts.unit));
  }
}

void add_log_caveats(const TrainingRun& run, Result& result) {
  const int logging_ranks = result.imported.value().logging_ranks.value_or(1);
  add_caveat(result, "host_timers");
  if (logging_ranks < result.summary.value().world_size.value_or(2)) {
    add_caveat(result, "some_ranks_log");
  }
  if (!result.summary.value().data_wait_ms.mean) add_caveat(result, "no_data_time");
  if (result.status == Status::interrupted) add_caveat(result, "stopped_early");
  if (run.joined_blocks > 1) {
    result.warnings.push_back(fmt::format(
        "The log repeats the same steps with the same times {0} times, so it is read as one run "
        "of {0} ranks that each wrote their output at the end.",
        run.joined_blocks));
  }
}

}  // namespace

Result training_result(const TrainingRun& run, const RunFacts& known,
                       const ImportOptions& options) {
  Result result{.source = Source::imported};
  record_ending(run.failure, result);
  ImportedLog& log = result.imported.emplace();
  log.format = run.format->name;
  std::int64_t step_lines = 0;
  for (const StepLine& line : run.steps) step_lines += 1 + line.folded.lines;
  log.step_lines = step_lines;
  const auto overflows = std::count_if(run.lines.begin(), run.lines.end(), [](const LogLine& line) {
    return contains(line.text, kOverflowNote);
  });
  if (overflows > 0) log.overflow_lines = overflows;

  RunFacts facts = gather_facts(run, known);
  settle_sizes(facts, options, log, result.warnings);
  if (run.joined_blocks > 1 && !facts.world_size) {
    facts.world_size = run.joined_blocks;
    log.inferred.emplace_back("world_size");
  }
  result.config = facts.config;
  if (facts.config["precision"] == Setting("fp16")) result.precision_effective = "fp16";
  if (facts.config["data"] == Setting("synthetic")) add_caveat(result, "synthetic_data");
  if (!run.steps.empty()) summarise_steps(run.steps, facts, result);
  if (!result.summary) return result;
  add_log_caveats(run, result);
  add_rates(facts, *result.summary, log, result.warnings);
  return result;
}

}  // namespace ddpbench
