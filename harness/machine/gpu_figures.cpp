#include "machine/gpu_figures.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "support/text.hpp"

namespace ddpbench {
namespace {

/// Images per second on 1 and on 8 GPUs.
using Rates = std::optional<std::array<double, 2>>;

struct Model {
  std::array<std::string_view, 3> names;  ///< In lower case, without the brand, spaces for dashes.
  Figure fp32, tf32, fp16, bf16;
  double memory_gb_per_s;
  Rates lambda_fp16, lambda_fp32, nvidia_fp16;
  std::string_view lambda_unconfirmed = "the layout is taken to be NCHW";
};

constexpr Rates rates(double one, double eight) { return std::array{one, eight}; }

constexpr std::string_view kPublishedWorkload = "resnet50";
constexpr std::string_view kPublishedImageSize = "224";
constexpr std::string_view kLambda =
    "lambdal/deeplearning-benchmark, pytorch-train-throughput-{fp16,fp32}.csv";
constexpr std::string_view kNvidia = "NVIDIA/DeepLearningExamples, resnet50v1.5/README.md";
constexpr std::string_view kAnyV100 = "the V100 model is unconfirmed, the layout taken to be NCHW";

// Peaks are the dense figures of NVIDIA's datasheets. Lambda's rates are from commit ebe6157 for
// the V100 and A40, and 0551cb7 for the others.
constexpr std::array<Model, 10> kModels = {{
    {{"v100 sxm2 16gb", "v100 sxm2 32gb"},
     15.7,
     {},
     125,
     {},
     900,
     rates(828, 6569),
     rates(368, 2862),
     rates(1200, 8322),
     kAnyV100},
    {{"v100 pcie 16gb", "v100 pcie 32gb"},
     14,
     {},
     112,
     {},
     900,
     rates(828, 6569),
     rates(368, 2862),
     {},
     kAnyV100},
    {{"a40"}, 37.4, 74.8, 149.7, 149.7, 696, rates(653, 5157), rates(390, 3086), {}, ""},
    {{"a100 sxm4 80gb"},
     19.5,
     156,
     312,
     312,
     2039,
     rates(1582, 11439),
     rates(1066, 7397),
     rates(2470, 16621)},
    {{"a100 sxm4 40gb"}, 19.5, 156, 312, 312, 1555},
    {{"a100 pcie 40gb"}, 19.5, 156, 312, 312, 1555},
    {{"a100 pcie 80gb", "a100 80gb pcie"}, 19.5, 156, 312, 312, 1935},
    {{"h100 80gb hbm3", "h100 sxm5 80gb"},
     67,
     494.5,
     989,
     989,
     3350,
     rates(2791, 22088),
     rates(1898, 14985)},
    {{"h100 pcie"}, 51, 378, 756, 756, 2000},
    {{"h200"}, 67, 494.5, 989, 989, 4800},
}};

const Model* find_model(std::string_view gpu) {
  std::string name = lower(trim(gpu));
  std::replace(name.begin(), name.end(), '-', ' ');
  for (const std::string_view brand : {"nvidia ", "tesla "}) {
    if (name.starts_with(brand)) name.erase(0, brand.size());
  }
  if (name.empty()) return nullptr;
  for (const Model& model : kModels) {
    if (std::find(model.names.begin(), model.names.end(), name) != model.names.end()) return &model;
  }
  return nullptr;
}

}  // namespace

Figure peak_tflops(std::string_view gpu, std::string_view precision) {
  const Model* model = find_model(gpu);
  if (model == nullptr) return std::nullopt;
  if (precision == "fp32") return model->fp32;
  if (precision == "tf32") return model->tf32;
  if (precision == "fp16") return model->fp16;
  if (precision == "bf16") return model->bf16;
  return std::nullopt;
}

Figure peak_memory_gb_per_s(std::string_view gpu) {
  const Model* model = find_model(gpu);
  return model == nullptr ? std::nullopt : Figure(model->memory_gb_per_s);
}

bool has_published_rates(std::string_view workload, std::string_view image_size) {
  return workload == kPublishedWorkload && image_size == kPublishedImageSize;
}

std::optional<PublishedRate> published_rate(std::string_view gpu, int gpus,
                                            std::string_view precision, bool channels_last) {
  const Model* model = find_model(gpu);
  if (model == nullptr || (gpus != 1 && gpus != 8)) return std::nullopt;
  Rates found;
  if (precision == "fp16") found = channels_last ? model->nvidia_fp16 : model->lambda_fp16;
  if (precision == "fp32" && !channels_last) found = model->lambda_fp32;
  if (!found) return std::nullopt;
  const double rate = (*found)[gpus == 1 ? 0 : 1];
  if (channels_last) return PublishedRate{rate, kNvidia, false, 256, ""};
  return PublishedRate{rate, kLambda, true, std::nullopt, model->lambda_unconfirmed};
}

}  // namespace ddpbench
