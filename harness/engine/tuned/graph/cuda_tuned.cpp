#include <c10/util/ScopeExit.h>

#include <map>

#include "engine/dist/collectives/ddp.hpp"
#include "engine/layers/batch_norm.hpp"
#include "engine/timing/occupy.hpp"
#include "engine/tuned/graph/buckets.hpp"
#include "engine/tuned/graph/cuda_graph.hpp"
#include "engine/tuned/graph/tuned.hpp"
#include "engine/tuned/layers/flat.hpp"

namespace ddpbench {
namespace {

using at::Tensor;

/// Launching a graph never blocks. A host that ran further ahead would hide a stuck GPU from the
/// timeout, and misjudge how long the run has left.
constexpr std::size_t kPassesAhead = 3;

/// With `accumulate`, a step's first and last passes differ from the others.
struct PassKind {
  bool first;
  bool last;

  auto operator<=>(const PassKind&) const = default;
};

/// One flat tensor for each type.
std::vector<Tensor> flatten_buffers(const torch::nn::Module& model) {
  std::map<at::ScalarType, std::vector<Tensor>> by_type;
  for (const Tensor& buffer : model.buffers()) by_type[buffer.scalar_type()].push_back(buffer);
  std::vector<Tensor> flat;
  flat.reserve(by_type.size());
  for (const auto& [type, buffers] : by_type) flat.push_back(flatten_in_place(buffers));
  return flat;
}

FlatBuckets plan_buckets(const std::vector<Tensor>& parameters, const Tensor& flat,
                         const Config& config) {
  std::vector<std::int64_t> offsets;
  offsets.reserve(parameters.size());
  for (const Tensor& parameter : parameters) offsets.push_back(parameter.storage_offset());
  const BucketLimits bytes(config.bucket_mib);
  return {offsets, flat.numel(), bytes.first / flat.element_size(),
          bytes.later / flat.element_size()};
}

class TunedEngine final : public Engine {
 public:
  TunedEngine(const Config& config, std::int64_t classes, const Device& device, Group* group,
              Timeline& timeline, FusedOptions options)
      : config_(config),
        device_(device),
        group_(group),
        timeline_(timeline),
        model_(make_model(config, classes, device.torch_device())),
        parameters_(trained(model_->parameters())),
        flat_(flatten_parameters(parameters_)),
        buffers_(flatten_buffers(*model_)),
        optimizer_({flat_}, config),
        buckets_(plan_buckets(parameters_, flat_, config)),
        backend_(make_cuda_backend(config.cudnn_benchmark)) {
    if (config.accumulate > 1) accumulated_ = at::empty_like(flat_);
    if (group != nullptr) {
      broadcast_from_rank_0(*group, model_->parameters());
      broadcast_from_rank_0(*group, buffers_);
      exchange_.emplace(parameters_, config, *group, timeline);
    }
    passes_ = make_passes(std::move(options));
    for (CudaEvent& event : queued_)
      event = make_event(cudaEventDisableTiming | cudaEventBlockingSync);
  }
  ~TunedEngine() override { cudaDeviceSynchronize(); }
  TunedEngine(const TunedEngine&) = delete;
  TunedEngine& operator=(const TunedEngine&) = delete;

  void step(Feed& feed) override {
    for (int pass = 1; pass <= config_.accumulate; ++pass) {
      const CudaEvent& oldest = queued_.at(passes_queued_++ % kPassesAhead);
      C10_CUDA_CHECK(cudaEventSynchronize(oldest.get()));
      copy_in(feed);
      if (graphs_.empty()) {
        rehearse([&] { run_pass(kind_of(pass)); });
      } else {
        graphs_.at(kind_of(pass)).replay();
      }
      C10_CUDA_CHECK(cudaEventRecord(oldest.get(), c10::cuda::getCurrentCUDAStream()));
    }
    if (graphs_.empty()) capture();
  }

  Model& model() const override { return *model_; }
  Optimizer& optimizer() override { return optimizer_; }
  Tensor loss() const override { return loss_.clone(); }
  Tensor logits() const override { return logits_.clone(); }
  double replayed_mib() const override { return replayed_mib_; }

 private:
  bool synchronizes_norms() const { return config_.sync_bn && group_ != nullptr; }
  PassKind kind_of(int pass) const { return {pass == 1, pass == config_.accumulate}; }
  double delay_ms(Injection::Phase phase) const {
    return config_.inject.delay_ms(phase, group_ != nullptr ? group_->rank() : 0) /
           config_.accumulate;
  }

  std::unique_ptr<Passes> make_passes(FusedOptions options) {
    if (!config_.fused_layers()) {
      if (synchronizes_norms()) {
        convert_to_sync_batch_norm(*model_, {group_, &timeline_, /*host_waits=*/false});
      }
      return make_autograd_passes(config_, *model_, parameters_, flat_);
    }
    if (synchronizes_norms()) {
      options.ranks = group_->size();
      options.sum_over_ranks = [this](const Tensor& sums) {
        timeline_.record(Activity::sync_bn, [&] { group_->all_reduce(sums); });
      };
    }
    const auto type = config_.precision == Precision::fp16 ? at::kHalf : at::kBFloat16;
    return make_fused_resnet(*model_, flat_, type, *backend_, std::move(options));
  }

