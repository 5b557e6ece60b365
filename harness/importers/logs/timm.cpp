// train.py of huggingface/pytorch-image-models. Old and current versions print the same fields:
// Train: 0 [ 50/900 ( 6%)]  Loss: ...  Time: 0.250s, 4096.00/s  (0.300s, 3413.33/s) ... Data: ...
#include "importers/logs/meters.hpp"

namespace ddpbench {
namespace {

bool read_time_and_rate(Scanner& scan, Figure& seconds, Figure& rate) {
  return scan.number(seconds) && scan.skip("s,") && scan.number(rate) && scan.skip("/s");
}

std::optional<StepLine> parse_timm_step(std::string_view text) {
  Scanner scan(text);
  StepLine line;
  const bool matches = scan.seek("Train:") && scan.integer(line.at.epoch) && scan.skip("[") &&
                       scan.integer(line.at.step) && scan.skip("/") &&
                       scan.integer(line.steps_per_epoch) && scan.seek("Time:") &&
                       read_time_and_rate(scan, line.step_s, line.rate) && scan.skip("(") &&
                       read_time_and_rate(scan, line.mean_step_s, line.mean_rate) &&
                       scan.seek("Data:") && scan.meter(line.data_s, line.mean_data_s);
  return matches ? std::optional(line) : std::nullopt;
}

bool is_timm_banner(std::string_view line) { return contains(line, "Scheduled epochs:"); }

void read_timm_facts(std::string_view line, RunFacts& facts) {
  if (contains(line, "Training in distributed mode")) read_count(line, " total ", facts.world_size);
  if (contains(line, "Training with a single process on 1 ")) facts.world_size = 1;
  if (contains(line, " created")) read_setting(line, "Model ", "workload", facts);
  // The native message is the same for fp16 and bf16.
  if (contains(line, "Using native Torch AMP")) facts.config["precision"] = "amp";
  if (contains(line, "Using NVIDIA APEX AMP")) facts.config["precision"] = "fp16";
  if (contains(line, "Training in float32") || contains(line, "Training in torch.float32")) {
    facts.config["precision"] = "fp32";
  }
  if (contains(line, "Converted model to use Synchronized BatchNorm")) {
    facts.config["sync_bn"] = true;
  }
}

}  // namespace

const TrainingFormat kTimm = {"timm",          parse_timm_step,        is_timm_banner,
                              read_timm_facts, infer_batch_from_rates, tally_running_means};

}  // namespace ddpbench
