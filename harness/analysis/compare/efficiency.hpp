#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/compare/cases.hpp"
#include "machine/gpu_figures.hpp"

namespace ddpbench {

inline constexpr double kImageNetImages = 1281167;

struct PublishedComparison {
  PublishedRate rate;
  std::vector<std::string> differences;  ///< How the published run differs from this one.
};

/// What a rate means for the hardware. All null where the rate is not that of real training on
/// GPUs of its own: under the caveats cpu, shared_gpu, timed_workload and injected.
struct Efficiency {
  Figure peak_tflops;        ///< Of one GPU, in the effective precision.
  Figure share_of_peak;      ///< 0 to 1.
  Figure samples_per_joule;  ///< Counts the GPUs' energy alone.
  std::optional<PublishedComparison> published;
};

Efficiency efficiency_of(const Case& measured);

/// The price of 1,281,167 images at this rate. Null for other samples, and under shared_gpu,
/// timed_workload and injected.
Figure cost_per_epoch(const Case& measured, const Figure& price_per_hour);

/// How much a training run reads.
struct TrainingSize {
  double samples = 90 * kImageNetImages;
  double tokens = 1e10;
};

struct TrainingCost {
  bool in_tokens = false;
  double count = 0;  ///< Of samples or tokens.
  double hours = 0;
  Figure cost;
  Figure gpu_kwh;
};

/// Null unless the rate is that of real training.
std::optional<TrainingCost> training_cost(const Case& measured, const TrainingSize& size,
                                          bool in_tokens, const Figure& price_per_hour);

}  // namespace ddpbench
