#include "engine/dist/collectives/ddp.hpp"

#include <limits>
#include <torch/csrc/distributed/c10d/comm.hpp>
#include <torch/csrc/distributed/c10d/reducer.hpp>

#include "engine/runtime/torch_versions.hpp"
#include "engine/timing/occupy.hpp"
#include "support/files.hpp"

namespace ddpbench {
namespace {

constexpr std::size_t kBroadcastBytes = 250 * kMiB;

class AllReduceHook final : public c10d::CommHookInterface {
 public:
  explicit AllReduceHook(GradientExchange exchange) : exchange_(std::move(exchange)) {}

  Group::Future runHook(c10d::GradBucket& bucket) override {
    return exchange_.start(bucket.getBuffer(), bucket.getIndex() == 0);
  }
  at::Tensor parseHookResult(const c10::IValue& result) override { return result.toTensor(); }

 private:
  GradientExchange exchange_;
};

std::unique_ptr<c10d::Reducer> make_reducer(const std::vector<at::Tensor>& parameters,
                                            std::optional<double> bucket_mib, const Group& group) {
  // The first step uses one bucket; the reducer then rebuilds them in the order of the gradients.
  auto buckets = std::get<0>(c10d::compute_bucket_assignment_by_size(
      parameters, {std::numeric_limits<std::size_t>::max()}));
  std::reverse(buckets.begin(), buckets.end());
  const BucketLimits limits(bucket_mib);
  return new_reducer<c10d::Reducer>(
      parameters, buckets, group.process_group(), std::vector<bool>(parameters.size(), false),
      limits.later, /*find_unused_parameters=*/false,
      /*gradient_as_bucket_view=*/false, std::unordered_map<std::size_t, std::string>{},
      limits.first, /*skip_all_reduce_unused_params=*/false,
      /*use_python_reducer=*/false);
}

}  // namespace

void broadcast_from_rank_0(const Group& group, const std::vector<at::Tensor>& tensors) {
  if (tensors.empty()) return;  // c10d asserts that there are some.
  const at::NoGradGuard no_grad;
  c10d::broadcast_coalesced(group.process_group(), tensors, kBroadcastBytes, 0);
}

GradientExchange::GradientExchange(const std::vector<at::Tensor>& parameters, const Config& config,
                                   Group& group, Timeline& timeline)
    : group_(group), timeline_(timeline) {
  if (config.compression == Compression::fp16) wire_type_ = at::kHalf;
  if (config.compression == Compression::bf16) wire_type_ = at::kBFloat16;
  double values = 0;
  for (const at::Tensor& parameter : parameters) values += static_cast<double>(parameter.numel());
  delay_ms_per_value_ = config.inject.delay_ms(Injection::Phase::allreduce, group.rank()) / values;
}

Group::Future GradientExchange::start(const at::Tensor& gradients, bool first) {
  const at::Tensor wire = wire_type_ ? gradients.to(*wire_type_) : gradients;
  wire.div_(group_.size());
  // The allocator must not reuse a compressed copy until compute has waited for its transfer.
  if (first) in_flight_.clear();
  in_flight_.push_back(wire);

  timeline_.record_moment(Activity::bucket_ready);
  return group_.in_background([this, gradients, wire] {
    const auto transfer = [&] {
      occupy(wire.device(), delay_ms_per_value_ * static_cast<double>(wire.numel()));
      group_.all_reduce(wire);
    };
    timeline_.record(Activity::bucket, transfer, static_cast<std::int64_t>(wire.nbytes()));
    if (!wire.is_same(gradients)) gradients.copy_(wire);
    return gradients;
  });
}

BucketLimits::BucketLimits(std::optional<double> bucket_mib)
    : first(c10d::kDefaultFirstBucketBytes), later(c10d::kDefaultBucketBytesCap) {
  if (bucket_mib) first = later = static_cast<std::int64_t>(*bucket_mib * kMiB);
}

Ddp::Ddp(const std::vector<at::Tensor>& parameters, std::vector<at::Tensor> buffers,
         const Config& config, Group& group, Timeline& timeline)
    : group_(group), timeline_(timeline), buffers_(std::move(buffers)) {
  broadcast_from_rank_0(group_, parameters);
  broadcast_from_rank_0(group_, buffers_);
  reducer_ = make_reducer(parameters, config.bucket_mib, group_);
  reducer_->register_comm_hook(
      std::make_unique<AllReduceHook>(GradientExchange(parameters, config, group, timeline)));
}

Ddp::~Ddp() = default;

void Ddp::before_forward(bool reduce) {
  if (reduce) reducer_->prepare_for_forward();
  reducer_->rebuild_buckets();
  if (broadcast_due_ && !buffers_.empty()) {
    timeline_.record(Activity::broadcast, [&] { broadcast_from_rank_0(group_, buffers_); });
  }
}

void Ddp::after_forward(bool reduce) {
  broadcast_due_ = reduce;
  if (reduce) reducer_->prepare_for_backward({});
}

}  // namespace ddpbench
