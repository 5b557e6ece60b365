#include "engine/layers/sync_batch_norm.hpp"

#include <torch/csrc/autograd/custom_function.h>

#include <numeric>

#include "engine/dist/collectives/group.hpp"
#include "engine/timing/timeline.hpp"

namespace ddpbench {
namespace {

using at::Tensor;
using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

struct Moments {
  Tensor mean;
  Tensor invstd;
};

struct GradientSums {
  Tensor dy;
  Tensor dy_xmu;
  Tensor weight;
  Tensor bias;
};

// ATen has SyncBatchNorm's five kernels for CUDA only. Each function below calls one of them, or
// does its arithmetic on a CPU, in at least single precision.

Tensor widen(const Tensor& x) { return x.scalar_type() == at::kDouble ? x : x.to(at::kFloat); }

std::vector<std::int64_t> all_but_channels(const Tensor& x) {
  std::vector<std::int64_t> dims(static_cast<std::size_t>(x.dim() - 1));
  std::iota(dims.begin() + 1, dims.end(), 2);
  return dims;
}

Tensor per_channel(const Tensor& values, const Tensor& like) {
  std::vector<std::int64_t> shape(static_cast<std::size_t>(like.dim()), 1);
  shape[1] = -1;
  return values.reshape(shape);
}

Moments local_moments(const Tensor& x) {
  if (x.is_cuda()) {
    auto [mean, invstd] = at::batch_norm_stats(x, kBatchNormEpsilon);
    return {mean, invstd};
  }
  auto [variance, mean] = at::var_mean(widen(x), all_but_channels(x), /*unbiased=*/false);
  return {mean, (variance + kBatchNormEpsilon).rsqrt()};
}

/// `ranks` holds a row per rank. Also updates the running statistics.
Moments joint_moments(const Tensor& x, const Moments& ranks, const Tensor& counts,
                      const BatchNormState& state) {
  if (x.is_cuda()) {
    auto [mean, invstd] = at::batch_norm_gather_stats_with_counts(
        x, ranks.mean, ranks.invstd, state.running_mean, state.running_var, kBatchNormMomentum,
        kBatchNormEpsilon, counts.view(-1));
    return {mean, invstd};
  }
  const Tensor total = counts.sum();
  const Tensor mean = (ranks.mean * counts).sum(0) / total;
  const Tensor within = (ranks.invstd.pow(-2) - kBatchNormEpsilon).clamp_min(0);
  const Tensor variance = ((within + (ranks.mean - mean).square()) * counts).sum(0) / total;
  state.running_mean.lerp_(mean, kBatchNormMomentum);
  state.running_var.lerp_(variance * total / (total - 1), kBatchNormMomentum);
  return {mean, (variance + kBatchNormEpsilon).rsqrt()};
}

Tensor normalize(const Tensor& x, const Moments& all, const Tensor& weight, const Tensor& bias) {
  if (x.is_cuda()) {
    return at::batch_norm_elemt(x, weight, bias, all.mean, all.invstd, kBatchNormEpsilon);
  }
  const Tensor centred = widen(x) - per_channel(all.mean, x);
  return centred.mul_(per_channel(all.invstd * weight, x)).add_(per_channel(bias, x)).to(x.dtype());
}

GradientSums local_sums(const Tensor& dy, const Tensor& x, const Moments& all,
                        const Tensor& weight) {
  if (x.is_cuda()) {
    auto [sum_dy, sum_dy_xmu, of_weight, of_bias] =
        at::batch_norm_backward_reduce(dy, x, all.mean, all.invstd, weight, true, true, true);
    return {sum_dy, sum_dy_xmu, of_weight, of_bias};
  }
  const Tensor sum_dy = widen(dy).sum(all_but_channels(x));
  const Tensor sum_dy_xmu = (widen(x) - per_channel(all.mean, x)).mul_(dy).sum(all_but_channels(x));
  return {sum_dy, sum_dy_xmu, sum_dy_xmu * all.invstd, sum_dy};
}

Tensor input_gradient(const Tensor& dy, const Tensor& x, const Moments& all, const Tensor& weight,
                      const GradientSums& sums, const Tensor& counts) {
  if (x.is_cuda()) {
    return at::batch_norm_backward_elemt(dy, x, all.mean, all.invstd, weight, sums.dy, sums.dy_xmu,
                                         counts);
  }
  const Tensor total = counts.sum();
  return (per_channel(all.mean, x) - widen(x))
      .mul_(per_channel(sums.dy_xmu * all.invstd.square() / total, x))
      .add_(dy)
      .sub_(per_channel(sums.dy / total, x))
      .mul_(per_channel(all.invstd * weight, x))
      .to(x.dtype());
}

Tensor dense(const Tensor& x) {
  const bool channels_last = x.is_contiguous(at::MemoryFormat::ChannelsLast) ||
                             x.is_contiguous(at::MemoryFormat::ChannelsLast3d);
  return channels_last ? x : x.contiguous();
}

struct SavedContext : torch::CustomClassHolder {
  explicit SavedContext(SyncContext given) : context(given) {}
  SyncContext context;
};

struct SyncBatchNorm : torch::autograd::Function<SyncBatchNorm> {
  static Tensor forward(AutogradContext* saved, const Tensor& input, const Tensor& weight,
                        const Tensor& bias, const BatchNormState* state, SyncContext context) {
    const Tensor x = dense(input);
    const std::int64_t channels = x.size(1);
    const Moments own = local_moments(x);
    const Tensor row =
        at::cat({own.mean, own.invstd, at::full({1}, x.numel() / channels, own.mean.options())});
    const Tensor rows = at::empty({context.group->size(), row.numel()}, row.options());
    context.timeline->record(Activity::sync_bn, [&] { context.group->all_gather(rows, row); });

    // PyTorch drops ranks with empty batches. There are none here, but each selection makes the
    // host wait for the GPU, and that is most of what SyncBatchNorm costs on a fast link.
    const auto columns = rows.split(channels, 1);
    const Tensor has_values = context.host_waits ? columns[2].squeeze(-1) >= 1 : Tensor();
    const auto select = [&](const Tensor& column) {
      return context.host_waits ? column.index({has_values}) : column.contiguous();
    };
    const Tensor counts = select(columns[2]);
    const Moments ranks{select(columns[0]), select(columns[1])};

    const Moments all = joint_moments(x, ranks, counts, *state);
    saved->save_for_backward({x, weight, all.mean, all.invstd, counts.to(at::kInt)});
    saved->saved_data["context"] =
        c10::IValue::make_capsule(c10::make_intrusive<SavedContext>(context));
    return normalize(x, all, weight, bias);
  }

