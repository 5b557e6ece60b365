// A stand-in for libnvidia-ml.so.1 with four GPUs. The second cannot be opened, as under a job
// scheduler. The last has a low power limit, a narrow link, no NVLink and no peers. Like a driver
// before 535, it lacks nvmlDeviceGetCurrentClocksEventReasons.
//
// With FAKE_NVML_SERVER=A40, A100 or V100 it shows a healthy server with eight of those instead.

#include "tests/tools/fake_nvml.hpp"

#include <array>
#include <atomic>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <span>

namespace {

using ddpbench::FakeNvml;
using ddpbench::RecordedGpu;

struct Gpu {
  const char* bus_id;
  unsigned bus;
  bool healthy;
};

constexpr std::array<Gpu, 4> kGpus = {{{"0000:1A:00.0", 0x1A, true},
                                       {"0000:2B:00.0", 0x2B, true},
                                       {"0000:3C:00.0", 0x3C, true},
                                       {"0000:DB:00.0", 0xDB, false}}};
constexpr std::array<Gpu, 8> kServerGpus = {{{"0000:07:00.0", 0x07, true},
                                             {"0000:0F:00.0", 0x0F, true},
                                             {"0000:47:00.0", 0x47, true},
                                             {"0000:4E:00.0", 0x4E, true},
                                             {"0000:87:00.0", 0x87, true},
                                             {"0000:90:00.0", 0x90, true},
                                             {"0000:B7:00.0", 0xB7, true},
                                             {"0000:BD:00.0", 0xBD, true}}};

struct Model {
  const char* key;
  const char* name;
  int capability;
  std::uint64_t memory_gib;
  unsigned watts;
  int max_sm_clock_mhz;
  int max_memory_clock_mhz;
  unsigned pcie_generation;
  unsigned nvlinks;
  /// A GPU reaches only the other three of its half, and its twin in the other half.
  bool cube_mesh = false;
  bool bridged_pairs = false;  ///< NVLink joins only GPU 0 to 1, 2 to 3, and so on.
};

constexpr Model kMockModel = {"", "Mock GPU", 86, 40, 400, 1410, 1215, 4, 12};
constexpr std::array<Model, 3> kServerModels = {{
    {"A40", "NVIDIA A40", 86, 45, 300, 1740, 7251, 4, 4, false, true},
    {"A100", "NVIDIA A100-SXM4-80GB", 80, 80, 400, 1410, 1593, 4, 12},
    {"V100", "Tesla V100-SXM2-32GB", 70, 32, 300, 1530, 877, 3, 6, true},
}};

const Model& model() {
  const char* key = std::getenv("FAKE_NVML_SERVER");
  for (const Model& known : kServerModels) {
    if (key != nullptr && std::strcmp(key, known.key) == 0) return known;
  }
  return kMockModel;
}

bool is_server() { return &model() != &kMockModel; }
std::span<const Gpu> gpus() { return is_server() ? std::span<const Gpu>(kServerGpus) : kGpus; }
unsigned index_of(const Gpu* gpu) { return gpu - gpus().data(); }

constexpr int kInvalidArgument = 2;
constexpr int kNotSupported = 3;
constexpr int kNoPermission = 4;
constexpr int kNotFound = 6;
constexpr int kDriverNotLoaded = 9;
constexpr int kGpuIsLost = 15;

std::atomic<FakeNvml> current_mode = FakeNvml::working;
std::atomic<int> energy_reads = 0;
std::atomic<const RecordedGpu*> replayed = nullptr;

template <class Value, class Given>
int answer(Value* out, Given value) {
  if (current_mode == FakeNvml::tight_lipped) return kNotSupported;
  *out = value;
  return 0;
}

/// From the recording, if one is being replayed.
template <class Value, class Given>
int answer(Value* out, std::optional<Value> RecordedGpu::*field, Given invented) {
  const RecordedGpu* reading = replayed;
  if (reading == nullptr) return answer(out, invented);
  if (field == nullptr) return kNotSupported;
  const std::optional<Value>& value = reading->*field;
  return value ? answer(out, *value) : kNotSupported;
}

int answer_text(char* out, unsigned size, const char* text) {
  if (current_mode == FakeNvml::tight_lipped) return kNotSupported;
  std::snprintf(out, size, "%s", text);
  return 0;
}

}  // namespace

void ddpbench::set_fake_nvml(FakeNvml mode) {
  current_mode = mode;
  current_mode.notify_all();
}

void ddpbench::replay_on_fake_nvml(const RecordedGpu* reading) { replayed = reading; }

int ddpbench::fake_nvml_energy_reads() { return energy_reads; }

