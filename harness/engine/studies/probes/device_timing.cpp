#include "engine/studies/probes/device_timing.hpp"

#include <ATen/ATen.h>
#include <ATen/Parallel.h>

#include <algorithm>
#include <array>

#include "engine/dist/collectives/group.hpp"
#include "engine/dist/job/message.hpp"
#include "engine/stock/engine.hpp"
#include "engine/studies/measure/engines.hpp"
#include "engine/timing/clock.hpp"
#include "engine/timing/occupy.hpp"

namespace ddpbench {
namespace {

constexpr double kTimedMs = 250;
constexpr double kLeastIterations = 2;
constexpr double kMostIterations = 100;
// More than the host needs to queue one collective.
constexpr double kQueueMs = 0.1;
// Events tick in about half a microsecond, and NCCL on one rank may have nothing to do.
constexpr double kShortestMs = 0.0005;
// Values are small whole numbers, whose sums are exact in any order. The period is a prime, so
// that a piece of a message that lands in the wrong place shows.
constexpr int kPeriod = 251;
constexpr int kRankOffsets = 64;
constexpr int kWarmupSteps = 8;
constexpr double kTrainingMs = 2000;

std::int64_t iterations_for(double one_ms) {
  return static_cast<std::int64_t>(
      std::clamp(kTimedMs / one_ms, kLeastIterations, kMostIterations));
}

/// The mean time of `work` on the device. `before` is queued ahead of the first stamp.
double mean_ms(const Device& device, std::int64_t iterations, const std::function<void()>& before,
               const std::function<void()>& work) {
  const auto clock = make_clock(device.gpu().has_value());
  before();
  const Clock::Stamp begin = clock->stamp();
  for (std::int64_t i = 0; i < iterations; ++i) work();
  const Clock::Stamp end = clock->stamp();
  device.synchronize();
  return std::max(kShortestMs, clock->ms_between(begin, end)) / static_cast<double>(iterations);
}

at::Tensor pattern(std::int64_t bytes, const Device& device) {
  const std::int64_t count = std::max<std::int64_t>(1, bytes / 4);
  const at::Tensor period =
      at::arange(1, kPeriod + 1, at::TensorOptions(device.torch_device()).dtype(at::kFloat));
  return period.repeat({count / kPeriod + 1}).narrow(0, 0, count);
}

}  // namespace

CollectiveTimer::CollectiveTimer(Session& session, const std::vector<int>& ranks,
                                 const std::string& name)
    : device_(session.device()),
      group_(session.connect(ranks, name)),
      rendezvous_(session.job().everyone().store(), name + "-timer", group_->rank(),
                  group_->size()) {
  at::set_num_threads(1);  // Idle OpenMP threads spin, and would take cores from the transfer.
}

CollectiveTimer::~CollectiveTimer() = default;

std::string CollectiveTimer::transport() const { return group_->transport(); }

CollectiveTiming CollectiveTimer::all_reduce(std::int64_t bytes) {
  int offsets = 0;
  for (int rank = 0; rank < group_->size(); ++rank) offsets += rank % kRankOffsets;
  at::Tensor expected = pattern(bytes, device_);
  const at::Tensor values = expected + group_->rank() % kRankOffsets;
  group_->all_reduce(values);
  const bool correct = values.equal(expected.mul_(group_->size()).add_(offsets));
  values.zero_();  // Sums of sums would overflow.
  return repeat(correct, [&] { group_->all_reduce(values); });
}

CollectiveTiming CollectiveTimer::all_gather(std::int64_t bytes) {
  const at::Tensor base = pattern(bytes, device_);
  const at::Tensor own = base + group_->rank();
  const at::Tensor all = at::zeros({group_->size(), base.numel()}, base.options());
  group_->all_gather(all, own);
  const bool correct = all.equal(base + at::arange(group_->size(), base.options()).unsqueeze(1));
  return repeat(correct, [&] { group_->all_gather(all, own); });
}

CollectiveTiming CollectiveTimer::repeat(bool correct, const std::function<void()>& collective) {
  const std::vector<bool> verdicts = all_gather_values(rendezvous_, correct);
  const std::int64_t iterations = iterations_for(slowest_ms(1, collective));
  return {.time_us = 1000 * slowest_ms(iterations, collective),
          .iterations = iterations,
          .correct = std::count(verdicts.begin(), verdicts.end(), false) == 0};
}

double CollectiveTimer::slowest_ms(std::int64_t iterations,
                                   const std::function<void()>& collective) {
  const at::Tensor token = at::zeros({1}, device_.torch_device());
  const auto line_up = [&] {
    // With the GPU held back while the host queues, small collectives show the link's latency and
    // not the host's. The all-reduce then lets all ranks start together.
    if (device_.gpu()) occupy(token.device(), kQueueMs * static_cast<double>(iterations + 1));
    group_->all_reduce(token);
  };
  const std::vector<double> ms =
      all_gather_values(rendezvous_, mean_ms(device_, iterations, line_up, collective));
  return *std::max_element(ms.begin(), ms.end());
}

double typical_ms(const Device& device, double window_ms, const std::function<void()>& work) {
  constexpr double kMostCalls = 10'000;
  std::array<double, 3> ms{};
  const double calls = std::clamp(window_ms / 3 / mean_ms(device, 1, work, work), 1.0, kMostCalls);
  for (double& each : ms) each = mean_ms(device, static_cast<std::int64_t>(calls), work, work);
  std::ranges::sort(ms);
  return ms[1];
}

double host_to_device_gb_per_s(const Device& device, std::int64_t bytes,
                               const std::function<void()>& ready) {
  const at::Tensor host = at::empty({bytes}, at::dtype(at::kByte).pinned_memory(true)).fill_(1);
  const at::Tensor target = at::empty({bytes}, at::dtype(at::kByte).device(device.torch_device()));
  const auto copy = [&] { target.copy_(host, /*non_blocking=*/true); };
  const std::int64_t iterations = iterations_for(mean_ms(device, 1, copy, copy));
  return static_cast<double>(bytes) / mean_ms(device, iterations, ready, copy) / 1e6;
}

double device_images_per_s(Session& session, const Config& config) {
  const Device& device = session.device();
  const std::int64_t classes = session.inputs().classes(config);
  at::set_num_threads(1);
  Timeline unrecorded;
  const auto engine = make_engine(config, classes, device, nullptr, unrecorded);
  const auto feed = workload_of(config).make_random_feed(config, classes, session.rank(), device);
  const auto step = [&] {
    session.job().progress("measuring the GPU's own rate");
    engine->step(*feed);
  };
  for (int i = 0; i < kWarmupSteps; ++i) step();
  const double steps =
      std::clamp(kTrainingMs / mean_ms(device, 2, step, step), kLeastIterations, kMostIterations);
  return 1000.0 * config.batch_size.value() * config.accumulate /
         mean_ms(device, static_cast<std::int64_t>(steps), step, step);
}

}  // namespace ddpbench
