#include "machine/telemetry.hpp"

#include <sys/resource.h>

#include <chrono>
#include <condition_variable>
#include <ctime>
#include <mutex>
#include <thread>
#include <utility>

#include "machine/gpu_samples.hpp"
#include "machine/nvml.hpp"
#include "machine/system_files.hpp"
#include "support/system.hpp"

namespace ddpbench {
namespace {

constexpr std::chrono::milliseconds kSamplePeriod(200);

double process_cpu_s() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

}  // namespace

/// Samples a GPU on a thread of its own while a window is open.
class TelemetrySampler::GpuWatcher {
 public:
  explicit GpuWatcher(const std::string& pci_bus_id) {
    if (const auto device = nvml_.find(pci_bus_id)) {
      thread_ = std::jthread([this, device](const std::stop_token& stop) { watch(*device, stop); });
    }
  }

  /// Opens or closes a window, and returns the samples of the one before.
  std::vector<GpuSample> set_open(bool open) {
    const std::scoped_lock lock(mutex_);
    open_ = open;
    ++window_;
    changed_.notify_one();
    return std::exchange(samples_, {});
  }

 private:
  void watch(Nvml::Device device, const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (changed_.wait(lock, stop, [&] { return open_; }) && !stop.stop_requested()) {
      const long window = window_;
      const auto next = std::chrono::steady_clock::now() + kSamplePeriod;
      lock.unlock();
      const Figure energy_j = nvml_.energy_j(device);
      const GpuSample sample{
          .host_ms = host_ms(), .energy_j = energy_j, .reading = nvml_.read(device)};
      lock.lock();
      if (window_ == window) samples_.push_back(sample);
      changed_.wait_until(lock, stop, next, [&] { return window_ != window; });
    }
  }

  const Nvml nvml_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  bool open_ = false;
  long window_ = 0;
  std::vector<GpuSample> samples_;
  std::jthread thread_;  // Last, so that it ends before the members that it uses.
};

TelemetrySampler::TelemetrySampler(std::optional<std::string> pci_bus_id)
    : gpu_(pci_bus_id ? std::make_unique<GpuWatcher>(*pci_bus_id) : nullptr) {}

TelemetrySampler::~TelemetrySampler() = default;

void TelemetrySampler::start() {
  started_ms_ = host_ms();
  started_cpu_s_ = process_cpu_s();
  if (gpu_) gpu_->set_open(true);
}

Telemetry TelemetrySampler::stop() {
  const auto started_ms = std::exchange(started_ms_, std::nullopt);
  if (!started_ms) return {};
  const double cpu_s = process_cpu_s() - started_cpu_s_;
  const double seconds = (host_ms() - *started_ms) / 1000;
  Telemetry telemetry =
      summarize_samples(gpu_ ? gpu_->set_open(false) : std::vector<GpuSample>{}, seconds);
  if (seconds > 0) telemetry.cpu_cores_used = cpu_s / seconds;
  return telemetry;
}

double peak_host_mib() {
  if (const Figure peak = SystemFiles().peak_resident_mib()) return *peak;
  // Second choice, because it also counts what the launcher held before it ran this program.
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<double>(usage.ru_maxrss) / 1024;
}

}  // namespace ddpbench
