#include "engine/studies/session/session.hpp"

#include <ATen/ATen.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "engine/data/feed/gpu_queues.hpp"
#include "engine/dist/collectives/group.hpp"
#include "engine/dist/collectives/transport.hpp"
#include "engine/dist/job/message.hpp"
#include "engine/dist/job/mpi_world.hpp"
#include "engine/dist/job/network.hpp"
#include "engine/studies/session/agreement.hpp"
#include "engine/studies/session/software.hpp"
#include "machine/cpus.hpp"
#include "machine/warnings.hpp"
#include "support/errors.hpp"
#include "support/log.hpp"

namespace ddpbench {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Placement, host, device, gpu_uuid, gpu_bus_id, gpu_name)

namespace {

Phases time_before_main() {
  Phases phases;
  if (const auto seconds = process_age_s()) phases.seconds.emplace_back("load_libraries", *seconds);
  return phases;
}

/// NCCL refuses two ranks on one GPU unless they seem to be on different hosts.
void pose_as_own_host(const Launch& launch) {
  setenv("NCCL_HOSTID", fmt::format("{}-rank{}", host_name(), launch.rank).c_str(), 1);
  if (launch.single_host) setenv("NCCL_IB_DISABLE", "1", 0);
}

}  // namespace

Software software_of(const Device& device) { return with_mpi_and_source(device.software()); }

Session::Session(const Launch& launch, JobConfig config)
    : startup_(time_before_main()), config_(std::move(config)), job_(launch, config_.timeout_s) {
  stopwatch_.lap("join_ranks");
}

Session::~Session() = default;

std::vector<Config> Session::start(const std::string& command, const std::vector<Settings>& cases) {
  const auto configure = [&](bool on_gpu) {
    std::vector<Config> configs;
    configs.reserve(cases.size());
    for (const Settings& settings : cases) {
      configs.push_back(make_config(settings, job_.launch().size, on_gpu));
    }
    return configs;
  };
  // Bad input is refused before a device is opened, and no input depends on the device.
  const std::vector<Config> on_cpu = configure(/*on_gpu=*/false);
  require_same_program(job_.everyone(), command);
  require_same_settings(job_.everyone(), cases);
  inputs_.index(job_, on_cpu);
  for (const Config& config : on_cpu) {
    job_.progress("reading the data set and the weights");
    inputs_.prepare(config);
  }
  require_same_inputs(job_.everyone(), inputs_, on_cpu);
  for (const Config& config : on_cpu) used_ranks_ = std::max(used_ranks_, config.world_size);
  if (used_ranks_ < job_.launch().size) {
    log::info(fmt::format("only {} of the {} launched ranks take part: see world_size", used_ranks_,
                          job_.launch().size));
  }
  stopwatch_.lap("read_inputs");

  job_.progress("opening the device");
  for (const Config& config : on_cpu) {
    if (config.decoder == DecoderKind::gpu) make_room_for_gpu_decoder();
  }
  choose_placement();
  stopwatch_.lap("open_device");
  for (const auto& phase : stopwatch_.phases().seconds) startup_.seconds.push_back(phase);
  return device_->gpu() ? configure(/*on_gpu=*/true) : on_cpu;
}

std::optional<Gpu> Session::choose_gpu() const {
  if (config_.device == "cpu") return std::nullopt;
  const GpuSearch found = find_gpus();
  // A launcher may show each rank only its own GPU, so the local rank is not always an index.
  if (found.count > 0) return describe_gpu(job_.launch().local_rank % found.count);
  if (config_.device == "cuda") throw InputError("device is cuda, but " + found.why_none);
  require_given_gpus(job_.launch(), ", or pass --device cpu");
  log::info("running on the CPU: " + found.why_none);
  return std::nullopt;
}

