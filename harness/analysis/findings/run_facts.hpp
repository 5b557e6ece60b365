#pragma once

#include <string>
#include <vector>

#include "results/schema/result.hpp"

// Small questions about one measured run, which findings and remedies share.
namespace ddpbench {

/// A cause that costs less of the step than this raises no alarm.
inline constexpr double kAlarmShare = 0.1;

/// Whether ddpbench's own trainer made the result, so that its flags can change the outcome.
bool is_own_run(const Result& result);
/// Whether each rank's step is split into parts. A log's is not.
bool has_ledger(const Result& result);

/// What the result's rates count: images, sequences or samples.
std::string unit_of(const Result& result);

/// The mean step, or 0 where nothing was measured.
double step_ms_of(const Result& result);
/// A part of a rank's mean step; 0 where it does not apply.
double part_ms(const RankResult& rank, Part part);
/// The same, as the mean over the ranks.
double part_ms(const Result& result, Part part);
/// Forward, backward and the optimizer.
double work_ms(const RankResult& rank);
/// The same on the rank that has the most.
double busiest_work_ms(const Result& result);
/// How long the rank that was paused most stood still, per step.
double longest_paused_ms(const Result& result);

/// A config key's value as a user would type it; empty where the result lacks the key.
std::string setting_of(const Result& result, const std::string& key);
bool on_gpu(const Result& result);
bool is_tuned(const Result& result);
bool ran_fused_layers(const Result& result);
bool is_transformer(const Result& result);
/// The sum over all ranks of these runs; null where none decoded on a GPU.
std::optional<DecodedBy> decoded_images(const std::vector<const Result*>& runs);
/// Whether the GPUs ran a real model, so that its settings decide their speed.
bool computes_on_gpu(const Result& result);
/// Whether the run used 32 bits or more on GPUs that have tensor cores.
bool could_mix_precision(const Result& result);
/// Ranks whose GPU waited for the host in phases that make up half of the step or more.
std::vector<int> host_bound_ranks(const Result& result);
double host_bound_ms(const RankResult& rank);

const HostInfo* host_of(const Result& result, const RankResult& rank);
const RankCpus* cpus_of(const Result& result, const RankResult& rank);
/// Whether the launcher left the rank far fewer cores than its host, or another rank, has.
bool is_bound(const Result& result, const RankResult& rank);
/// The limits of the rank's GPU model on its host: the highest of each, and the lowest power limit.
/// CUDA may number GPUs differently from the inventory, so the very card is not known.
GpuInfo model_of(const Result& result, const RankResult& rank);

std::vector<int> all_ranks(const Result& result);

}  // namespace ddpbench