  /// Outside the graph, as a feed's batches lie at changing addresses.
  void copy_in(Feed& feed) {
    Batch batch;
    timeline_.record(Activity::data, [&] {
      batch = take_batch(feed, timeline_, delay_ms(Injection::Phase::data));
    });
    timeline_.record(Activity::forward, [&] {
      passes_->take(batch.images);
      keep(labels_, batch.labels);
    });
  }

  /// Copies into a tensor that stays where it is.
  static void keep(Tensor& lasting, const Tensor& value) {
    if (!lasting.defined()) lasting = at::empty_like(value);
    lasting.copy_(value);
  }

  void run_pass(PassKind kind) {
    // Also after an error: a capture cannot end while the second stream is part of it.
    const auto join = c10::make_scope_exit([&]() noexcept {
      try {
        backend_->join();
      } catch (const std::exception&) {
        cudaGetLastError();
      }
    });
    // With SyncBatchNorm the fused layers' buffers are equal on all ranks already.
    if (kind.first && group_ != nullptr && !buffers_.empty() &&
        !(config_.sync_bn && config_.fused_layers())) {
      timeline_.record(Activity::broadcast, [&] { broadcast_from_rank_0(*group_, buffers_); });
    }
    Tensor log_chances;
    timeline_.record(Activity::forward, [&] { log_chances = forward(kind); });
    timeline_.record(Activity::backward, [&] { backward(kind, log_chances); });
    if (kind.last) timeline_.record(Activity::optimizer, [&] { optimizer_.step(); });
  }

  Tensor forward(PassKind kind) {
    occupy(flat_.device(), delay_ms(Injection::Phase::forward));
    keep(logits_, passes_->forward());
    Tensor log_chances = at::log_softmax(logits_, 1, flat_.scalar_type());
    const Tensor loss = at::nll_loss(log_chances, labels_).div_(config_.accumulate);
    keep(loss_, kind.first ? loss : loss_ + loss);
    return log_chances;
  }

  void backward(PassKind kind, const Tensor& log_chances) {
    occupy(flat_.device(), delay_ms(Injection::Phase::backward));
    const Tensor misses = log_chances.exp().scatter_(1, labels_.unsqueeze(1), -1, "add");
    const Tensor gradient = optimizer_.scaled(misses.div_(misses.size(0) * config_.accumulate));

    std::vector<Group::Future> transfers;
    const auto finish = [&](const std::vector<FlatRange>& ranges) {
      for (const FlatRange range : ranges) {
        const Tensor bucket = accumulate(kind, range);
        if (kind.last && exchange_)
          transfers.push_back(exchange_->start(bucket, transfers.empty()));
      }
    };
    passes_->backward(gradient.to(logits_.scalar_type()), [&](const Tensor& parameter) {
      finish(buckets_.ready(parameter.storage_offset()));
    });
    finish(buckets_.finish());
    for (const Group::Future& transfer : transfers) transfer->wait();
  }

  /// Returns that part of the gradients. After a last pass it holds the whole step's.
  Tensor accumulate(PassKind kind, FlatRange range) {
    Tensor bucket = flat_.grad().narrow(0, range.begin, range.size);
    if (kind.first && kind.last) return bucket;
    const Tensor earlier = accumulated_.narrow(0, range.begin, range.size);
    if (kind.first) return earlier.copy_(bucket);
    return kind.last ? bucket.add_(earlier) : earlier.add_(bucket);
  }

  void capture() {
    device_.release_memory();
    device_.reset_peak_memory();
    const double before_mib = device_.peak_memory().allocated_mib.value_or(0);
    const GraphPool pool = at::cuda::graph_pool_handle();
    for (int pass = 1; pass <= config_.accumulate; ++pass) {
      graphs_.try_emplace(kind_of(pass), timeline_, pool, [&] { run_pass(kind_of(pass)); });
    }
    replayed_mib_ = device_.peak_memory().allocated_mib.value_or(0) - before_mib;
    device_.reset_peak_memory();
  }

  Config config_;
  const Device& device_;
  Group* group_;
  Timeline& timeline_;
  std::shared_ptr<Model> model_;
  std::vector<Tensor> parameters_;
  Tensor flat_;
  std::vector<Tensor> buffers_;
  Sgd optimizer_;
  FlatBuckets buckets_;
  std::unique_ptr<FusedBackend> backend_;
  std::optional<GradientExchange> exchange_;
  std::unique_ptr<Passes> passes_;
  Tensor accumulated_;
  Tensor labels_;
  Tensor logits_;
  Tensor loss_;
  std::map<PassKind, TimedGraph> graphs_;
  std::array<CudaEvent, kPassesAhead> queued_;
  std::size_t passes_queued_ = 0;
  double replayed_mib_ = 0;
};

}  // namespace

std::unique_ptr<Engine> make_tuned_engine(const Config& config, std::int64_t classes,
                                          const Device& device, Group* group, Timeline& timeline,
                                          FusedOptions options) {
  return std::make_unique<TunedEngine>(config, classes, device, group, timeline,
                                       std::move(options));
}

}  // namespace ddpbench
