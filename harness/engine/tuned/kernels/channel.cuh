#pragma once

#include "engine/tuned/kernels/intrinsics/common.cuh"

// BatchNorm's arithmetic for one channel. Every kernel derives it from the sums, which saves the
// launch of a kernel that would do it once.
namespace ddpbench {

/// norm(x) = scale x + shift
struct ChannelNorm {
  double mean = 0;
  float variance = 0;
  float inverse_deviation = 0;
  float scale = 0;
  float shift = 0;
};

__device__ inline ChannelNorm channel_norm(const NormView& norm, int channel, int channels) {
  const double share = 1 / norm.count;
  ChannelNorm out;
  out.mean = norm.moments[channel] * share;
  const double variance = norm.moments[channels + channel] * share - out.mean * out.mean;
  out.variance = variance < 0 ? 0 : static_cast<float>(variance);
  out.inverse_deviation = 1 / sqrtf(out.variance + norm.epsilon);
  out.scale = norm.weight[channel] * out.inverse_deviation;
  out.shift = static_cast<float>(norm.bias[channel] - out.mean * out.scale);
  return out;
}

__device__ inline void update_running(const NormView& norm, int channel, const ChannelNorm& now) {
  const auto unbiased = static_cast<float>(now.variance * norm.count / (norm.count - 1));
  float& mean = norm.running_mean[channel];
  float& variance = norm.running_var[channel];
  mean += norm.momentum * (static_cast<float>(now.mean) - mean);
  variance += norm.momentum * (unbiased - variance);
}

/// dx = scale dy + slope (x - mean) + offset
struct ChannelGradient {
  float slope = 0;
  float offset = 0;

  /// For dx = scale dy + slope x + constant.
  __device__ float constant(const ChannelNorm& forward) const {
    return static_cast<float>(offset - slope * forward.mean);
  }
};

__device__ inline ChannelGradient channel_gradient(const NormView& norm, int channel, int channels,
                                                   const ChannelNorm& forward, bool store) {
  const double sum = norm.gradient_sums[channel];
  const double product = norm.gradient_sums[channels + channel] * forward.inverse_deviation;
  if (store) {
    norm.weight_gradient[channel] = static_cast<float>(product / norm.ranks);
    norm.bias_gradient[channel] = static_cast<float>(sum / norm.ranks);
  }
  const double factor = -forward.scale / norm.count;
  return {static_cast<float>(factor * product * forward.inverse_deviation),
          static_cast<float>(factor * sum)};
}

}  // namespace ddpbench
