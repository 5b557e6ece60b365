#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "config/injection.hpp"
#include "support/setting.hpp"

namespace ddpbench {

enum class Precision { fp16, bf16, fp32, fp32_strict, fp64 };
enum class Compression { none, fp16, bf16 };
enum class DecoderKind { reference, fast, gpu };

/// The settings that hold for a whole launch.
struct JobConfig {
  std::string device;
  bool share_gpu = false;
  bool bind_cores = false;
  std::optional<std::string> label;
  double timeout_s = 0;
  int repeats = 1;
};

struct OptimizerConfig {
  bool fused = false;
  double lr = 0;
  double momentum = 0;
  double weight_decay = 0;
};

enum class LrSchedule { cosine, step, constant };

struct EpochConfig {
  int count = 0;  ///< 0 only validates.
  LrSchedule schedule = LrSchedule::cosine;
  double lr_warmup_epochs = 0;
  bool average_bn = false;
  std::optional<double> target_percent;
};

struct WorkloadSpec;

/// One configuration to measure. An empty optional stands for `auto`, `max` or "not set".
struct Config {
  std::string workload;
  std::optional<int> batch_size;
  int image_size = 0;
  Precision precision = Precision::fp32;
  bool channels_last = false;
  bool sync_bn = false;
  bool cudnn_benchmark = true;
  bool tuned = false;  ///< True for `engine: tuned`.
  OptimizerConfig optimizer;
  std::optional<std::filesystem::path> weights;
  std::uint64_t seed = 0;
  std::string data;
  DecoderKind decoder = DecoderKind::reference;
  std::optional<int> workers;
  std::optional<int> steps;
  std::optional<double> measure_s;  ///< In place of `steps`, as in `steps: 3s`.
  std::optional<int> warmup;
  int world_size = 1;
  std::optional<double> bucket_mib;
  int accumulate = 1;
  Compression compression = Compression::none;
  std::optional<int> memory_limit_mib;
  bool force_collectives = false;
  Injection inject;
  std::optional<EpochConfig> epochs;
  std::optional<std::filesystem::path> class_map;
  std::optional<int> metrics_every;
  bool profile = false;
  bool timers = false;
  Settings stored;  ///< As a result records it.

  const WorkloadSpec& spec() const;
  /// False for synthetic data, and for a workload that reads its data itself.
  bool uses_loader() const;
  /// One rank trains as a plain model does, without DDP.
  bool distributed() const { return world_size > 1 || force_collectives; }
  /// Whether the tuned engine has fused layers for this workload and precision.
  bool fused_layers() const;
  /// Whether `workload` is the path of a TorchScript file.
  bool scripted() const;
};

JobConfig make_job_config(const Settings& settings);

/// Why a sweep skips these settings when `launched` ranks run, if it does.
std::optional<std::string> why_not_applicable(const Settings& settings, int launched);

/// Resolves the defaults that depend on the launch. Throws InputError for settings that contradict
/// each other or the launch. SyncBatchNorm on one rank becomes BatchNorm, as in PyTorch.
Config make_config(const Settings& settings, int launched, bool on_gpu);

}  // namespace ddpbench
