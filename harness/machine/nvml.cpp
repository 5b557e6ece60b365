#include "machine/nvml.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <array>

#include "support/files.hpp"

namespace ddpbench {
namespace {

template <class Count>
Figure from_thousandths(std::optional<Count> count) {
  return count ? Figure(static_cast<double>(*count) / 1000) : std::nullopt;
}

/// Virtual GPUs answer 0 for a link that they cannot see.
std::optional<int> unless_zero(std::optional<unsigned> value) {
  return value.value_or(0) > 0 ? std::optional<int>(value) : std::nullopt;
}

}  // namespace

template <class Signature, class... Arguments>
std::optional<nvml::Enum> Nvml::status_of(nvml::Function<Signature> function,
                                          Arguments... arguments) const {
  void* address = library_ == nullptr ? nullptr : dlsym(library_, function.name);
  if (address == nullptr) return std::nullopt;
  return reinterpret_cast<Signature*>(address)(arguments...);
}

template <class Signature, class... Arguments>
bool Nvml::call(nvml::Function<Signature> function, Arguments... arguments) const {
  return status_of(function, arguments...) == nvml::kSuccess;
}

/// Calls a function whose last parameter receives the answer.
template <class Value, class Signature, class... Arguments>
std::optional<Value> Nvml::get(nvml::Function<Signature> function, Arguments... arguments) const {
  Value value{};
  if (!call(function, arguments..., &value)) return std::nullopt;
  return value;
}

// The library is never unloaded, as NCCL shares it. NVML counts its starts and shutdowns.
Nvml::Nvml(const char* library) : library_(dlopen(library, RTLD_LAZY | RTLD_LOCAL)) {
  if (!call(nvml::nvmlInit_v2)) library_ = nullptr;
}

Nvml::~Nvml() { call(nvml::nvmlShutdown); }

std::optional<std::string> Nvml::driver() const {
  std::array<char, nvml::kTextSize + 1> text{};
  if (!call(nvml::nvmlSystemGetDriverVersion, text.data(), nvml::kTextSize)) return std::nullopt;
  return text.data();
}

std::vector<GpuInfo> Nvml::gpus() const {
  std::vector<Device> devices;
  const unsigned count = get<unsigned>(nvml::nvmlDeviceGetCount_v2).value_or(0);
  for (unsigned index = 0; index < count; ++index) {
    if (const auto device = get<Device>(nvml::nvmlDeviceGetHandleByIndex_v2, index)) {
      devices.push_back(*device);
    }
  }
  std::vector<GpuInfo> result;
  for (Device device : devices) {
    result.push_back(describe(device));
    result.back().peer_access = peers_of(device, devices, nvml::kPeerRead);
    result.back().nvlink_peers = peers_of(device, devices, nvml::kPeerNvlink);
  }
  return result;
}

std::optional<int> Nvml::lost_gpus() const {
  const auto count = get<unsigned>(nvml::nvmlDeviceGetCount_v2);
  if (!count) return std::nullopt;
  int lost = 0;
  for (unsigned index = 0; index < *count; ++index) {
    Device device{};
    const nvml::Enum status =
        status_of(nvml::nvmlDeviceGetHandleByIndex_v2, index, &device).value_or(nvml::kSuccess);
    // A container or a Slurm job has no permission for the GPUs of others.
    if (status != nvml::kSuccess && status != nvml::kNoPermission) ++lost;
  }
  return lost;
}

GpuInfo Nvml::describe(Device device) const {
  GpuInfo gpu;
  std::array<char, nvml::kTextSize + 1> name{};
  gpu.name = call(nvml::nvmlDeviceGetName, device, name.data(), nvml::kTextSize) ? name.data()
                                                                                 : "unknown GPU";
  if (const auto pci = get<nvml::PciInfo>(nvml::nvmlDeviceGetPciInfo_v3, device)) {
    gpu.pci_bus_id = fmt::format("{:04X}:{:02X}:{:02X}.0", pci->domain, pci->bus, pci->device);
  }
  int major = 0;
  if (const auto minor = get<int>(nvml::nvmlDeviceGetCudaComputeCapability, device, &major)) {
    gpu.capability = fmt::format("{}.{}", major, *minor);
  }
  if (const auto memory = get<nvml::MemoryInfo>(nvml::nvmlDeviceGetMemoryInfo, device)) {
    gpu.memory_mib = static_cast<double>(memory->total) / kMiB;
  }
  gpu.power_limit_w =
      from_thousandths(get<unsigned>(nvml::nvmlDeviceGetEnforcedPowerLimit, device));
  gpu.default_power_limit_w =
      from_thousandths(get<unsigned>(nvml::nvmlDeviceGetPowerManagementDefaultLimit, device));
  gpu.max_sm_clock_mhz = get<unsigned>(nvml::nvmlDeviceGetMaxClockInfo, device, nvml::kSmClock);
  gpu.max_memory_clock_mhz =
      get<unsigned>(nvml::nvmlDeviceGetMaxClockInfo, device, nvml::kMemoryClock);
  gpu.pcie_generation =
      unless_zero(get<unsigned>(nvml::nvmlDeviceGetCurrPcieLinkGeneration, device));
  gpu.pcie_width = unless_zero(get<unsigned>(nvml::nvmlDeviceGetCurrPcieLinkWidth, device));
  gpu.max_pcie_generation =
      unless_zero(get<unsigned>(nvml::nvmlDeviceGetMaxPcieLinkGeneration, device));
  gpu.max_pcie_width = unless_zero(get<unsigned>(nvml::nvmlDeviceGetMaxPcieLinkWidth, device));
  gpu.nvlinks = active_nvlinks(device);
  if (const auto errors = get<std::uint64_t>(nvml::nvmlDeviceGetTotalEccErrors, device,
                                             nvml::kUncorrectedErrors, nvml::kSinceDriverLoad)) {
    gpu.uncorrected_ecc_errors = static_cast<std::int64_t>(*errors);
  }
  return gpu;
}

std::optional<int> Nvml::active_nvlinks(Device device) const {
  std::optional<int> active;
  for (unsigned link = 0; link < nvml::kMostNvlinks; ++link) {
    if (const auto state = get<int>(nvml::nvmlDeviceGetNvLinkState, device, link)) {
      active = active.value_or(0) + (*state == nvml::kLinkEnabled ? 1 : 0);
    }
  }
  return active;
}

std::optional<std::vector<int>> Nvml::peers_of(Device device, const std::vector<Device>& all,
                                               nvml::Enum capability) const {
  std::vector<int> peers;
  for (std::size_t other = 0; other < all.size(); ++other) {
    if (all[other] == device) continue;
    const int status = get<int>(nvml::nvmlDeviceGetP2PStatus, device, all[other], capability)
                           .value_or(nvml::kPeerUnknown);
    if (status == nvml::kPeerUnknown) return std::nullopt;
    if (status == nvml::kPeerOk) peers.push_back(static_cast<int>(other));
  }
  return peers;
}

std::optional<Nvml::Device> Nvml::find(const std::string& pci_bus_id) const {
  return get<Device>(nvml::nvmlDeviceGetHandleByPciBusId_v2, pci_bus_id.c_str());
}

GpuReading Nvml::read(Device device) const {
  // Drivers before 535 know only the second name, which later ones deprecate.
  auto reasons = get<std::uint64_t>(nvml::nvmlDeviceGetCurrentClocksEventReasons, device);
  if (!reasons)
    reasons = get<std::uint64_t>(nvml::nvmlDeviceGetCurrentClocksThrottleReasons, device);
  return {
      .sm_clock_mhz = get<unsigned>(nvml::nvmlDeviceGetClockInfo, device, nvml::kSmClock),
      .memory_clock_mhz = get<unsigned>(nvml::nvmlDeviceGetClockInfo, device, nvml::kMemoryClock),
      .power_w = from_thousandths(get<unsigned>(nvml::nvmlDeviceGetPowerUsage, device)),
      .temperature_c = get<unsigned>(nvml::nvmlDeviceGetTemperature, device, nvml::kDieSensor),
      .throttle_reasons = reasons,
      .pcie_generation =
          unless_zero(get<unsigned>(nvml::nvmlDeviceGetCurrPcieLinkGeneration, device)),
      .pcie_width = unless_zero(get<unsigned>(nvml::nvmlDeviceGetCurrPcieLinkWidth, device)),
  };
}

Figure Nvml::energy_j(Device device) const {
  return from_thousandths(get<std::uint64_t>(nvml::nvmlDeviceGetTotalEnergyConsumption, device));
}

}  // namespace ddpbench
