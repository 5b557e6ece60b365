#pragma once

#include <optional>
#include <string_view>

#include "results/schema/parts.hpp"

// Figures that others published. `gpu` is a name as the driver gives it; a model that is not listed
// here has no figures, however close its name is to one that is.
namespace ddpbench {

/// Dense TFLOP/s of one GPU in an effective precision: fp16, bf16, tf32 or fp32.
Figure peak_tflops(std::string_view gpu, std::string_view precision);

/// The memory bandwidth of one GPU.
Figure peak_memory_gb_per_s(std::string_view gpu);

/// A published rate of ResNet-50 training on 224 x 224 images.
struct PublishedRate {
  double images_per_s = 0;
  std::string_view source;
  bool synthetic_data = false;
  std::optional<int> batch_size;  ///< Per GPU; null where the batch filled the memory.
  std::string_view unconfirmed;   ///< What the source leaves open, if anything.
};

/// Whether the published rates are for this model and input.
bool has_published_rates(std::string_view workload, std::string_view image_size);

/// `precision` is the config's: fp16, or fp32 for PyTorch's default.
std::optional<PublishedRate> published_rate(std::string_view gpu, int gpus,
                                            std::string_view precision, bool channels_last);

}  // namespace ddpbench
