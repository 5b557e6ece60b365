// The workloads as version 0.1.0 ran them. This table describes stored results, so it never
// changes: a new or changed workload stores its own traits and shape.

#include "results/io/workload_migration.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <string>

#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

struct ReleasedWorkload {
  WorkloadTraits traits;
  std::array<int, 4> blocks{};  ///< Of a ResNet, per stage.
  bool bottleneck = false;
};

std::string stored_text(const Result& result, const std::string& key) {
  const auto found = result.config.find(key);
  return found == result.config.end() ? "" : to_text(found->second);
}

ReleasedWorkload released_workload(const Result& result) {
  static const std::map<std::string, ReleasedWorkload> table = {
      {"resnet18", {.blocks = {2, 2, 2, 2}}},
      {"resnet34", {.blocks = {3, 4, 6, 3}}},
      {"resnet50", {.blocks = {3, 4, 6, 3}, .bottleneck = true}},
      {"resnet101", {.blocks = {3, 4, 23, 3}, .bottleneck = true}},
      {"resnet152", {.blocks = {3, 8, 36, 3}, .bottleneck = true}},
      {"cifar10", {{.own_data = true, .own_optimizer = true, .suits_channels_last = false}}},
      {"timed", {{.sleeps = true}}},
  };
  const auto found = table.find(stored_text(result, "workload"));
  return found == table.end() ? ReleasedWorkload{} : found->second;
}

/// Lists the tensors of a released workload from the settings of its result.
class ReleasedShape {
 public:
  explicit ReleasedShape(const Result& result)
      : result_(result), value_bytes_(stored_text(result, "precision") == "fp64" ? 8 : 4) {}

  ModelShape of_timed() {
    const auto layers = static_cast<std::int64_t>(std::max(1.0, number("timed_layers")));
    const auto values = static_cast<std::int64_t>(number("timed_gradient_mib") * kMiB / 4);
    for (std::int64_t i = 0; i < layers; ++i) {
      add(std::max<std::int64_t>(1, values / layers));
      add_norm(3, 1);
    }
    return shape_;
  }

  ModelShape of_resnet(const ReleasedWorkload& net) {
    Maps x = add_convolution({3, static_cast<std::int64_t>(number("image_size"))}, 64, 7, 2);
    x.side = (x.side + 1) / 2;
    for (std::size_t stage = 0; stage < net.blocks.size(); ++stage) {
      for (int i = 0; i < net.blocks[stage]; ++i) {
        x = add_block(x, net.bottleneck, 64 << stage, stage > 0 && i == 0 ? 2 : 1);
      }
    }
    const std::int64_t classes =
        std::clamp<std::int64_t>(result_.loader ? result_.loader->classes : 0, 1000, INT32_MAX);
    add(classes * x.channels);
    add(classes, static_cast<double>(classes * x.channels));
    return shape_;
  }

 private:
  struct Maps {
    std::int64_t channels;
    std::int64_t side;
  };

  double number(const std::string& key) const {
    const auto value = parse_number(stored_text(result_, key));
    if (value > 0 && value <= 1e6) return *value;
    throw InputError("the configuration has no usable " + key);
  }

  void add(std::int64_t values, double work = 0, bool norm = false) {
    shape_.tensors.push_back({values, value_bytes_, work, norm});
  }

  void add_norm(std::int64_t channels, double work) {
    add(channels);
    add(channels, work, true);
    // A running mean and variance, and a 64-bit count of batches.
    shape_.buffer_bytes += 2 * channels * value_bytes_ + 8;
  }

  Maps add_convolution(Maps in, std::int64_t channels, std::int64_t kernel, std::int64_t stride) {
    const Maps out{channels, (in.side + stride - 1) / stride};
    const std::int64_t values = in.channels * channels * kernel * kernel;
    add(values, static_cast<double>(values) * static_cast<double>(out.side * out.side));
    add_norm(channels, 0);
    return out;
  }

  Maps add_block(Maps in, bool bottleneck, std::int64_t width, std::int64_t stride) {
    Maps x = add_convolution(bottleneck ? add_convolution(in, width, 1, 1) : in, width, 3, stride);
    x = bottleneck ? add_convolution(x, 4 * width, 1, 1) : add_convolution(x, width, 3, 1);
    if (stride != 1 || in.channels != x.channels) add_convolution(in, x.channels, 1, stride);
    return x;
  }

  const Result& result_;
  int value_bytes_;
  ModelShape shape_;
};

ModelShape checked_shape(const ModelShape& shape) {
  constexpr double kLargestModelBytes = 1e15;
  auto bytes = static_cast<double>(shape.buffer_bytes);
  double work = 0;
  bool sound = true;
  for (const TensorShape& tensor : shape.tensors) {
    sound = sound && tensor.values > 0 && tensor.value_bytes > 0 && tensor.work >= 0;
    bytes += static_cast<double>(tensor.values) * tensor.value_bytes;
    work += tensor.work;
  }
  if (sound && bytes < kLargestModelBytes && work > 0 && work < 1e300) return shape;
  throw InputError("field 'workload.shape' is damaged: it describes no possible model");
}

}  // namespace

WorkloadTraits traits_of(const Result& result) {
  return result.workload ? result.workload->traits : released_workload(result).traits;
}

bool has_fused_layers(const Result& result) {
  if (result.workload && result.workload->fused_layers) return *result.workload->fused_layers;
  return released_workload(result).blocks[0] > 0;
}

ModelShape shape_of(const Result& result) {
  if (result.workload && result.workload->shape) return checked_shape(*result.workload->shape);
  const ReleasedWorkload released = released_workload(result);
  if (released.traits.sleeps) return ReleasedShape(result).of_timed();
  if (released.blocks[0] > 0) return ReleasedShape(result).of_resnet(released);
  throw InputError("the result does not hold the shape of its workload " +
                   in_quotes(stored_text(result, "workload")) +
                   ": measure it again with this version of `ddpbench run`");
}

}  // namespace ddpbench
