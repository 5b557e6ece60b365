#include "results/schema/caveats.hpp"

#include <algorithm>
#include <stdexcept>

namespace ddpbench {

const std::map<std::string_view, std::string_view>& known_caveats() {
  static const std::map<std::string_view, std::string_view> explanations = {
      {"cpu", "Ran on CPUs: the figures say nothing about a GPU."},
      {"shared_gpu", "Ranks took turns on one GPU: this tests correctness, and no time is a cost."},
      {"injected", "A delay was planted on purpose."},
      {"timed_workload", "The timed workload sleeps: its rate is set by the config, not measured."},
      {"test_transport", "Collectives went through the c10d store, which is slow and for tests."},
      {"forced_collectives", "Collectives ran on one rank: their times are a lower bound."},
      {"no_collectives",
       "The ranks exchanged nothing, as an experiment: no job reaches this rate."},
      {"synthetic_data", "Inputs were already on the device: the loader and disk were not used."},
      {"data_in_page_cache", "The data set fits in the page cache: the disk was not measured."},
      {"corrupt_images", "Images that could not be decoded were skipped."},
      {"host_bound", "In some phases the GPU waited for the host: that time is not the GPU's."},
      {"cpu_binding", "The launcher bound a rank to too few cores, which starves its loader."},
      {"warmup_unsettled", "Step times had not settled when warm-up ended."},
      {"short_run", "Fewer than 20 steps were measured: the figures are rough."},
      {"skipped_updates", "Loss scaling skipped over 5% of the updates, which shortens the step."},
      {"diverged", "The loss is not finite: a GPU may run faster on such values."},
      {"validated_on_training_data",
       "The data has no val/, so the accuracy is that on its train/."},
      {"memory_limited", "GPU memory was capped by memory_limit_mib."},
      {"after_profiler", "The profiler ran before these steps, and may still slow each launch."},
      {"unfinished", "The job was killed or is still running: the figures cover its steps so far."},
      {"profiled",
       "The steps ran under a profiler, which slows the host: the job itself may be faster."},
      {"gpu_not_traced",
       "The job used a GPU that the profiler did not record: times are the host's, and show no "
       "cause. Add ProfilerActivity.CUDA."},
      {"loader_not_seen",
       "No DataLoader was seen in the training thread, so data wait is not measured: any loading "
       "is counted as forward."},
      {"batch_from_input", "The batch size is the first dimension of the model's input."},
      {"batch_differs_from_input",
       "The model's input has another batch size than the DataLoader's batches. The rate counts "
       "the DataLoader's samples. To count others, call ddpbench.step(samples=N) after each step."},
      {"batch_spans_steps",
       "Many steps took no new batch from the DataLoader. The rate counts each loaded sample once, "
       "however often it is trained on. To count it each time, call ddpbench.step(samples=N) after "
       "each step."},
      {"padding_counted", "Tokens/s counts every position in the batch, including any padding."},
      {"thinned_steps", "The job was long: the figures are from steps spread evenly over it."},
      {"missing_ranks", "Some ranks are missing: waiting for them counts as communication."},
      {"prefetched_batches",
       "The job took so few steps that batches loaded during start-up may hide a slow loader."},
      {"predicted", "These figures come from a model of the step, and were not measured."},
      {"host_timers", "Times come from the script's own host timers, on the ranks that log."},
      {"sampled_steps", "The log does not cover every step: stalls between its lines are missed."},
      {"some_ranks_log",
       "Not every rank is known to log. A wait on another rank shows only as a longer step, and "
       "the log cannot show its cause."},
      {"no_data_time",
       "The log does not time the wait for data, so it cannot rule the loader out."},
      {"stopped_early",
       "The job was stopped by Ctrl-C or a time limit. The figures cover its steps up to then."},
      {"includes_startup", "The log is too short to set start-up apart: the figures include it."},
  };
  return explanations;
}

std::string_view explain_caveat(std::string_view caveat) {
  const auto found = known_caveats().find(caveat);
  return found == known_caveats().end() ? std::string_view{} : found->second;
}

bool has_caveat(const Result& result, std::string_view caveat) {
  return std::find(result.caveats.begin(), result.caveats.end(), caveat) != result.caveats.end();
}

void add_caveat(Result& result, std::string_view caveat) {
  if (explain_caveat(caveat).empty()) {
    throw std::logic_error("caveat without an explanation: " + std::string(caveat));
  }
  if (!has_caveat(result, caveat)) result.caveats.emplace_back(caveat);
}

}  // namespace ddpbench
