// PyTorch/Classification/ConvNets of NVIDIA/DeepLearningExamples:
// DLL 2024-01-31 12:00:00.250000 - Epoch: 0 Iteration: 20  ...  train.total_ips : 4096.00 img/s
// The rate is global. Over several steps it is a mean of rates, so only the time stamps count then.
#include <algorithm>
#include <chrono>

#include "importers/logs/meters.hpp"

namespace ddpbench {
namespace {

bool read_time_stamp(Scanner& scan, Figure& seconds) {
  namespace chrono = std::chrono;
  std::int64_t year = 0;
  std::int64_t month = 0;
  std::int64_t day = 0;
  if (!(scan.seek("DLL ") && scan.integer(year) && scan.skip("-") && scan.integer(month) &&
        scan.skip("-") && scan.integer(day) && scan.clock(seconds) && year <= 9999)) {
    return false;
  }
  const chrono::year_month_day date{chrono::year(static_cast<int>(year)),
                                    chrono::month(static_cast<unsigned>(month)),
                                    chrono::day(static_cast<unsigned>(day))};
  if (!date.ok()) return false;
  const auto days = static_cast<double>(chrono::sys_days(date).time_since_epoch().count());
  seconds = seconds.value_or(0) + 86400 * days;
  return true;
}

Figure metric(std::string_view text, std::string_view name) {
  Scanner scan(text);
  Figure value;
  if (scan.seek(name) && scan.skip(":")) scan.number(value);
  return value;
}

std::optional<StepLine> parse_dle_step(std::string_view text) {
  Scanner scan(text);
  StepLine line;
  if (!(read_time_stamp(scan, line.clock_s) && scan.skip("-") && scan.skip("Epoch:") &&
        scan.integer(line.at.epoch) && scan.skip("Iteration:") && scan.integer(line.at.step))) {
    return std::nullopt;
  }
  line.rate = metric(text, "train.total_ips");
  line.compute_rate = metric(text, "train.compute_ips");
  return line.rate > 0.0 ? std::optional(line) : std::nullopt;
}

bool is_dle_banner(std::string_view line) { return contains(line, "PARAMETER data :"); }

void read_dle_facts(std::string_view line, RunFacts& facts) {
  Scanner scan(line);
  if (std::int64_t epoch = 0; scan.seek("- Epoch:") && scan.integer(epoch)) {
    const Figure data_s = metric(line, "train.data_time");
    if (data_s && !scan.skip("Iteration:")) facts.epoch_data_s[epoch] = *data_s;
  }
  if (!is_dle_banner(line)) return;
  facts.epoch_data_s.clear();  // Any so far closed the run before.
  read_count(line, " batch_size :", facts.batch_size);
  read_count(line, " world_size :", facts.world_size);
  read_setting(line, " arch :", "workload", facts);
  // Older versions spell it `syntetic`.
  if (word_after(line, " data_backend :").starts_with("synt")) facts.config["data"] = "synthetic";
  if (const auto amp = word_after(line, " amp :"); !amp.empty()) {
    const bool half = amp == "True" || word_after(line, " fp16 :") == "True";
    facts.config["precision"] = half ? "fp16" : "fp32";
  }
  if (const auto layout = word_after(line, " memory_format :"); !layout.empty()) {
    facts.config["channels_last"] = layout == "nhwc";
  }
}

/// The epoch's mean data time, unless a slow first step may have added over 1% of a step to it.
Figure steady_data_s(std::span<const StepLine> epoch, const RunFacts& facts) {
  const auto stated = facts.epoch_data_s.find(epoch.front().at.epoch);
  if (stated == facts.epoch_data_s.end()) return std::nullopt;
  const StepLine& first = epoch.front();
  const StepLine& last = epoch.back();
  const double step_s = (last.total_s.value_or(0) - first.total_s.value_or(0)) /
                        static_cast<double>(std::max<std::int64_t>(1, last.done - first.done));
  const double slack_s = 0.01 * step_s;
  const bool prompt_start =
      first.step_s && *first.step_s - step_s < slack_s * static_cast<double>(last.done);
  return prompt_start || stated->second < slack_s ? Figure(stated->second) : std::nullopt;
}

void tally_dle(std::span<StepLine> epoch, const RunFacts& facts) {
  const bool single_steps = print_interval(epoch) <= 1 && facts.global_batch;
  const auto batch = static_cast<double>(facts.global_batch.value_or(0));
  for (StepLine& line : epoch) {
    line.done = line.at.step;
    if (single_steps) line.step_s = batch / line.rate.value_or(1);
    const StepLine& first = epoch.front();
    line.from_start = first.step_s && first.done == 1;
    line.total_s = line.clock_s.value_or(0) - first.clock_s.value_or(0) + first.step_s.value_or(0);
  }
  const Figure data_s = steady_data_s(epoch, facts);
  for (StepLine& line : epoch) {
    line.data_s = data_s;
    if (!data_s && line.step_s && line.compute_rate && *line.compute_rate > 0) {
      line.data_s = std::max(0.0, *line.step_s - batch / *line.compute_rate);
    }
  }
}

}  // namespace

const TrainingFormat kDeepLearningExamples = {
    "deep_learning_examples", parse_dle_step, is_dle_banner, read_dle_facts, nullptr, tally_dle};

}  // namespace ddpbench
