#include "analysis/predict/model_shape.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <string>

#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

// PyTorch's defaults.
constexpr double kFirstBucketMib = 1;
constexpr double kBucketMib = 25;
constexpr double kLargestSetting = 1e6;

struct Parameter {
  std::int64_t values = 0;
  double work = 0;  ///< That backward does between the parameter after it and this one.
  bool starts_norm = false;
};

/// In the order of forward.
using Parameters = std::vector<Parameter>;

std::optional<double> number_in(const Settings& config, const std::string& key) {
  const auto found = config.find(key);
  const auto value = found == config.end() ? std::nullopt : parse_number(to_text(found->second));
  return value > 0 && value <= kLargestSetting ? value : std::nullopt;
}

double required(const Settings& config, const std::string& key) {
  if (const auto value = number_in(config, key)) return *value;
  throw InputError("the configuration has no usable " + key);
}

std::string text_in(const Settings& config, const std::string& key) {
  const auto found = config.find(key);
  return found == config.end() ? "" : to_text(found->second);
}

void add_norm(Parameters& all, std::int64_t channels, double work) {
  all.push_back({channels});
  all.push_back({channels, work, true});
}

Parameters timed_parameters(const Settings& config) {
  constexpr std::int64_t kChannels = 3;
  const auto layers = static_cast<std::int64_t>(required(config, "timed_layers"));
  const auto values =
      static_cast<std::int64_t>(required(config, "timed_gradient_mib") * kMiB / sizeof(float));
  Parameters all;
  for (std::int64_t i = 0; i < layers; ++i) {
    all.push_back({std::max<std::int64_t>(1, values / layers)});
    add_norm(all, kChannels, 1);
  }
  return all;
}

struct Activation {
  std::int64_t channels;
  std::int64_t side;
};

Activation add_convolution(Parameters& all, Activation in, std::int64_t channels,
                           std::int64_t kernel, std::int64_t stride) {
  const Activation out{channels, (in.side + stride - 1) / stride};
  const std::int64_t values = in.channels * channels * kernel * kernel;
  all.push_back({values, static_cast<double>(values) * static_cast<double>(out.side * out.side)});
  add_norm(all, channels, 0);
  return out;
}

Activation add_block(Parameters& all, Activation in, bool bottleneck, std::int64_t width,
                     std::int64_t stride) {
  Activation x = bottleneck ? add_convolution(all, in, width, 1, 1) : in;
  x = add_convolution(all, x, width, 3, stride);
  x = bottleneck ? add_convolution(all, x, 4 * width, 1, 1) : add_convolution(all, x, width, 3, 1);
  if (stride != 1 || in.channels != x.channels) add_convolution(all, in, x.channels, 1, stride);
  return x;
}

Parameters resnet_parameters(const Settings& config, std::int64_t classes) {
  static const std::map<std::string, std::pair<bool, std::array<int, 4>>> depths = {
      {"resnet18", {false, {2, 2, 2, 2}}},  {"resnet34", {false, {3, 4, 6, 3}}},
      {"resnet50", {true, {3, 4, 6, 3}}},   {"resnet101", {true, {3, 4, 23, 3}}},
      {"resnet152", {true, {3, 8, 36, 3}}},
  };
  const auto depth = depths.find(text_in(config, "workload"));
  if (depth == depths.end()) {
    throw InputError("unknown workload " + in_quotes(text_in(config, "workload")));
  }
  const auto& [bottleneck, blocks] = depth->second;
  Parameters all;
  Activation x{3, static_cast<std::int64_t>(required(config, "image_size"))};
  x = add_convolution(all, x, 64, 7, 2);
  x.side = (x.side + 1) / 2;
  for (std::size_t stage = 0; stage < blocks.size(); ++stage) {
    for (int i = 0; i < blocks[stage]; ++i) {
      x = add_block(all, x, bottleneck, 64 << stage, stage > 0 && i == 0 ? 2 : 1);
    }
  }
  all.push_back({classes * x.channels});
  all.push_back({classes, static_cast<double>(classes * x.channels)});
  return all;
}

}  // namespace

ModelShape model_shape(const Settings& config, std::int64_t classes) {
  const Parameters all = text_in(config, "workload") == "timed"
                             ? timed_parameters(config)
                             : resnet_parameters(config, classes);
  const std::int64_t width = text_in(config, "precision") == "fp64" ? 8 : 4;
  const std::int64_t wire_width = text_in(config, "grad_compression").ends_with("16") ? 2 : width;
  double total = 0;
  for (const Parameter& parameter : all) total += parameter.work;

  ModelShape shape;
  double done = 0;
  std::int64_t values = 0;
  for (auto parameter = all.rbegin(); parameter != all.rend(); ++parameter) {
    done += parameter->work;
    if (parameter->starts_norm) {
      shape.norms.push_back({2 * parameter->values * width, done / total});
      // A running mean and variance, and a 64-bit count of batches.
      shape.buffer_bytes += shape.norms.back().bytes + 8;
    }
    values += parameter->values;
    const double cap_mib = number_in(config, "bucket_mib")
                               .value_or(shape.buckets.empty() ? kFirstBucketMib : kBucketMib);
    if (values * width < static_cast<std::int64_t>(cap_mib * kMiB) && parameter + 1 != all.rend()) {
      continue;
    }
    shape.buckets.push_back({values * wire_width, done / total});
    values = 0;
  }
  return shape;
}

}  // namespace ddpbench
