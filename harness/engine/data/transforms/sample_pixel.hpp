#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>

#ifdef __CUDACC__
#define DDPBENCH_PIXEL_CODE __host__ __device__ inline
#else
#define DDPBENCH_PIXEL_CODE inline
#endif

// The arithmetic of a training sample's pixels, for the host and the GPU alike.
namespace ddpbench {

/// ImageNet's mean and standard deviation by channel, on a scale of 0 to 1.
DDPBENCH_PIXEL_CODE constexpr float channel_mean(int channel) {
  return channel == 0 ? 0.485F : channel == 1 ? 0.456F : 0.406F;
}
DDPBENCH_PIXEL_CODE constexpr float channel_deviation(int channel) {
  return channel == 0 ? 0.229F : channel == 1 ? 0.224F : 0.225F;
}

/// The inputs [begin, end) that one output of an antialiased bilinear resize averages along an
/// axis.
struct TentTaps {
  int begin, end;
  float centre, slope;

  /// `scale` is inputs over outputs.
  DDPBENCH_PIXEL_CODE TentTaps(int output, int inputs, float scale) {
    const float radius = fmaxf(scale, 1);
    centre = (static_cast<float>(output) + 0.5F) * scale - 0.5F;
    slope = 1 / radius;
    begin = static_cast<int>(fmaxf(floorf(centre - radius) + 1, 0));
    end = static_cast<int>(fminf(ceilf(centre + radius), static_cast<float>(inputs)));
  }

  /// Not normalised: the caller divides by the sum of the weights.
  DDPBENCH_PIXEL_CODE float weight(int input) const {
    return 1 - fabsf(static_cast<float>(input) - centre) * slope;
  }
};

/// A crop of interleaved 8-bit RGB, and what to make of it.
struct SampleJob {
  const std::uint8_t* pixels;  ///< The crop's top left corner.
  int pitch, width, height;
  float scale_x, scale_y;
  int row;  ///< In the batch.
  bool flip;
};

inline SampleJob sample_job(const std::uint8_t* pixels, int pitch, int width, int height, int size,
                            int row, bool flip) {
  const auto scale = [&](int side) { return static_cast<float>(side) / static_cast<float>(size); };
  return {pixels, pitch, width, height, scale(width), scale(height), row, flip};
}

struct SamplePixel {
  float red, green, blue;
};

/// Rounds to 8 bits first, as a resize on the host does.
template <int kChannel>
DDPBENCH_PIXEL_CODE float normalised_level(float level) {
  constexpr float kGain = 1 / (255 * channel_deviation(kChannel));
  constexpr float kOffset = channel_mean(kChannel) / channel_deviation(kChannel);
  return rintf(level) * kGain - kOffset;
}

/// One pixel of the resized, flipped and normalised sample.
DDPBENCH_PIXEL_CODE SamplePixel sample_pixel(const SampleJob& job, int size, int x, int y) {
  const TentTaps across(job.flip ? size - 1 - x : x, job.width, job.scale_x);
  const TentTaps down(y, job.height, job.scale_y);
  SamplePixel sum{0, 0, 0};
  float total = 0;
  for (int row = down.begin; row < down.end; ++row) {
    const float row_weight = down.weight(row);
    const std::uint8_t* in = job.pixels + static_cast<std::ptrdiff_t>(row) * job.pitch +
                             static_cast<std::ptrdiff_t>(across.begin) * 3;
    for (int column = across.begin; column < across.end; ++column, in += 3) {
      const float weight = row_weight * across.weight(column);
      sum.red += weight * static_cast<float>(in[0]);
      sum.green += weight * static_cast<float>(in[1]);
      sum.blue += weight * static_cast<float>(in[2]);
      total += weight;
    }
  }
  const float share = 1 / total;
  return {normalised_level<0>(sum.red * share), normalised_level<1>(sum.green * share),
          normalised_level<2>(sum.blue * share)};
}

}  // namespace ddpbench
