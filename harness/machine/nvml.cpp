#include "machine/nvml.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <array>

#include "support/files.hpp"

namespace ddpbench {
namespace {

// NVML's binary interface, as far as it is used here. Its enumerations have the size of an int.
constexpr int kSuccess = 0;
constexpr int kSmClock = 1;
constexpr int kMemoryClock = 2;
constexpr int kDieSensor = 0;
constexpr int kLinkEnabled = 1;
constexpr int kPeerRead = 0;
constexpr int kPeerOk = 0;
constexpr int kPeerUnknown = 6;
constexpr unsigned kMostNvlinks = 36;
constexpr unsigned kTextSize = 96;

struct PciInfo {
  std::array<char, 16> legacy_bus_id;
  unsigned domain;
  unsigned bus;
  unsigned device;
  unsigned device_id;
  unsigned subsystem_id;
  std::array<char, 32> bus_id;
};

struct MemoryInfo {
  std::uint64_t total;
  std::uint64_t free;
  std::uint64_t used;
};

template <class Count>
Figure from_thousandths(std::optional<Count> count) {
  return count ? Figure(static_cast<double>(*count) / 1000) : std::nullopt;
}

/// Virtual GPUs answer 0 for a link that they cannot see.
std::optional<int> unless_zero(std::optional<unsigned> value) {
  return value.value_or(0) > 0 ? std::optional<int>(value) : std::nullopt;
}

}  // namespace

template <class... Arguments>
bool Nvml::call(const char* function, Arguments... arguments) const {
  void* address = library_ == nullptr ? nullptr : dlsym(library_, function);
  return address != nullptr &&
         reinterpret_cast<int (*)(Arguments...)>(address)(arguments...) == kSuccess;
}

/// Calls a function whose last parameter receives the answer.
template <class Value, class... Arguments>
std::optional<Value> Nvml::get(const char* function, Arguments... arguments) const {
  Value value{};
  if (!call(function, arguments..., &value)) return std::nullopt;
  return value;
}

// The library is never unloaded, as NCCL shares it. NVML counts its starts and shutdowns.
Nvml::Nvml(const char* library) : library_(dlopen(library, RTLD_LAZY | RTLD_LOCAL)) {
  if (!call("nvmlInit_v2")) library_ = nullptr;
}

Nvml::~Nvml() { call("nvmlShutdown"); }

std::optional<std::string> Nvml::driver() const {
  std::array<char, kTextSize + 1> text{};
  if (!call("nvmlSystemGetDriverVersion", text.data(), kTextSize)) return std::nullopt;
  return text.data();
}

std::vector<GpuInfo> Nvml::gpus() const {
  std::vector<Device> devices;
  const unsigned count = get<unsigned>("nvmlDeviceGetCount_v2").value_or(0);
  for (unsigned index = 0; index < count; ++index) {
    if (const auto device = get<Device>("nvmlDeviceGetHandleByIndex_v2", index)) {
      devices.push_back(*device);
    }
  }
  std::vector<GpuInfo> result;
  for (Device device : devices) {
    result.push_back(describe(device));
    result.back().peer_access = peers_of(device, devices);
  }
  return result;
}

GpuInfo Nvml::describe(Device device) const {
  GpuInfo gpu;
  std::array<char, kTextSize + 1> name{};
  gpu.name =
      call("nvmlDeviceGetName", device, name.data(), kTextSize) ? name.data() : "unknown GPU";
  if (const auto pci = get<PciInfo>("nvmlDeviceGetPciInfo_v3", device)) {
    gpu.pci_bus_id = fmt::format("{:04X}:{:02X}:{:02X}.0", pci->domain, pci->bus, pci->device);
  }
  int major = 0;
  if (const auto minor = get<int>("nvmlDeviceGetCudaComputeCapability", device, &major)) {
    gpu.capability = fmt::format("{}.{}", major, *minor);
  }
  if (const auto memory = get<MemoryInfo>("nvmlDeviceGetMemoryInfo", device)) {
    gpu.memory_mib = static_cast<double>(memory->total) / kMiB;
  }
  gpu.power_limit_w = from_thousandths(get<unsigned>("nvmlDeviceGetEnforcedPowerLimit", device));
  gpu.default_power_limit_w =
      from_thousandths(get<unsigned>("nvmlDeviceGetPowerManagementDefaultLimit", device));
  gpu.max_sm_clock_mhz = get<unsigned>("nvmlDeviceGetMaxClockInfo", device, kSmClock);
  gpu.max_memory_clock_mhz = get<unsigned>("nvmlDeviceGetMaxClockInfo", device, kMemoryClock);
  gpu.pcie_generation = unless_zero(get<unsigned>("nvmlDeviceGetCurrPcieLinkGeneration", device));
  gpu.pcie_width = unless_zero(get<unsigned>("nvmlDeviceGetCurrPcieLinkWidth", device));
  gpu.max_pcie_generation =
      unless_zero(get<unsigned>("nvmlDeviceGetMaxPcieLinkGeneration", device));
  gpu.max_pcie_width = unless_zero(get<unsigned>("nvmlDeviceGetMaxPcieLinkWidth", device));
  gpu.nvlinks = active_nvlinks(device);
  return gpu;
}

std::optional<int> Nvml::active_nvlinks(Device device) const {
  std::optional<int> active;
  for (unsigned link = 0; link < kMostNvlinks; ++link) {
    if (const auto state = get<int>("nvmlDeviceGetNvLinkState", device, link)) {
      active = active.value_or(0) + (*state == kLinkEnabled ? 1 : 0);
    }
  }
  return active;
}

std::optional<std::vector<int>> Nvml::peers_of(Device device,
                                               const std::vector<Device>& all) const {
  std::vector<int> peers;
  for (std::size_t other = 0; other < all.size(); ++other) {
    if (all[other] == device) continue;
    const int status =
        get<int>("nvmlDeviceGetP2PStatus", device, all[other], kPeerRead).value_or(kPeerUnknown);
    if (status == kPeerUnknown) return std::nullopt;
    if (status == kPeerOk) peers.push_back(static_cast<int>(other));
  }
  return peers;
}

std::optional<Nvml::Device> Nvml::find(const std::string& pci_bus_id) const {
  return get<Device>("nvmlDeviceGetHandleByPciBusId_v2", pci_bus_id.c_str());
}

GpuReading Nvml::read(Device device) const {
  // Drivers before 535 know only the second name, which later ones deprecate.
  auto reasons = get<std::uint64_t>("nvmlDeviceGetCurrentClocksEventReasons", device);
  if (!reasons) reasons = get<std::uint64_t>("nvmlDeviceGetCurrentClocksThrottleReasons", device);
  return {
      .sm_clock_mhz = get<unsigned>("nvmlDeviceGetClockInfo", device, kSmClock),
      .memory_clock_mhz = get<unsigned>("nvmlDeviceGetClockInfo", device, kMemoryClock),
      .power_w = from_thousandths(get<unsigned>("nvmlDeviceGetPowerUsage", device)),
      .temperature_c = get<unsigned>("nvmlDeviceGetTemperature", device, kDieSensor),
      .throttle_reasons = reasons,
      .pcie_generation = unless_zero(get<unsigned>("nvmlDeviceGetCurrPcieLinkGeneration", device)),
      .pcie_width = unless_zero(get<unsigned>("nvmlDeviceGetCurrPcieLinkWidth", device)),
  };
}

Figure Nvml::energy_j(Device device) const {
  return from_thousandths(get<std::uint64_t>("nvmlDeviceGetTotalEnergyConsumption", device));
}

}  // namespace ddpbench
