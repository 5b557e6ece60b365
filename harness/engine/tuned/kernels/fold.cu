// The small steps of a folded convolution and BatchNorm. A block takes one row of a matrix.

#include "engine/tuned/kernels/channel.cuh"
#include "engine/tuned/kernels/vec8.cuh"

namespace ddpbench {
namespace {

constexpr int kFoldThreads = 64;
/// For the one kernel whose rows are long and few.
constexpr int kFeedbackThreads = 512;

/// The sum of `term(i)` for i below `count`, in every thread.
template <int Threads = kFoldThreads, class Term>
__device__ double row_sum(int count, Term term) {
  __shared__ double table[Threads];
  __shared__ double sixteenths[16];
  double sum = 0;
#pragma unroll 4
  for (int i = thread(); i < count; i += Threads) sum += term(i);
  table[thread()] = sum;
  __syncthreads();
  if (thread() < 16) {
#pragma unroll
    for (int i = 16; i < Threads; i += 16) sum += table[thread() + i];
    sixteenths[thread()] = sum;
  }
  __syncthreads();
  sum = 0;
  for (const double sixteenth : sixteenths) sum += sixteenth;
  return sum;
}

struct FoldRow {
  __device__ explicit FoldRow(const FoldView& view)
      : fold(view),
        output(static_cast<int>(blockIdx.x)),
        first(output * view.inputs),
        share(1 / view.rows) {}

  __device__ double weight(int i) const { return fold.weight[first + i]; }
  __device__ double input_mean(int i) const { return fold.input_sums[i] * share; }
  __device__ ChannelNorm norm() const { return channel_norm(fold.norm, output, fold.outputs); }

