#include "engine/studies/measure/description.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "config/workload_spec.hpp"
#include "engine/data/feed/queue_depth.hpp"
#include "engine/data/sources/page_cache.hpp"
#include "engine/layers/model.hpp"
#include "engine/studies/measure/pace.hpp"
#include "engine/timing/profiler.hpp"
#include "machine/system_files.hpp"
#include "results/schema/caveats.hpp"

namespace ddpbench {
namespace {

std::vector<std::string> tuned_parts(const Config& config, bool on_gpu) {
  std::vector<std::string> parts;
  if (config.fused_layers()) parts.emplace_back("layers");
  if (on_gpu && config.fused_layers() &&
      config.spec().fused_layers == FusedLayers::bottleneck_blocks) {
    parts.emplace_back("products");
  }
  parts.insert(parts.end(), {"graph", "optimizer"});
  return parts;
}

/// PyTorch's fp32 uses TF32 for convolutions, but not for matrix products.
Precision main_precision(const Config& config) {
  const bool strict = config.precision == Precision::fp32 && config.spec().transformer;
  return strict ? Precision::fp32_strict : config.precision;
}

void add_caveats(Result& result, const Session& session, const Config& config) {
  const bool on_gpu = session.device().gpu().has_value();
  const auto images = session.inputs().images(config);
  const auto own = session.inputs().own_data(config);
  const Figure streamed_mib = own ? own->streamed_mib() : std::nullopt;
  const bool stream_is_cached =
      streamed_mib && *streamed_mib <= SystemFiles().available_memory_mib().value_or(*streamed_mib);
  for (const auto& [caveat, holds] : std::initializer_list<std::pair<const char*, bool>>{
           {"cpu", !on_gpu},
           {"shared_gpu", session.shares_gpu() && config.world_size > 1},
           {"injected", config.inject.ms > 0},
           {"timed_workload", config.spec().traits.sleeps},
           {"forced_collectives", config.force_collectives && config.world_size == 1},
           {"synthetic_data", !images && !streamed_mib},
           {"data_in_page_cache", images ? fits_page_cache(*images) : stream_is_cached},
           {"validated_on_training_data", session.inputs().validates_on_training_data(config)},
           {"after_profiler", profiler_is_attached()},
           {"memory_limited", on_gpu && config.memory_limit_mib},
       }) {
    if (holds) add_caveat(result, caveat);
  }
}

}  // namespace

int loader_workers(const Config& config, double usable_cores, bool on_gpu) {
  constexpr int kMostAutoWorkers = 64;
  // A GPU rank keeps one core for launching kernels; a CPU rank needs most of them for the model.
  const double spare = on_gpu ? usable_cores - 1 : usable_cores / 4;
  return config.workers.value_or(std::clamp(static_cast<int>(spare), 1, kMostAutoWorkers));
}

int least_warmup_steps(const Config& config) {
  // Each epoch starts with an empty queue.
  return kSetUpSteps +
         (!config.uses_loader() || config.epochs ? 0 : 2 * (kHostBatches + kDeviceBatches));
}

std::shared_ptr<const WorkloadRecord> record_of(const Config& config, const Model* model) {
  WorkloadRecord record{.traits = config.spec().traits,
                        .transformer = config.spec().transformer,
                        .fused_layers = config.spec().fused_layers != FusedLayers::none};
  if (model != nullptr) record.shape = describe_shape(*model, config);
  return std::make_shared<WorkloadRecord>(std::move(record));
}

Result describe_case(const Session& session, const Config& config, const Survey& survey) {
  const auto gpu = session.device().gpu();
  Result result{.producer = "run",
                .warnings = survey.warnings,
                .label = session.label(),
                .started_at = utc_now(),
                .config = config.stored,
                .precision_effective = effective_precision(main_precision(config), gpu),
                .machine = survey.machine,
                .software = software_of(session.device()),
                .startup_s = session.startup(),
                .workload = record_of(config, nullptr)};
  if (config.tuned) result.tuned_parts = tuned_parts(config, gpu.has_value());
  add_caveats(result, session, config);
  if (survey.starved_by_binding) add_caveat(result, "cpu_binding");
  for (int rank = 0; rank < config.world_size; ++rank) {
    const Placement& placement = session.placements().at(rank);
    result.ranks.push_back({.rank = rank, .host = placement.host, .device = placement.device});
    if (gpu) result.ranks.back().gpu = placement.gpu_name;
  }
  if (const auto images = session.inputs().images(config)) {
    result.loader = {
        .workers = loader_workers(config, survey.cpus_of(0).usable_cores, gpu.has_value()),
        .images = static_cast<std::int64_t>(images->size()),
        .classes = static_cast<std::int64_t>(images->info().classes.size()),
        .size_mib = images->info().size_mib};
    for (const std::string& warning : images->info().warnings) result.warnings.push_back(warning);
  }
  for (std::string& warning : session.inputs().warnings(config)) {
    result.warnings.push_back(std::move(warning));
  }
  if (const int least = least_warmup_steps(config); config.warmup.value_or(least) < least) {
    result.warnings.push_back(fmt::format(
        "A warm-up under {} steps leaves {} in the measured steps; --warmup auto avoids that.",
        least,
        *config.warmup < kSetUpSteps ? "one-time set-up work" : "batches loaded during start-up"));
  }
  return result;
}

}  // namespace ddpbench
