#include "engine/studies/probes/hardware_timing.hpp"

#include <ATen/ATen.h>
#include <ATen/Parallel.h>

#include <algorithm>

#include "engine/data/feed/queue_depth.hpp"
#include "engine/data/loader/loader_trial.hpp"
#include "engine/data/sources/data_set_kinds.hpp"
#include "engine/dist/job/message.hpp"
#include "engine/studies/probes/device_timing.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/log.hpp"

namespace ddpbench {
namespace {

/// How large and how long each measurement is.
struct ProbeSizes {
  std::int64_t matrix_side;
  std::int64_t memory_bytes;  ///< Well beyond the device's caches.
  std::int64_t allreduce_bytes;
  double window_ms;
};
constexpr ProbeSizes kGpuProbeSizes = {8192, 1024 * kMiB, 25 * kMiB, 450};
constexpr ProbeSizes kCpuProbeSizes = {512, 128 * kMiB, kMiB, 45};
constexpr std::int64_t kPinnedCopyBytes = 64 * kMiB;
constexpr int kMostDecodingWorkers = 64;

/// Puts back the process-wide switches that the measurements change.
class SwitchesKept {
 public:
  SwitchesKept() = default;
  ~SwitchesKept() {
    at::globalContext().setAllowTF32CuBLAS(false);
    at::set_num_threads(threads_);
  }
  SwitchesKept(const SwitchesKept&) = delete;
  SwitchesKept& operator=(const SwitchesKept&) = delete;

 private:
  int threads_ = at::get_num_threads();
};

class HardwareTimer {
 public:
  HardwareTimer(Session& session, Rendezvous& rendezvous, double cores)
      : session_(session),
        rendezvous_(rendezvous),
        device_(session.device()),
        sizes_(device_.gpu() ? kGpuProbeSizes : kCpuProbeSizes),
        cores_(std::max(1, static_cast<int>(cores))) {
    for (int rank = 0; rank < rendezvous.size(); ++rank) {
      ranks_by_host_[session.placements().at(rank).host].push_back(rank);
    }
  }

  MachineRates run() {
    const SwitchesKept kept;
    log::info("measuring the speed of the hardware");
    const double began_ms = host_ms();
    at::set_num_threads(device_.gpu() ? 1 : cores_);
    MachineRates rates;
    for (int rank = 0; rank < rendezvous_.size(); ++rank) rates.devices.push_back({.rank = rank});
    time_matrices(rates);
    share(rates, &DeviceRates::memory_gb_per_s,
          on_every_rank("memory bandwidth", [&] { return memory_gb_per_s(); }));
    if (device_.gpu()) {
      share(rates, &DeviceRates::launch_us,
            on_every_rank("launch latency", [&] { return launch_us(); }));
      share(rates, &DeviceRates::copy_gb_per_s, copies_in_turn());
    }
    time_hosts(rates);
    device_.release_memory();
    rates.seconds = (host_ms() - began_ms) / 1000;
    return rates;
  }

 private:
  /// Ranks send 0 for what they could not measure.
  static Figure if_measured(double value) { return value > 0 ? Figure(value) : std::nullopt; }

  static void share(MachineRates& rates, Figure DeviceRates::*field,
                    const std::vector<double>& by_rank) {
    for (DeviceRates& device : rates.devices) device.*field = if_measured(by_rank.at(device.rank));
  }

  /// All ranks measure at once, as they share power, cooling and cores in training too.
  std::vector<double> on_every_rank(const std::string& what, const std::function<double()>& time) {
    session_.job().progress("measuring the " + what);
    double own = 0;
    try {
      own = time();
    } catch (const std::exception& error) {
      if (!is_out_of_memory(error)) throw;
    }
    return all_gather_values(rendezvous_, own);
  }

  const std::vector<int>& own_host() const {
    return ranks_by_host_.at(session_.placements().at(rendezvous_.rank()).host);
  }

  at::TensorOptions on_device(at::ScalarType type) const {
    return at::TensorOptions(device_.torch_device()).dtype(type);
  }

  void time_matrices(MachineRates& rates) {
    struct Arithmetic {
      const char* name;
      at::ScalarType type;
      int least_capability;
    };
    const int capability = device_.gpu().value_or(Gpu{}).major;
    for (const Arithmetic& each : {Arithmetic{"fp16", at::kHalf, 7},
                                   {"bf16", at::kBFloat16, 8},
                                   {"tf32", at::kFloat, 8},
                                   {"fp32", at::kFloat, 0}}) {
      if (!device_.gpu() && each.least_capability > 0) continue;
      at::globalContext().setAllowTF32CuBLAS(std::string_view(each.name) == "tf32");
      const auto by_rank = on_every_rank(std::string(each.name) + " matrix rate", [&] {
        return capability >= each.least_capability ? matrix_tflops(each.type) : 0;
      });
      for (DeviceRates& device : rates.devices) {
        if (const double rate = by_rank.at(device.rank); rate > 0)
          device.matrix_tflops[each.name] = rate;
      }
    }
  }

  /// On random values: zeros draw less power, and would flatter a GPU at its power limit.
  double matrix_tflops(at::ScalarType type) const {
    const std::int64_t side = sizes_.matrix_side;
    const at::Tensor left = at::randn({side, side}, on_device(type));
    const at::Tensor right = at::randn({side, side}, on_device(type));
    at::Tensor product = at::empty_like(left);
    const double ms =
        typical_ms(device_, sizes_.window_ms, [&] { at::mm_out(product, left, right.t()); });
    return 2 * static_cast<double>(side * side * side) / ms / 1e9;
  }

