// The settings and the tally of the logs that the general reader finds.
#include <algorithm>
#include <cmath>

#include "importers/logs/line_fields.hpp"
#include "importers/logs/meters.hpp"

namespace ddpbench {
namespace {

bool contains_any(std::string_view line, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return contains(line, part); });
}

bool is_step_log_banner(std::string_view line) {
  return contains_any(line, {"***** Running training", "Training starts at step",
                             "Starting training from iteration", "Start running, host",
                             "[before the start of training step]"});
}

void read_size(const LineField& field, RunFacts& facts) {
  if (!(field.value >= 1 && field.value < 1e9) || field.value != std::floor(field.value)) return;
  const std::int64_t count = std::llround(field.value);
  const std::string& name = field.name;
  if (is_one_of(name, {"global_batch_size", "global_batch", "total_batch_size", "ims_per_batch"})) {
    facts.global_batch = count;
  } else if (name == "effective_batch_size") {
    facts.effective_batch = count;
  } else if (is_one_of(name, {"batch_size", "batch_size_per_gpu", "samples_per_gpu"})) {
    facts.batches_differ = facts.batches_differ || facts.batch_size.value_or(count) != count;
    facts.batch_size = count;
  } else if (is_one_of(name, {"world_size", "gpu_number"}) && !field.total) {
    facts.world_size = count;
  } else if (is_one_of(name, {"seq_length", "seq_len", "sequence_length", "block_size"})) {
    facts.sequence_length = count;
  } else if (name == "tokens_per_iteration_will_be") {
    facts.tokens_per_step = count;
  } else if (contains(name, "accum")) {
    facts.accumulation = std::max(facts.accumulation.value_or(1), count);
  }
}

void read_step_log_facts(std::string_view line, RunFacts& facts) {
  if (Scanner scan(line); scan.seek("WORLD_SIZE in environ:") && scan.seek("/")) {
    if (std::int64_t ranks = 0; scan.integer(ranks) && ranks > 0) facts.world_size = ranks;
  }
  read_setting(line, "Creating model:", "workload", facts);
  if (contains(line, " total parameters")) read_setting(line, "Model ", "workload", facts);
  if (!contains_any(line, {"atch", "ATCH", "orld", "GPU number", "seq", "block_size", "tokens per",
                           "_per_gpu", "ccum", "CCUM"}))
    return;
  LineFields fields;
  read_fields(line, fields);
  // Hugging Face's Trainer: "Total train batch size (w. parallel, distributed & accumulation) = 64"
  if (contains(line, "Total train batch size") && !fields.empty())
    fields.back().name = "global_batch_size";
  for (const LineField& field : fields) read_size(field, facts);
}

/// The mean of the batches that the lines print, as a batch may grow during a run.
std::optional<std::int64_t> printed_batch(std::span<const StepLine> run) {
  double sum = 0;
  double lines = 0;
  for (const StepLine& line : run.subspan(run.size() > 1 ? 1 : 0)) {
    if (line.batch == 0) continue;
    sum += static_cast<double>(line.batch) * static_cast<double>(1 + line.folded.lines);
    lines += static_cast<double>(1 + line.folded.lines);
  }
  return lines > 0 ? std::optional<std::int64_t>(std::llround(sum / lines)) : std::nullopt;
}

void settle_step_log_batch(std::span<const StepLine> run, RunFacts& facts) {
  // With accumulation, nothing says whether a step is a batch or an update.
  const bool accumulates = facts.accumulation > 1;
  if (facts.batches_differ || accumulates) facts.batch_size.reset();
  if (!facts.global_batch && !accumulates) facts.global_batch = facts.effective_batch;
  if (!facts.global_batch && facts.tokens_per_step && facts.sequence_length &&
      *facts.tokens_per_step % *facts.sequence_length == 0) {
    facts.global_batch = *facts.tokens_per_step / *facts.sequence_length;
  }
  const auto batch = printed_batch(run);
  if (batch) (facts.batch_unlabelled ? facts.batch_size : facts.global_batch) = batch;
  facts.batch_unlabelled = facts.batch_unlabelled && batch && !facts.global_batch;
}

/// A figure in brackets is a mean since the epoch began only if the totals that it gives rise.
bool totals_rise(std::span<const StepLine> epoch) {
  const auto falls = [](const StepLine& a, const StepLine& b) {
    return b.total_s.value_or(0) + b.rounding_s + a.rounding_s < a.total_s.value_or(0);
  };
  return std::ranges::adjacent_find(epoch, falls) == epoch.end();
}

void tally_step_log(std::span<StepLine> epoch, const RunFacts& facts) {
  StepLine& first = epoch.front();
  if (first.mean_step_s && first.step_s) {
    tally_running_means(epoch, facts);
    if (totals_rise(epoch)) return;
    for (StepLine& line : epoch) line.total_s = line.total_data_s = std::nullopt;
  }
  for (StepLine& line : epoch) line.done = line.at.step + (first.at.step == 0 ? 1 : 0);
  if (!first.step_s || first.covers < first.done || (first.covers > first.done && first.done > 1))
    return;
  first.total_s = *first.step_s * static_cast<double>(first.done);
  if (first.data_s) first.total_data_s = *first.data_s * static_cast<double>(first.done);
}

}  // namespace

const TrainingFormat kStepLog = {
    "step_log",     nullptr, is_step_log_banner, read_step_log_facts, settle_step_log_batch,
    tally_step_log, true};

}  // namespace ddpbench
