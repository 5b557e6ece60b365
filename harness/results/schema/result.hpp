#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "results/schema/diagnosis.hpp"
#include "results/schema/imported.hpp"
#include "results/schema/machine.hpp"
#include "results/schema/parts.hpp"
#include "results/schema/probes.hpp"
#include "support/setting.hpp"

// The content of result.json. Members have the names of their JSON fields.
namespace ddpbench {

inline constexpr int kFormatVersion = 1;

enum class Status { running, complete, interrupted, failed, out_of_memory, unsupported };
inline constexpr std::array<std::string_view, 6> kStatusNames = {
    "running", "complete", "interrupted", "failed", "out_of_memory", "unsupported"};
constexpr std::string_view name_of(Status s) { return kStatusNames[static_cast<std::size_t>(s)]; }

enum class Source { measured, imported, predicted };
inline constexpr std::array<std::string_view, 3> kSourceNames = {"measured", "imported",
                                                                 "predicted"};
constexpr std::string_view name_of(Source s) { return kSourceNames[static_cast<std::size_t>(s)]; }

struct StepTimes {
  Figure mean;
  Figure p50;
  Figure p95;
  Figure p99;
  Figure max;
};

struct DataWait {
  Figure mean;        ///< Per step, over all ranks.
  Figure worst_rank;  ///< The same mean in milliseconds, on the rank that waited longest.
};

struct Loss {
  Figure first;
  Figure last;
};

struct Summary {
  std::optional<int> world_size;
  std::optional<std::int64_t> batch_size;    ///< Per rank and forward pass.
  std::optional<std::int64_t> global_batch;  ///< Images per optimizer update.
  std::int64_t steps = 0;
  /// What a sample is: images, sequences or samples. Null in older results, which hold images.
  std::optional<std::string> unit;
  Figure samples_per_s;
  std::optional<std::array<double, 2>> samples_per_s_ci95;
  std::optional<std::string> ci_basis;  ///< "blocks": blocks of steps within this one run.
  Figure tokens_per_s;
  StepTimes step_ms;
  DataWait data_wait_ms;
  Loss loss;
  std::optional<bool> replicas_agree;
  /// Measured steps whose update loss scaling skipped after an overflow.
  std::optional<std::int64_t> skipped_updates;
  Figure gflop_per_image;  ///< Forward and backward, convolutions and linear layers.
  std::optional<std::int64_t> parameters;  ///< Tells two models' files of one name apart.