extern "C" {

int nvmlInit_v2() { return current_mode == FakeNvml::no_driver ? kDriverNotLoaded : 0; }
int nvmlShutdown() { return 0; }
int nvmlSystemGetDriverVersion(char* out, unsigned size) {
  return answer_text(out, size, "525.147.05");
}
int nvmlDeviceGetCount_v2(unsigned* out) {
  *out = gpus().size();
  return 0;
}
int nvmlDeviceGetHandleByIndex_v2(unsigned index, const Gpu** out) {
  if (index == 1 && !is_server()) return kNoPermission;
  if (index == 0 && current_mode == FakeNvml::lost_gpu) return kGpuIsLost;
  *out = &gpus()[index];
  return 0;
}
int nvmlDeviceGetHandleByPciBusId_v2(const char* bus_id, const Gpu** out) {
  for (const Gpu& gpu : gpus()) {
    if (std::strcmp(gpu.bus_id, bus_id) == 0) return answer(out, &gpu);
  }
  return kNotFound;
}
int nvmlDeviceGetName(const Gpu* /*gpu*/, char* out, unsigned size) {
  const RecordedGpu* reading = replayed;
  const char* name = reading != nullptr ? reading->name : model().name;
  return name != nullptr ? answer_text(out, size, name) : kNotSupported;
}
// nvmlPciInfo_t is 17 words long. Domain, bus and device follow 16 bytes of text.
int nvmlDeviceGetPciInfo_v3(const Gpu* gpu, std::array<unsigned, 17>* out) {
  return answer(out, std::array<unsigned, 17>{0, 0, 0, 0, 0, gpu->bus, 0, 0x20B010DE});
}
int nvmlDeviceGetCudaComputeCapability(const Gpu* /*gpu*/, int* major, int* minor) {
  answer(major, model().capability / 10);
  return answer(minor, model().capability % 10);
}
int nvmlDeviceGetMemoryInfo(const Gpu* /*gpu*/, std::array<std::uint64_t, 3>* out) {
  const std::uint64_t gib = model().memory_gib;
  return answer(out, std::array<std::uint64_t, 3>{gib << 30U, (gib - 1) << 30U, 1ULL << 30U});
}
int nvmlDeviceGetEnforcedPowerLimit(const Gpu* gpu, unsigned* out) {
  return answer(out, &RecordedGpu::power_limit_mw, gpu->healthy ? 1000 * model().watts : 250'000);
}
int nvmlDeviceGetPowerManagementDefaultLimit(const Gpu* /*gpu*/, unsigned* out) {
  return answer(out, &RecordedGpu::default_power_limit_mw, 1000 * model().watts);
}
int nvmlDeviceGetMaxClockInfo(const Gpu* /*gpu*/, int clock, unsigned* out) {
  return answer(out, clock == 1 ? &RecordedGpu::max_sm_clock_mhz : nullptr,
                std::array{1, model().max_sm_clock_mhz, model().max_memory_clock_mhz, 2}.at(clock));
}
int nvmlDeviceGetClockInfo(const Gpu* /*gpu*/, int clock, unsigned* out) {
  return answer(out, clock == 1 ? &RecordedGpu::sm_clock_mhz : &RecordedGpu::memory_clock_mhz,
                std::array{1, 1380, 1200, 2}.at(clock));
}
int nvmlDeviceGetCurrPcieLinkGeneration(const Gpu* /*gpu*/, unsigned* out) {
  return answer(out, &RecordedGpu::pcie_generation, 3);
}
int nvmlDeviceGetMaxPcieLinkGeneration(const Gpu* /*gpu*/, unsigned* out) {
  return answer(out, &RecordedGpu::max_pcie_generation, model().pcie_generation);
}
int nvmlDeviceGetCurrPcieLinkWidth(const Gpu* gpu, unsigned* out) {
  return answer(out, &RecordedGpu::pcie_width, gpu->healthy ? 16 : 8);
}
int nvmlDeviceGetMaxPcieLinkWidth(const Gpu* /*gpu*/, unsigned* out) {
  return answer(out, &RecordedGpu::max_pcie_width, 16);
}
int nvmlDeviceGetNvLinkState(const Gpu* gpu, unsigned link, int* out) {
  return link < model().nvlinks ? answer(out, gpu->healthy ? 1 : 0) : kInvalidArgument;
}
int nvmlDeviceGetP2PStatus(const Gpu* from, const Gpu* to, int capability, int* out) {
  const bool over_nvlink = capability == 2;
  if (capability != 0 && !over_nvlink) return kInvalidArgument;
  const unsigned differing = index_of(from) ^ index_of(to);
  const bool joined =
      over_nvlink && model().bridged_pairs ? differing == 1 : !model().cube_mesh || differing <= 4;
  return answer(out, from->healthy && to->healthy && joined ? 0 : 3);
}
int nvmlDeviceGetPowerUsage(const Gpu* gpu, unsigned* out) {
  return answer(out, &RecordedGpu::power_mw, gpu->healthy ? 380'500 : 249'500);
}
int nvmlDeviceGetTemperature(const Gpu* gpu, int sensor, unsigned* out) {
  if (is_server()) return answer(out, 60 + index_of(gpu));  // So that a test can tell them apart.
  return sensor == 0 ? answer(out, &RecordedGpu::temperature_c, 71) : kInvalidArgument;
}
int nvmlDeviceGetCurrentClocksThrottleReasons(const Gpu* gpu, std::uint64_t* out) {
  return answer(out, &RecordedGpu::throttle_reasons, gpu->healthy ? 0 : 0x4);
}
int nvmlDeviceGetTotalEnergyConsumption(const Gpu* /*gpu*/, std::uint64_t* out) {
  ++energy_reads;
  current_mode.wait(FakeNvml::stuck);
  return answer(out, 5'000'000'500ULL);
}
}