  double memory_gb_per_s() const {
    const at::Tensor from = at::ones({sizes_.memory_bytes / 4}, on_device(at::kFloat));
    const at::Tensor to = at::empty_like(from);
    const double ms = typical_ms(device_, sizes_.window_ms, [&] { to.copy_(from); });
    return 2 * static_cast<double>(sizes_.memory_bytes) / ms / 1e6;
  }

  double launch_us() const {
    const at::Tensor one = at::zeros({1}, on_device(at::kFloat));
    return 1000 * typical_ms(device_, sizes_.window_ms, [&] { one.add_(1); });
  }

  /// GPUs may share a PCIe switch, so those of one host take turns.
  std::vector<double> copies_in_turn() {
    std::size_t turns = 0;
    for (const auto& entry : ranks_by_host_) turns = std::max(turns, entry.second.size());
    std::vector<double> all(static_cast<std::size_t>(rendezvous_.size()));
    for (std::size_t turn = 0; turn < turns; ++turn) {
      const auto by_rank = on_every_rank("copy to the GPU", [&] {
        const bool own_turn = turn < own_host().size() && own_host()[turn] == rendezvous_.rank();
        return own_turn ? host_to_device_gb_per_s(device_, kPinnedCopyBytes, [] {}) : 0;
      });
      std::ranges::transform(all, by_rank, all.begin(), std::plus<>());
    }
    return all;
  }

  double decode_images_per_s(int workers) {
    std::shared_ptr<const DataSet> images;
    try {
      images = open_data_set("generated");
    } catch (const InputError& error) {
      session_.warn_once(std::string("the decode rate was not measured: ") + error.what());
    }
    rendezvous_.barrier();
    if (!images) {
      rendezvous_.barrier();
      return 0;
    }
    const LoaderOptions options{.batch_size = 4 * workers,
                                .image_size = 224,
                                .workers = workers,
                                .rank = 0,
                                .world_size = 1,
                                .seed = 0};
    const SlotMemory memory(options, kHostBatches);
    const LoaderTrial trial = steady_trial(images, options, {memory.slots()},
                                           sizes_.window_ms / 500, [&] { rendezvous_.barrier(); });
    return static_cast<double>(trial.times.images) / trial.seconds;
  }

  double allreduce_bus_gb_per_s() {
    const std::vector<int>& ranks = own_host();
    if (ranks.size() < 2) return 0;
    timer_ = std::make_unique<CollectiveTimer>(session_, ranks,
                                               "rates-" + std::to_string(ranks.front()));
    const CollectiveTiming timing = timer_->all_reduce(sizes_.allreduce_bytes);
    if (!timing.correct) {
      throw std::runtime_error("an all-reduce gave wrong values: a link or a device corrupts data");
    }
    const auto count = static_cast<double>(ranks.size());
    return static_cast<double>(sizes_.allreduce_bytes) / timing.time_us / 1000 * 2 * (count - 1) /
           count;
  }

  void time_hosts(MachineRates& rates) {
    const int own_workers = std::min(cores_, kMostDecodingWorkers);
    const auto workers = all_gather_values(rendezvous_, own_workers);
    const auto decoded =
        on_every_rank("decode rate", [&] { return decode_images_per_s(own_workers); });
    const auto bus = on_every_rank("all-reduce", [&] { return allreduce_bus_gb_per_s(); });
    timer_.reset();
    for (const auto& [name, ranks] : ranks_by_host_) {
      HostRates host{.host = name,
                     .ranks = static_cast<int>(ranks.size()),
                     .decode_images_per_s = 0,
                     .allreduce_bus_gb_per_s = if_measured(bus.at(ranks.front()))};
      if (host.allreduce_bus_gb_per_s) host.allreduce_bytes = sizes_.allreduce_bytes;
      for (const int rank : ranks) {
        host.workers += workers.at(rank);
        if (decoded.at(rank) <= 0) host.decode_images_per_s.reset();
        if (host.decode_images_per_s) *host.decode_images_per_s += decoded.at(rank);
      }
      rates.hosts.push_back(std::move(host));
    }
  }

  Session& session_;
  Rendezvous& rendezvous_;
  const Device& device_;
  ProbeSizes sizes_;
  int cores_;
  std::map<std::string, std::vector<int>> ranks_by_host_;
  std::unique_ptr<CollectiveTimer> timer_;
};

}  // namespace

MachineRates measure_machine_rates(Session& session, Rendezvous& rendezvous, const Survey& survey) {
  // Outside guarded(), so that an error does not destroy a group on which a peer is waiting.
  HardwareTimer timer(session, rendezvous, survey.cpus_of(rendezvous.rank()).usable_cores);
  return session.job().guarded([&] { return timer.run(); });
}

std::shared_ptr<const MachineRates> rates_of_first_ranks(MachineRates rates, const Session& session,
                                                         int ranks) {
  std::erase_if(rates.devices, [&](const DeviceRates& device) { return device.rank >= ranks; });
  const auto first = session.placements().begin();
  std::erase_if(rates.hosts, [&](const HostRates& host) {
    return std::ranges::count(first, first + ranks, host.host, &Placement::host) == 0;
  });
  return std::make_shared<MachineRates>(std::move(rates));
}

}  // namespace ddpbench