  const FoldView& fold;
  int output;
  int first;
  double share;
};

/// Returns what was stored.
template <HalfType Type>
__device__ float store_rounded(void* matrix, int at, float value) {
  const std::uint32_t bits = round_pair<Type>(value, 0);
  static_cast<std::uint16_t*>(matrix)[at] = static_cast<std::uint16_t>(bits);
  return widen_pair<Type>(bits).x;
}

__global__ void fold_moments(const FoldView fold) {
  follow_earlier_kernels();
  const FoldRow row(fold);
  const double mean =
      row_sum(fold.inputs, [&](int i) { return row.weight(i) * row.input_mean(i); });
  const double whole_mean =
      mean + row_sum(fold.inputs, [&](int i) { return row.weight(i) * fold.pivot[i]; });
  const double squares = row_sum(fold.inputs, [&](int i) {
    // The exact sum of squares tells how much of its column the tensor cores have cut off.
    const float diagonal = fold.gram[i * fold.inputs + i];
    const double restored = diagonal > 0 ? fold.input_sums[fold.inputs + i] / diagonal : 1;
    const double centred = restored * fold.scatter[row.first + i] - mean * fold.input_sums[i];
    fold.scatter[row.first + i] = static_cast<float>(centred);
    return centred * row.weight(i);
  });
  if (threadIdx.x != 0) return;
  fold.local_mean[row.output] = whole_mean;
  fold.norm.moments[row.output] = whole_mean * fold.rows;
  fold.norm.moments[fold.outputs + row.output] = squares + whole_mean * whole_mean * fold.rows;
}

/// The bias makes up for what rounding the weights does to the mean.
template <HalfType Type>
__global__ void fold_weights(const FoldView fold) {
  follow_earlier_kernels();
  const FoldRow row(fold);
  const ChannelNorm norm = row.norm();
  const double rounded_mean = row_sum(fold.inputs, [&](int i) {
    const float scaled = norm.scale * fold.weight[row.first + i];
    store_rounded<Type>(fold.scaled_transposed, i * fold.outputs + row.output, scaled);
    return store_rounded<Type>(fold.scaled, row.first + i, scaled) * row.input_mean(i);
  });
  if (threadIdx.x != 0) return;
  const double wanted_mean =
      fold.norm.bias[row.output] + norm.scale * (fold.local_mean[row.output] - norm.mean);
  fold.bias[row.output] = static_cast<float>(wanted_mean - rounded_mean);
  update_running(fold.norm, row.output, norm);
}

__global__ void fold_gradient_sums(const FoldView fold, const FoldGradientView gradient) {
  follow_earlier_kernels();
  const FoldRow row(fold);
  const double sum = gradient.dy_sums[row.output];
  const double product = row_sum(fold.inputs, [&](int i) {
    return (gradient.weight_gradient[row.first + i] - sum * row.input_mean(i)) * row.weight(i);
  });
  if (threadIdx.x != 0) return;
  fold.norm.gradient_sums[row.output] = sum;
  fold.norm.gradient_sums[fold.outputs + row.output] =
      product + sum * (fold.local_mean[row.output] - row.norm().mean);
}

__global__ void fold_weight_gradient(const FoldView fold, const FoldGradientView gradient) {
  follow_earlier_kernels();
  const FoldRow row(fold);
  const ChannelNorm norm = row.norm();
  const bool stores = threadIdx.x == 0;
  const ChannelGradient own = channel_gradient(fold.norm, row.output, fold.outputs, norm, stores);
  const double constant = own.slope * (fold.local_mean[row.output] - norm.mean) + own.offset;
  const double total = norm.scale * gradient.dy_sums[row.output] + constant * fold.rows;
  for (int i = thread(); i < fold.inputs; i += kFoldThreads) {
    const int at = row.first + i;
    gradient.weight_gradient[at] = static_cast<float>(
        double{norm.scale} * gradient.weight_gradient[at] + own.slope * fold.scatter[at] +
        constant * fold.input_sums[i] + total * fold.pivot[i]);
    gradient.weighted[at] = own.slope * fold.weight[at];
  }
  if (stores) gradient.mean_gradient[row.output] = static_cast<float>(total * row.share);
}

/// Here a block takes an input. Its bias gives the gradient the right mean, after the rounding.
template <HalfType Type>
__global__ void fold_feedback(const FoldView fold, const FoldGradientView gradient) {
  follow_earlier_kernels();
  const int input = static_cast<int>(blockIdx.x);
  const double share = 1 / fold.rows;
  const double from_inputs = row_sum<kFeedbackThreads>(fold.inputs, [&](int i) {
    const int at = input * fold.inputs + i;
    return fold.input_sums[i] * store_rounded<Type>(gradient.rounded_feedback, at,
                                                    kFeedbackScale * gradient.feedback[at]);
  });
  const auto* scaled = static_cast<const std::uint16_t*>(fold.scaled_transposed);
  const double missing = row_sum<kFeedbackThreads>(fold.outputs, [&](int k) {
    return double{gradient.mean_gradient[k]} * fold.weight[k * fold.inputs + input] -
           gradient.dy_sums[k] * share * widen_pair<Type>(scaled[input * fold.outputs + k]).x;
  });
  if (threadIdx.x != 0) return;
  gradient.input_bias[input] = static_cast<float>(missing - from_inputs * share / kFeedbackScale);
}

}  // namespace

void launch_fold_moments(const FoldView& fold) {
  launch(fold_moments, dim3(fold.outputs), kFoldThreads, 0, fold);
}

void launch_fold_weights(const FoldView& fold) {
  with_type(fold.type, [&](auto type) {
    launch(fold_weights<decltype(type)::value>, dim3(fold.outputs), kFoldThreads, 0, fold);
  });
}

void launch_fold_gradient_sums(const FoldView& fold, const FoldGradientView& gradient) {
  launch(fold_gradient_sums, dim3(fold.outputs), kFoldThreads, 0, fold, gradient);
}

void launch_fold_weight_gradient(const FoldView& fold, const FoldGradientView& gradient) {
  launch(fold_weight_gradient, dim3(fold.outputs), kFoldThreads, 0, fold, gradient);
}

void launch_fold_feedback(const FoldView& fold, const FoldGradientView& gradient) {
  with_type(fold.type, [&](auto type) {
    launch(fold_feedback<decltype(type)::value>, dim3(fold.inputs), kFeedbackThreads, 0, fold,
           gradient);
  });
}

}  // namespace ddpbench