  static variable_list backward(AutogradContext* saved, const variable_list& gradients) {
    const SyncContext context =
        static_cast<SavedContext*>(saved->saved_data["context"].toCapsule().get())->context;
    const variable_list kept = saved->get_saved_variables();
    const Tensor& x = kept[0];
    const Tensor& weight = kept[1];
    const Moments all{kept[2], kept[3]};
    const Tensor dy = dense(gradients[0]);

    // The gradients of weight and bias stay local: DDP averages them with all the others.
    GradientSums sums = local_sums(dy, x, all, weight);
    Tensor dx;
    if (saved->needs_input_grad(0)) {
      const Tensor both = at::cat({sums.dy, sums.dy_xmu});
      context.timeline->record(Activity::sync_bn, [&] { context.group->all_reduce(both); });
      const auto halves = both.split(x.size(1));
      dx = input_gradient(dy, x, all, weight, {halves[0], halves[1]}, kept[4]);
    }
    return {dx, std::move(sums.weight), std::move(sums.bias), Tensor(), Tensor()};
  }
};

}  // namespace

Tensor sync_batch_norm(const Tensor& input, const BatchNormState& state, SyncContext context) {
  return SyncBatchNorm::apply(input, state.weight, state.bias, &state, context);
}

}  // namespace ddpbench