  std::string unit_name() const { return unit.value_or("images"); }
};

struct HostLead {
  Figure forward;
  Figure backward;
  Figure optimizer;
};

/// How many images each way of decoding took, under `decoder: gpu`.
struct DecodedBy {
  std::int64_t hardware = 0;
  std::int64_t cuda = 0;
  std::int64_t cpu = 0;
};

/// One rank's loader during the measured steps. Times are one worker's, per image.
struct RankLoader {
  int workers = 0;
  Figure read_ms;
  Figure decode_ms;
  Figure augment_ms;
  Figure cpu_ms;  ///< The time in all three for which the worker had a core.
  Figure file_kib;
  std::optional<DecodedBy> decoded_by;
};

struct RankResult {
  int rank = 0;
  std::string host;
  std::string device;              ///< "cuda:3" or "cpu"
  std::optional<std::string> gpu;  ///< Its name.
  StepTimes step_ms;
  Ledger ledger_ms;  ///< Means per step.
  HostLead host_lead_ms;
  std::vector<std::string> host_bound;  ///< Phases in which the GPU waited for the host.
  Figure data_copy_ms;                  ///< The part of data_wait spent on the copy to the GPU.
  Figure sync_bn_queued_ms;             ///< The part of allreduce_exposed met in SyncBatchNorm.
  Figure host_clock_step_ms;            ///< The mean step by a synchronised host clock.
  Figure peak_allocated_mib;
  Figure peak_reserved_mib;
  Figure peak_host_mib;  ///< The process's resident memory.
  std::optional<Telemetry> telemetry;
  std::optional<RankLoader> loader;
  Figure paused_ms;  ///< Per step: the whole process stood still. It lies within the other parts.
  std::vector<double> step_ms_by_fifth;  ///< The median step in each fifth of the run.
};

struct Bucket {
  std::int64_t bytes = 0;
  double ready_ms = 0;  ///< From the start of backward.
  double transfer_ms = 0;
};

struct AllReduce {
  std::string transport;  ///< nccl, mpi or store
  std::int64_t bytes_per_step = 0;
  double total_ms = 0;
  double exposed_ms = 0;
  Figure bus_gb_per_s;
  std::vector<Bucket> buckets;
  std::optional<int> sync_bn_collectives;  ///< Per step.
};

struct LoaderReport {
  int workers = 0;  ///< On rank 0.
  std::int64_t images = 0;
  std::int64_t classes = 0;
  Figure size_mib;
  Figure stall_share;  ///< data_wait over step time, all ranks together, 0 to 1.
  std::optional<std::int64_t> stalled_steps;  ///< Steps in which any rank stalled.
  Figure longest_stall_ms;
  std::int64_t corrupt_images = 0;
  std::vector<std::string> corrupt_files;  ///< "path: reason", at most 100.
  Figure headroom;             ///< The rate that the loader can deliver, over the rate consumed.
  Figure dataloader_headroom;  ///< The same for PyTorch's DataLoader with as many workers.
  std::optional<DataLoaderRate> dataloader;
};

struct Warmup {
  std::int64_t steps = 0;
  double seconds = 0;
  std::optional<bool> settled;  ///< Null when the user set the number of steps.
};

struct Finding {
  std::string cause;
  std::vector<int> ranks;
  Figure cost_ms;
  std::string evidence;
  std::string remedy;
  std::optional<std::string> flags;    ///< The remedy as ddpbench's flags.
  std::optional<std::string> pytorch;  ///< The remedy in a PyTorch or timm job.
};

/// Named durations in the order in which they happened; a JSON object.
struct Phases {
  std::vector<std::pair<std::string, double>> seconds;
};

// Few files read these, so each has a header of its own in this folder.
struct EpochReport;
struct MachineRates;
struct Profile;
struct TimerReport;
struct TracedJob;
struct WatchedJob;
struct WorkloadRecord;

struct Result {
  int format_version = kFormatVersion;
  Status status = Status::running;
  std::optional<std::string> error;
  Source source = Source::measured;
  std::optional<std::string> producer;  ///< run, watch, trace or log. Null in older results.
  std::vector<std::string> caveats;     ///< See results/schema/caveats.hpp.
  std::vector<std::string> warnings;    ///< Sentences about this run: a symptom and its remedy.
  std::string label;
  std::optional<std::string> case_name;  ///< JSON: `case`. The same for all repeats of a case.
  std::optional<int> repeat;             ///< From 1, in a sweep.
  std::optional<std::string> started_at;
  Settings config;
  std::optional<std::string> precision_effective;  ///< fp16, bf16, tf32, fp32 or fp64
  /// What the tuned engine replaced: `layers`, `graph`, `optimizer`. Null for the stock engine.
  std::optional<std::vector<std::string>> tuned_parts;
  Machine machine;
  Software software;
  Phases startup_s;
  /// Time that no step holds: start_up, epoch_starts, validation and checkpoints.
  std::optional<Phases> outside_steps_s;
  std::optional<Warmup> warmup;
  std::optional<Summary> summary;  ///< Null until a step has been measured.
  std::vector<RankResult> ranks;
  std::optional<AllReduce> allreduce;
  std::optional<LoaderReport> loader;
  std::vector<Finding> findings;
  std::optional<ImportedLog> imported;
  std::optional<CollectiveSweep> collectives;
  std::optional<LoaderStudy> loader_study;
  std::optional<Prediction> prediction;
  std::optional<Diagnosis> diagnosis;
  std::shared_ptr<const EpochReport> epochs;
  std::shared_ptr<const MachineRates> rates;
  std::shared_ptr<const Profile> profile;
  std::shared_ptr<const TimerReport> timers;
  std::shared_ptr<const WatchedJob> watched;
  /// Read it through results/io/workload_migration.hpp, as older results lack it.
  std::shared_ptr<const WorkloadRecord> workload;
  std::shared_ptr<const TracedJob> traced;
};

struct SkippedCase {
  std::string case_name;  ///< JSON: `case`.
  std::string reason;
};

/// sweep.json: what a sweep's folder holds once the sweep has finished.
struct SweepIndex {
  int format_version = kFormatVersion;
  std::vector<std::string> runs;  ///< Result folders, in running order.
  std::vector<SkippedCase> skipped;
  std::vector<Settings> configs;  ///< One per run, as asked for; a resumed sweep must match them.
};

}  // namespace ddpbench
