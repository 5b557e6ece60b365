// imagenet/main.py of pytorch/examples. Every rank prints, and nothing gives the batch size:
// Epoch: [0][ 11/5005]  Time  0.250 ( 0.300)  Data  0.001 ( 0.020)  Loss ...
#include "importers/logs/meters.hpp"

namespace ddpbench {
namespace {

std::optional<StepLine> parse_example_step(std::string_view text) {
  Scanner scan(text);
  StepLine line;
  const bool matches = read_epoch_header(scan, line) && scan.seek("Time") &&
                       scan.meter(line.step_s, line.mean_step_s) && !contains(text, "Speed") &&
                       scan.seek("Data") && scan.meter(line.data_s, line.mean_data_s);
  return matches ? std::optional(line) : std::nullopt;
}

bool is_example_banner(std::string_view line) {
  return contains(line, "=> creating model") || contains(line, "=> using pre-trained model");
}

void read_example_facts(std::string_view line, RunFacts& facts) {
  if (is_example_banner(line)) read_setting(line, " model ", "workload", facts);
}

}  // namespace

const TrainingFormat kPytorchExample = {"pytorch_example", parse_example_step,
                                        is_example_banner, read_example_facts,
                                        nullptr,           tally_running_means};

}  // namespace ddpbench
