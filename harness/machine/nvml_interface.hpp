#pragma once

#include <array>
#include <cstdint>

// The part of NVML's binary interface that ddpbench uses, so that it builds without CUDA.
// tests/tools/nvml_header_check.cpp checks all of it against NVIDIA's nvml.h.
namespace ddpbench::nvml {

using Device = struct DeviceHandle*;
using Enum = int;

inline constexpr Enum kSuccess = 0;
inline constexpr Enum kNoPermission = 4;
inline constexpr Enum kSmClock = 1;
inline constexpr Enum kMemoryClock = 2;
inline constexpr Enum kDieSensor = 0;
inline constexpr Enum kLinkEnabled = 1;
inline constexpr Enum kPeerRead = 0;
inline constexpr Enum kPeerNvlink = 2;
inline constexpr Enum kPeerOk = 0;
inline constexpr Enum kPeerUnknown = 6;
inline constexpr Enum kUncorrectedErrors = 1;
inline constexpr Enum kSinceDriverLoad = 0;
inline constexpr unsigned kMostNvlinks = 36;
inline constexpr unsigned kTextSize = 96;

// Bits of the reasons for a lowered clock.
inline constexpr std::uint64_t kPowerCap = 0x4;
inline constexpr std::uint64_t kHardwareSlowdown = 0x8;
inline constexpr std::uint64_t kSoftwareThermal = 0x20;
inline constexpr std::uint64_t kHardwareThermal = 0x40;
inline constexpr std::uint64_t kPowerBrake = 0x80;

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

/// A function of the library, to be looked up by its name.
template <class Signature>
struct Function {
  const char* name;
};

// clang-format off
#define DDPBENCH_NVML_FUNCTIONS(F) \
  F(nvmlInit_v2, ()) \
  F(nvmlShutdown, ()) \
  F(nvmlSystemGetDriverVersion, (char*, unsigned)) \
  F(nvmlDeviceGetCount_v2, (unsigned*)) \
  F(nvmlDeviceGetHandleByIndex_v2, (unsigned, Device*)) \
  F(nvmlDeviceGetHandleByPciBusId_v2, (const char*, Device*)) \
  F(nvmlDeviceGetName, (Device, char*, unsigned)) \
  F(nvmlDeviceGetPciInfo_v3, (Device, PciInfo*)) \
  F(nvmlDeviceGetCudaComputeCapability, (Device, int*, int*)) \
  F(nvmlDeviceGetMemoryInfo, (Device, MemoryInfo*)) \
  F(nvmlDeviceGetEnforcedPowerLimit, (Device, unsigned*)) \
  F(nvmlDeviceGetPowerManagementDefaultLimit, (Device, unsigned*)) \
  F(nvmlDeviceGetMaxClockInfo, (Device, Enum, unsigned*)) \
  F(nvmlDeviceGetClockInfo, (Device, Enum, unsigned*)) \
  F(nvmlDeviceGetCurrPcieLinkGeneration, (Device, unsigned*)) \
  F(nvmlDeviceGetCurrPcieLinkWidth, (Device, unsigned*)) \
  F(nvmlDeviceGetMaxPcieLinkGeneration, (Device, unsigned*)) \
  F(nvmlDeviceGetMaxPcieLinkWidth, (Device, unsigned*)) \
  F(nvmlDeviceGetNvLinkState, (Device, unsigned, Enum*)) \
  F(nvmlDeviceGetP2PStatus, (Device, Device, Enum, Enum*)) \
  F(nvmlDeviceGetCurrentClocksEventReasons, (Device, std::uint64_t*)) \
  F(nvmlDeviceGetCurrentClocksThrottleReasons, (Device, std::uint64_t*)) \
  F(nvmlDeviceGetTotalEccErrors, (Device, Enum, Enum, std::uint64_t*)) \
  F(nvmlDeviceGetPowerUsage, (Device, unsigned*)) \
  F(nvmlDeviceGetTemperature, (Device, Enum, unsigned*)) \
  F(nvmlDeviceGetTotalEnergyConsumption, (Device, std::uint64_t*))
// clang-format on

// NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are parts of a declaration.
#define DDPBENCH_NVML_DECLARE(name, parameters) \
  inline constexpr Function<Enum parameters> name{#name};
DDPBENCH_NVML_FUNCTIONS(DDPBENCH_NVML_DECLARE)
#undef DDPBENCH_NVML_DECLARE

}  // namespace ddpbench::nvml
