// examples/imagenet/main_amp.py of NVIDIA/apex. Time is the mean since the line before:
// Epoch: [0][20/5005]  Time 0.250 (0.300)  Speed 1024.000 (853.333)  Loss ...
// Early versions time single steps instead, and add a Data column.
#include "importers/logs/meters.hpp"

namespace ddpbench {
namespace {

std::optional<StepLine> parse_apex_step(std::string_view text) {
  Scanner scan(text);
  StepLine line;
  const bool matches =
      read_epoch_header(scan, line) && scan.seek("Time") &&
      scan.meter(line.step_s, line.mean_step_s) && scan.seek("Speed") &&
      scan.meter(line.rate, line.mean_rate) &&
      (scan.seek("Data") ? scan.meter(line.data_s, line.mean_data_s) : scan.seek("Loss"));
  return matches ? std::optional(line) : std::nullopt;
}

bool is_apex_banner(std::string_view line) { return contains(line, "opt_level = O"); }

void read_apex_facts(std::string_view line, RunFacts& facts) {
  kPytorchExample.read_facts(line, facts);
  if (is_apex_banner(line)) facts.config["precision"] = contains(line, "= O0") ? "fp32" : "fp16";
  if (contains(line, "using apex synced BN")) facts.config["sync_bn"] = true;
}

void tally_apex(std::span<StepLine> epoch, const RunFacts& facts) {
  if (epoch.front().data_s) return tally_running_means(epoch, facts);
  const std::int64_t interval = print_interval(epoch);
  for (StepLine& line : epoch) {
    line.done = line.at.step;
    line.covers = interval;
    // Speed has more digits than Time.
    if (facts.global_batch && line.rate && *line.rate > 0) {
      line.step_s = static_cast<double>(*facts.global_batch) / *line.rate;
    }
  }
  // The running mean is of equal intervals, so it gives the time before the first line.
  StepLine& first = epoch.front();
  if (first.done > 0)
    first.total_s = first.mean_step_s.value_or(0) * static_cast<double>(first.done);
}

}  // namespace

const TrainingFormat kApex = {"apex",          parse_apex_step,        is_apex_banner,
                              read_apex_facts, infer_batch_from_rates, tally_apex};

}  // namespace ddpbench