void Session::choose_placement() {
  const std::optional<Gpu> gpu = choose_gpu();
  const Gpu known = gpu.value_or(Gpu{});
  const Placement own{host_name(), gpu ? fmt::format("cuda:{}", gpu->index) : "cpu", known.uuid,
                      known.pci_bus_id, known.name};
  std::vector<std::string> local_gpus;
  int place_on_host = 0;
  for (const Placement& placement : all_gather_values(job_.everyone(), own)) {
    placements_.push_back(placement);
    if (placement.host != own.host) continue;
    if (static_cast<int>(placements_.size()) <= rank()) ++place_on_host;
    local_gpus.push_back(placement.gpu_bus_id);
  }
  shares_gpu_ = check_placements(placements_, config_.share_gpu);
  // NCCL's bootstrap would listen on an outside address.
  if (gpu && job_.launch().single_host) setenv("NCCL_SOCKET_IFNAME", "lo", 0);
  if (shares_gpu_) pose_as_own_host(job_.launch());
  bound_itself_ = config_.bind_cores && bind_to_share(place_on_host, local_gpus);
  if (config_.bind_cores && !bound_itself_) {
    log::info(
        "bind_cores changes nothing: the launcher has bound the ranks, or they outnumber the "
        "cores");
  }
  device_ = open_device(gpu);
}

std::string Session::binder() const { return bound_itself_ ? kOwnBinding : job_.launch().launcher; }

Group& Session::group(int size) {
  std::unique_ptr<Group>& group = groups_[size];
  if (group) return *group;
  std::vector<int> ranks(static_cast<std::size_t>(size));
  std::iota(ranks.begin(), ranks.end(), 0);
  group = connect(ranks, fmt::format("group{}", size));
  return *group;
}

std::unique_ptr<Group> Session::connect(const std::vector<int>& ranks, const std::string& name) {
  const auto own = std::find(ranks.begin(), ranks.end(), rank()) - ranks.begin();
  const GroupPlace place{job_.everyone().store(), name, static_cast<int>(own),
                         static_cast<int>(ranks.size())};
  if (place.size == 1) return make_group(place, ranks);
  // Once all have arrived, a delay is the connection's.
  job_.progress("waiting for the ranks of a new process group");
  Rendezvous(place.store, name + "-arrival", place.rank, place.size).barrier();
  const std::string among = ranks.size() == 2 ? fmt::format("ranks {} and {}", ranks[0], ranks[1])
                                              : fmt::format("{} ranks", ranks.size());
  job_.first_contact("in the first all-reduce of " + among, first_all_reduce());
  std::unique_ptr<Group> connected = make_group(place, ranks);
  if (!device_->gpu()) connected->all_reduce(at::ones({1}));  // An NCCL group runs its own.
  job_.progress("starting after the first all-reduce");
  return connected;
}

FirstContact Session::first_all_reduce() const {
  const Launch& launch = job_.launch();
  if (!device_->gpu()) {
    if (launch.has_mpi && !launch.single_host) return {.advice = mpi::interface_advice()};
    return {.advice = "Check that every rank is running", .may_be_slow = true};
  }
  // On many GPUs, a healthy NCCL can take longer than the limit to set itself up.
  const std::string setting =
      launch.single_host
          ? "Try NCCL_P2P_DISABLE=1: if that helps, the IOMMU or PCIe ACS blocks direct transfers"
          : "Set NCCL_SOCKET_IFNAME to an interface that joins all hosts, or try "
            "NCCL_IB_DISABLE=1; " +
                describe_interfaces();
  return {.advice = setting + ". NCCL_DEBUG=INFO shows where NCCL stops", .may_be_slow = true};
}

std::unique_ptr<Group> Session::make_group(const GroupPlace& place, const std::vector<int>& ranks) {
#if DDPBENCH_CUDA
  if (device_->gpu()) return make_nccl_group(place, device_->torch_device(), config_.timeout_s);
#endif
  if (job_.launch().has_mpi) return make_host_group(place, make_mpi_transport(ranks));
  Rendezvous rendezvous(place.store.connect_again(), place.name + "-transport", place.rank,
                        place.size);
  return make_host_group(place, make_store_transport(std::move(rendezvous)));
}

void Session::warn_once(const std::string& warning) {
  if (warned_.insert(warning).second) log::warn(warning);
}

void Session::end() {
  job_.guarded([&] {
    job_.idle();
    job_.everyone().barrier();
    job_.progress("closing the process groups");
    while (!groups_.empty()) groups_.erase(groups_.begin());
  });
  job_.leave();
}

}  // namespace ddpbench
