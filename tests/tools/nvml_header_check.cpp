// Compiles only if machine/nvml_interface.hpp agrees with NVIDIA's nvml.h, from CUDA 12.2 on.
// tests/integration/test_nvml_header.py compiles it.

#include <nvml.h>

#include <cstddef>
#include <type_traits>

#include "machine/nvml_interface.hpp"

namespace ddpbench::nvml {

/// Our name for one of NVIDIA's types.
template <class Type>
struct Ours : std::conditional<std::is_enum_v<Type> && sizeof(Type) == sizeof(Enum), Enum, Type> {};
template <class Type>
struct Ours<Type*> : std::add_pointer<typename Ours<Type>::type> {};
template <class Answer, class... Parameters>
struct Ours<Answer(Parameters...)>
    : std::type_identity<typename Ours<Answer>::type(typename Ours<Parameters>::type...)> {};
template <>
struct Ours<nvmlDevice_t> : std::type_identity<Device> {};
template <>
struct Ours<nvmlPciInfo_t> : std::type_identity<PciInfo> {};
template <>
struct Ours<nvmlMemory_t> : std::type_identity<MemoryInfo> {};
template <>
struct Ours<unsigned long long> : std::type_identity<std::uint64_t> {};

#define CHECK_FUNCTION(name, parameters) \
  static_assert(std::is_same_v<Ours<decltype(::name)>::type, Enum parameters>, #name);
DDPBENCH_NVML_FUNCTIONS(CHECK_FUNCTION)

static_assert(kSuccess == NVML_SUCCESS && kNoPermission == NVML_ERROR_NO_PERMISSION);
static_assert(kSmClock == NVML_CLOCK_SM && kMemoryClock == NVML_CLOCK_MEM);
static_assert(kDieSensor == NVML_TEMPERATURE_GPU);
static_assert(kLinkEnabled == NVML_FEATURE_ENABLED);
static_assert(kPeerRead == NVML_P2P_CAPS_INDEX_READ && kPeerNvlink == NVML_P2P_CAPS_INDEX_NVLINK);
static_assert(kPeerOk == NVML_P2P_STATUS_OK && kPeerUnknown == NVML_P2P_STATUS_UNKNOWN);
static_assert(kUncorrectedErrors == NVML_MEMORY_ERROR_TYPE_UNCORRECTED);
static_assert(kSinceDriverLoad == NVML_VOLATILE_ECC);
static_assert(kMostNvlinks >= NVML_NVLINK_MAX_LINKS);
static_assert(kTextSize >= NVML_DEVICE_NAME_V2_BUFFER_SIZE);
static_assert(kTextSize >= NVML_SYSTEM_DRIVER_VERSION_BUFFER_SIZE);

static_assert(kPowerCap == nvmlClocksEventReasonSwPowerCap);
static_assert(kHardwareSlowdown == nvmlClocksThrottleReasonHwSlowdown);
static_assert(kSoftwareThermal == nvmlClocksEventReasonSwThermalSlowdown);
static_assert(kHardwareThermal == nvmlClocksThrottleReasonHwThermalSlowdown);
static_assert(kPowerBrake == nvmlClocksThrottleReasonHwPowerBrakeSlowdown);

static_assert(sizeof(PciInfo) == sizeof(nvmlPciInfo_t));
static_assert(offsetof(PciInfo, domain) == offsetof(nvmlPciInfo_t, domain));
static_assert(offsetof(PciInfo, bus) == offsetof(nvmlPciInfo_t, bus));
static_assert(offsetof(PciInfo, device) == offsetof(nvmlPciInfo_t, device));
static_assert(sizeof(MemoryInfo) == sizeof(nvmlMemory_t));
static_assert(offsetof(MemoryInfo, total) == offsetof(nvmlMemory_t, total));

}  // namespace ddpbench::nvml
