// MetricLogger, from references/ of pytorch/vision, and its copies in DeiT, DINO, MAE and others:
// Epoch: [0]  [ 30/5005]  eta: 0:20:44  lr: 0.1  img/s: 130.5  ...  time: 0.2500  data: 0.0010 ...
// `time` and `data` are means of the last 20 steps. `eta` is the mean of all steps times the steps
// left, cut to whole seconds. `img/s` is one step of one rank, without its data wait.
#include <algorithm>
#include <vector>

#include "importers/logs/meters.hpp"

namespace ddpbench {
namespace {

constexpr std::int64_t kWindow = 20;
constexpr double kWindowRoundingS = 0.00005 * kWindow;
constexpr double kShortestUsableEtaS = 100;

bool read_eta(Scanner& scan, Figure& seconds) {
  std::int64_t days = 0;
  if (Scanner ahead = scan; ahead.integer(days) && ahead.skip("day") && ahead.seek(",")) {
    scan = ahead;
  } else {
    days = 0;
  }
  if (!scan.clock(seconds)) return false;
  seconds = seconds.value_or(0) + 86400 * static_cast<double>(days);
  return true;
}

std::optional<StepLine> parse_torchvision_step(std::string_view text) {
  Scanner scan(text);
  StepLine line;
  if (!(read_epoch_header(scan, line) && scan.skip("eta:") && read_eta(scan, line.clock_s))) {
    return std::nullopt;
  }
  if (scan.seek("img/s:")) scan.number(line.rate);
  const bool matches = scan.seek(" time:") && scan.number(line.step_s) && scan.skip("data:") &&
                       scan.number(line.data_s);
  line.mean_step_s = line.step_s;
  line.mean_data_s = line.data_s;
  return matches ? std::optional(line) : std::nullopt;
}

bool is_torchvision_banner(std::string_view line) {
  return line.ends_with("Start training") || contains(line, "Start training for ") ||
         contains(line, "Starting DINO training");
}

/// The value of `name` among the printed arguments, and what follows it. They come as one argparse
/// Namespace, as MAE's `name=value,` lines, or as DINO's `name: value` lines.
std::string_view argument(std::string_view line, std::string_view name) {
  for (std::size_t at = line.find(name); at != std::string_view::npos;
       at = line.find(name, at + 1)) {
    const std::string_view before = line.substr(0, at);
    std::string_view after = line.substr(at + name.size());
    const bool starts_line = before.empty() || before.ends_with("] ") || before.ends_with(": ") ||
                             before.ends_with(">:") || before.ends_with("]:");
    const bool listed =
        contains(before, "Namespace(") && (before.ends_with(' ') || before.ends_with('('));
    const bool alone =
        starts_line && after.size() > 2 && after.find(' ', 2) == std::string_view::npos;
    if ((after.starts_with('=') && (listed || alone)) || (after.starts_with(": ") && alone)) {
      after.remove_prefix(1);
      return after;
    }
  }
  return {};
}

void read_torchvision_facts(std::string_view line, RunFacts& facts) {
  if (contains(line, "Not using distributed mode")) facts.world_size = 1;
  read_count(line, "effective batch size:", facts.effective_batch);
  read_count(argument(line, "batch_size"), "", facts.batch_size);
  read_count(argument(line, "batch_size_per_gpu"), "", facts.batch_size);
  read_count(argument(line, "world_size"), "", facts.world_size);
  read_count(argument(line, "accum_iter"), "", facts.accumulation);
  read_count(line, "accumulate grad iterations:", facts.accumulation);
  read_setting(argument(line, "arch"), "", "workload", facts);
  read_setting(argument(line, "model"), "", "workload", facts);
  if (const auto amp = word_after(argument(line, "amp"), ""); !amp.empty()) {
    facts.config["precision"] = amp == "True" ? "fp16" : "fp32";
  }
  if (const auto sync_bn = word_after(argument(line, "sync_bn"), ""); !sync_bn.empty()) {
    facts.config["sync_bn"] = sync_bn == "True";
  }
}

void total_from_eta(StepLine& line) {
  const auto left = static_cast<double>(line.steps_per_epoch - line.at.step);
  const double eta_s = line.clock_s.value_or(0);
  if (left <= 0 || eta_s < kShortestUsableEtaS) return;
  line.total_s = (eta_s + 0.5) / left * static_cast<double>(line.done);
  line.rounding_s = 0.5 / left * static_cast<double>(line.done);
}

/// A window adds to the total of the line 20 steps before it. Without that line the eta serves.
void tally_torchvision(std::span<StepLine> epoch, const RunFacts& /*facts*/) {
  const StepLine origin{.total_s = 0, .total_data_s = 0};
  std::map<std::int64_t, const StepLine*> chained = {{0, &origin}};
  for (StepLine& line : epoch) {
    line.done = line.at.step + 1;
    line.covers = std::min(line.done, kWindow);
    const auto before = chained.find(line.done - line.covers);
    if (before == chained.end()) {
      total_from_eta(line);
      continue;
    }
    const StepLine& base = *before->second;
    const auto covers = static_cast<double>(line.covers);
    line.total_s = base.total_s.value_or(0) + line.step_s.value_or(0) * covers;
    line.total_data_s = base.total_data_s.value_or(0) + line.data_s.value_or(0) * covers;
    line.rounding_s = base.rounding_s + kWindowRoundingS;
    chained[line.done] = &line;
  }
}

/// A rank's batch is img/s times the step without its data wait. That time is known for an epoch's
/// first step, and for a row of lines that are one step apart.
std::optional<std::int64_t> batch_from_single_steps(std::span<const StepLine> run) {
  constexpr double kTolerance = 0.01;
  const auto near = [](double batch) {
    return roundest((1 - kTolerance) * batch, (1 + kTolerance) * batch);
  };
  for (const StepLine& line : run) {
    if (line.at.step != 0 || !line.rate) continue;
    return near((line.step_s.value_or(0) - line.data_s.value_or(0)) * *line.rate);
  }
  std::vector<StepLine> row = {run.front()};
  double seconds_per_image = 0;
  for (const StepLine& line : run.subspan(1)) {
    const Position next{row.back().at.epoch, row.back().at.step + 1};
    if (line.at != next || !line.rate || *line.rate <= 0 || std::ssize(row) > kWindow) break;
    seconds_per_image += 1 / *line.rate;
    row.push_back(line);
  }
  tally_torchvision(row, {});
  const StepLine& first = row.front();
  const StepLine& last = row.back();
  if (row.size() < 2 || !first.total_s || !last.total_s) return std::nullopt;
  const double seconds = *last.total_s - *first.total_s;
  // Without totals, the last window, which holds the whole row, bounds the row's data wait.
  const bool exact = first.total_data_s && last.total_data_s;
  const double data_s = exact ? *last.total_data_s - *first.total_data_s : 0;
  const double doubt_s =
      first.rounding_s + last.rounding_s + (exact ? 0 : kWindow * last.data_s.value_or(0));
  if (doubt_s > kTolerance * (seconds - data_s)) return std::nullopt;
  return near((seconds - data_s) / seconds_per_image);
}

void infer_batch(std::span<const StepLine> run, RunFacts& facts) {
  // MAE's steps are batches, while its effective batch is that of an update.
  if (facts.effective_batch && *facts.effective_batch >= facts.accumulation.value_or(1)) {
    facts.global_batch = *facts.effective_batch / facts.accumulation.value_or(1);
  }
  if (facts.batch_size) return;
  facts.batch_size = batch_from_single_steps(run);
  facts.batch_inferred = facts.batch_size.has_value();
}

}  // namespace

const TrainingFormat kTorchvision = {"torchvision",         parse_torchvision_step,
                                     is_torchvision_banner, read_torchvision_facts,
                                     infer_batch,           tally_torchvision};

}  // namespace ddpbench
