#include "engine/studies/measure/preflight.hpp"

#include <fmt/format.h>

#include <future>

#include "engine/data/feed/decoders.hpp"
#include "engine/dist/job/message.hpp"
#include "engine/stock/engine.hpp"
#include "engine/studies/measure/batch_search.hpp"
#include "engine/studies/measure/engines.hpp"
#include "engine/studies/measure/pace.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"

namespace ddpbench {
namespace {

// Left free by `batch_size: max`, for autotuning's workspaces and for fragmentation.
constexpr double kHeadroomShare = 0.05;

/// What the real run holds beyond a lone model: the loader's batches, and DDP's buckets, of which
/// there are two sets while it rebuilds them.
std::vector<at::Tensor> reserve_for_run(const Config& config, const Engine& engine,
                                        c10::Device device) {
  std::vector<at::Tensor> held;
  for (int i = 0; i < kDeviceBatches && config.uses_loader(); ++i) {
    held.push_back(empty_loader_batch(config, device).images);
  }
  if (config.uses_loader() && device.is_cuda()) {
    held.push_back(at::empty({decoder_gpu_bytes(config)}, at::device(device).dtype(at::kByte)));
  }
  if (config.distributed()) {
    std::int64_t bytes = 0;
    for (const at::Tensor& parameter : engine.model().parameters()) {
      bytes += static_cast<std::int64_t>(parameter.nbytes());
    }
    held.push_back(at::empty({2 * bytes}, at::device(device).dtype(at::kByte)));
  }
  return held;
}

bool fits(Session& session, Config config, double headroom_mib) {
  session.job().progress(fmt::format("trying batch size {}", config.batch_size.value()));
  const Device& device = session.device();
  const std::int64_t classes = session.inputs().classes(config);
  config.inject = {};
  config.accumulate = std::min(config.accumulate, 2);
  bool fitted = true;
  try {
    const at::Tensor headroom = at::empty({static_cast<std::int64_t>(headroom_mib * kMiB)},
                                          at::device(device.torch_device()).dtype(at::kByte));
    Timeline untimed;
    const auto engine = make_engine(config, classes, device, nullptr, untimed);
    const auto held = reserve_for_run(config, *engine, device.torch_device());
    const auto feed = workload_of(config).make_random_feed(config, classes, session.rank(), device);
    for (int step = 0; step < kSetUpSteps; ++step) engine->step(*feed);
    device.synchronize();
  } catch (const std::exception& error) {
    if (!is_out_of_memory(error)) throw;
    fitted = false;
  }
  device.release_memory();
  return fitted;
}

int largest_own_batch(Session& session, Config config) {
  const auto gpu = session.device().gpu();
  if (!gpu || session.shares_gpu()) {
    throw UnsupportedError("batch_size max needs a GPU for each rank; give a number");
  }
  const double memory_mib =
      std::min<double>(gpu->memory_mib, config.memory_limit_mib.value_or(INT_MAX));
  // Autotuning every size would take minutes. On a thread of its own, the algorithms that cuDNN
  // picks without it do not stay cached for the run.
  config.cudnn_benchmark = false;
  return std::async(std::launch::async,
                    [&] {
                      session.device().make_current();
                      return largest_batch([&](int batch) {
                        config.batch_size = batch;
                        return fits(session, config, kHeadroomShare * memory_mib);
                      });
                    })
      .get();
}

/// Runs `check` on every rank, and returns the lowest rank's refusal.
std::optional<Stop> first_refusal(Rendezvous& rendezvous, const std::function<void()>& check) {
  nlohmann::json own;  // Null if this rank has no objection.
  try {
    check();
  } catch (const UnsupportedError& error) {
    own = {{"status", Status::unsupported}, {"message", error.what()}};
  } catch (const OutOfMemoryError& error) {
    own = {{"status", Status::out_of_memory}, {"message", error.what()}};
  }
  const auto votes = all_gather_values(rendezvous, own);
  const bool unanimous = std::all_of(votes.begin(), votes.end(), [&](auto& v) { return v == own; });
  for (std::size_t rank = 0; rank < votes.size(); ++rank) {
    if (votes[rank].is_null()) continue;
    return Stop{.status = votes[rank].at("status").get<Status>(),
                .message = (unanimous ? "" : fmt::format("rank {}: ", rank)) +
                           votes[rank].at("message").get<std::string>()};
  }
  return std::nullopt;
}

}  // namespace

std::string out_of_memory_message(const Config& config, const Device& device) {
  const auto gpu = device.gpu();
  std::string where =
      gpu ? fmt::format("the {} ({:.0f} MiB", gpu->name, gpu->memory_mib) : "the host";
  if (gpu && config.memory_limit_mib)
    where += fmt::format(", capped at {}", *config.memory_limit_mib);
  return fmt::format(
      "out of memory on {}{} with batch size {} per rank; lower --batch-size, and raise "
      "--accumulate to keep the global batch",
      where, gpu ? ")" : "", config.batch_size.value_or(1));
}

std::optional<Stop> preflight(Session& session, Rendezvous& rendezvous, Config& config,
                              bool try_memory) {
  const Device& device = session.device();
  int own_batch = 0;
  auto refusal = first_refusal(rendezvous, [&] {
    require_precision(config, device.gpu());
    require_decoder(config, device);
    if (config.memory_limit_mib && !device.gpu()) {
      throw UnsupportedError("memory_limit_mib needs a GPU");
    }
    if (config.tuned && !device.gpu()) throw UnsupportedError("the tuned engine needs a GPU");
    if (config.batch_size) return;
    own_batch = largest_own_batch(session, config);
    if (own_batch == 0) throw OutOfMemoryError(out_of_memory_message(config, device));
  });
  if (refusal) return refusal;
  if (!config.batch_size) {
    config.batch_size = std::ranges::min(all_gather_values(rendezvous, own_batch));
  }
  if (!try_memory) return std::nullopt;
  return first_refusal(rendezvous, [&] {
    if (!fits(session, config, 0)) throw OutOfMemoryError(out_of_memory_message(config, device));
  });
}

}  // namespace ddpbench
