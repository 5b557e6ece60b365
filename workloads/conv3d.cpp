// A plain 3D network: three stages of two 3x3x3 convolutions, each with BatchNorm and ReLU. Every
// convolution's channels divide by 8, as tensor cores want.

#include <array>

#include "engine/layers/batch_norm.hpp"
#include "workloads/workload.hpp"

namespace ddpbench {
namespace {

using at::Tensor;

constexpr std::int64_t kInputChannels = 8;
constexpr std::array<std::int64_t, 3> kWidths = {32, 64, 128};

/// A clip that pans along each image's diagonal: a cube of half the image's side. Channels beyond
/// the colours are zero.
Tensor pan(const Tensor& images, at::MemoryFormat layout) {
  const std::int64_t side = images.size(2) / 2;
  const at::IntArrayRef step = images.strides();
  Tensor volume =
      at::empty({images.size(0), kInputChannels, side, side, side}, images.options(), layout);
  volume.zero_().narrow(1, 0, 3).copy_(
      images.as_strided({images.size(0), 3, side, side, side},
                        {step[0], step[1], step[2] + step[3], step[2], step[3]}));
  return volume;
}

class VolumeNet : public Model {
 public:
  VolumeNet(const Config& config, std::int64_t classes) {
    const auto layout =
        config.channels_last ? at::MemoryFormat::ChannelsLast3d : at::MemoryFormat::Contiguous;
    add<Operation>("volume", [layout](const Tensor& images) { return pan(images, layout); });
    std::int64_t channels = kInputChannels;
    std::int64_t side = config.image_size / 2;
    int count = 0;
    for (const std::int64_t width : kWidths) {
      if (count > 0) {
        add<Operation>("pool" + std::to_string(count / 2),
                       [](const Tensor& x) { return at::max_pool3d(x, 2); });
        side /= 2;
      }
      for (int i = 0; i < 2; ++i) {
        const std::string number = std::to_string(++count);
        add<Dense>("conv" + number, at::IntArrayRef{width, channels, 3, 3, 3}, false);
        count_work(27 * width * channels * side * side * side);
        add<BatchNorm>("bn" + number, width);
        add<Operation>("relu" + number, [](const Tensor& x) { return x.relu_(); });
        channels = width;
      }
    }
    add<Operation>("avgpool", [](const Tensor& x) { return x.mean({2, 3, 4}); });
    add<Dense>("fc", at::IntArrayRef{classes, channels}, true);
    count_work(classes * channels);
  }

  Figure gflop_per_image() const override { return training_gflop(multiply_adds_); }

  Tensor forward(const Tensor& images) override {
    Tensor x = images;
    for (const auto& layer : layers_) x = (*layer)(x);
    return x;
  }

 private:
  template <class Type, class... Arguments>
  void add(const std::string& name, Arguments... arguments) {
    layers_.push_back(register_module(name, std::make_shared<Type>(arguments...)));
  }

  /// Of the layer that was added last.
  void count_work(std::int64_t multiply_adds) {
    layers_.back()->set_work(multiply_adds);
    multiply_adds_ += multiply_adds;
  }

  std::vector<std::shared_ptr<Layer>> layers_;
  std::int64_t multiply_adds_ = 0;
};

}  // namespace

Workload conv3d_workload() {
  return {.spec = {.name = "conv3d", .default_batch = 1},
          .make_model = [](const Config& config, std::int64_t classes) {
            return std::make_shared<VolumeNet>(config, classes);
          }};
}

}  // namespace ddpbench
