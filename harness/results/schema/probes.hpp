#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "results/schema/parts.hpp"

// The parts of result.json that describe the interconnect alone, the input pipeline alone, or a
// prediction.
namespace ddpbench {

struct CollectiveRow {
  std::int64_t bytes = 0;
  double time_us = 0;
  double algorithm_gb_per_s = 0;  ///< algbw: bytes over time.
  double bus_gb_per_s = 0;        ///< busbw: what the links carry, comparable between rank counts.
  std::optional<std::int64_t> iterations;
};

/// An all-reduce between two ranks while the others are idle.
struct PairLink {
  std::array<int, 2> ranks{};
  double latency_us = 0;   ///< The time of the smallest message.
  std::int64_t bytes = 0;  ///< The message that the bandwidth was measured with.
  double bus_gb_per_s = 0;
};

/// Copies from pinned memory to one rank's GPU.
struct HostCopy {
  int rank = 0;
  std::int64_t bytes = 0;
  double alone_gb_per_s = 0;
  Figure together_gb_per_s;  ///< While all other ranks copy too.
};

/// One collective timed over a range of message sizes, by `allreduce` or by nccl-tests.
struct CollectiveSweep {
  std::optional<std::string> operation;  ///< all_reduce, all_gather, broadcast, ...
  std::optional<int> ranks;
  std::optional<int> hosts;
  std::vector<CollectiveRow> rows;       ///< By rising size.
  std::optional<std::string> transport;  ///< nccl, mpi or store
  std::optional<bool> sums_correct;
  std::vector<CollectiveRow> buckets;  ///< The workload's gradient buckets, in DDP's order.
  std::optional<CollectiveRow> sync_bn_all_gather;
  std::vector<PairLink> pairs;
  std::vector<HostCopy> host_to_device;
  /// Set where several groups ran at once (NCCL_TESTS_SPLIT). `ranks` and `hosts` are then one
  /// group's.
  std::optional<int> groups;
  std::optional<std::string> network;  ///< What NCCL chose between hosts: Socket, IB, ...
  std::vector<std::string> paths;      ///< How NCCL connected the ranks: P2P/IPC, SHM, NET/IB, ...
};

/// The input pipeline on all ranks at once. Times are per image, within one worker.
struct LoaderPoint {
  int workers = 0;  ///< Per rank.
  std::int64_t images = 0;
  double images_per_s = 0;  ///< Of all ranks together.
  std::vector<double> rank_images_per_s;
  double read_ms = 0;
  double decode_ms = 0;
  double augment_ms = 0;
  double cpu_ms = 0;  ///< The part of those three in which the worker had a core.
  double read_mb_per_s = 0;
};

/// What PyTorch's DataLoader delivers from the same files.
struct DataLoaderRate {
  int workers = 0;          ///< On rank 0.
  double images_per_s = 0;  ///< Of all ranks together, at the pace of the slowest.
  /// measured; scaled, from a measurement of another case of the launch; or estimated.
  std::string basis;
  std::optional<std::string> why_not_measured;
};

/// Copies of the same images, stored in one way and read with the most workers.
struct LayoutRates {
  std::string layout;  ///< files or shards
  LoaderPoint warm;
  std::optional<LoaderPoint> cold;
};

struct LoaderStudy {
  std::vector<LoaderPoint> warm;    ///< Files in the page cache, by rising worker count.
  std::optional<LoaderPoint> cold;  ///< First reads after the files left the page cache.
  Figure copy_ms;                   ///< Per image, from pinned memory, on the slowest rank's GPU.
  double usable_cores = 0;          ///< Of all ranks together.
  Figure target_images_per_s;       ///< What all ranks' GPUs take.
  std::optional<std::string> target_basis;  ///< measured or given
  Figure cores_needed;                      ///< For the workers of all ranks, at the target.
  Figure headroom;             ///< The warm rate with the most workers, over the target.
  Figure dataloader_headroom;  ///< The same for `dataloader`.
  std::optional<DataLoaderRate> dataloader;
  std::vector<LayoutRates> layouts;  ///< With --compare-shards.
};

struct PredictedStep {
  int ranks = 0;
  double step_ms = 0;
  std::array<double, 2> step_ms_range{};
  double samples_per_s = 0;
  std::array<double, 2> samples_per_s_range{};
  double efficiency = 0;  ///< The rate over that of as many ranks that never communicate or wait.
  double allreduce_total_ms = 0;
  double allreduce_exposed_ms = 0;
  Figure sync_bn_ms;
  double broadcast_ms = 0;
  Figure peer_wait_ms;
};

struct Prediction {
  int measured_ranks = 0;
  double measured_step_ms = 0;
  double own_work_ms = 0;  ///< The measured step without communication and waiting for peers.
  Figure data_wait_ms;     ///< The part of it spent waiting for data, if that limits the run.
  std::string link;        ///< Where the link's figures come from, in words.
  double latency_us = 0;   ///< Of one hop.
  double bandwidth_gb_per_s = 0;
  std::vector<std::string> assumptions;
  std::vector<PredictedStep> rows;
  std::optional<std::string> unit;  ///< What a sample is. Null in older results, which hold images.

  std::string unit_name() const { return unit.value_or("images"); }
};

}  // namespace ddpbench
