// CIFAR-10 to 94% accuracy, by the fast recipe (github.com/99991/cifar10-fast-simple).

#include "workloads/workload.hpp"

#include <fmt/format.h>

#include "workloads/cifar10/constants.hpp"
#include "workloads/cifar10/feed.hpp"
#include "workloads/cifar10/net.hpp"
#include "workloads/cifar10/recipe.hpp"

namespace ddpbench {
namespace {

constexpr std::int64_t kWhiteningImages = 10'000;

class CifarData final : public OwnData {
 public:
  explicit CifarData(const std::string& data)
      : set_(data == "generated" ? cifar_noise(kCifarTrainingImages, kCifarTestImages)
                                 : read_cifar(data)) {}

  std::int64_t training_samples() const override { return set_.train.size(); }
  std::int64_t validation_samples() const override { return set_.test.size(); }
  bool has_true_labels() const override { return !set_.is_noise; }

  std::unique_ptr<Feed> make_feed(const Config& config, int rank,
                                  c10::Device device) const override {
    return std::make_unique<CifarFeed>(set_.train, config, rank, device);
  }

  std::optional<ValidationSet> make_validation_set(const Config& /*config*/,
                                                   c10::Device device) const override {
    Batch all = cifar_tensors(set_.test, device);
    all.images = CifarNormaliser(device)(all.images);
    return ValidationSet{set_.test.size(), [all](auto& numbers) {
                           const auto part = [&](const at::Tensor& whole) {
                             return whole.narrow(0, numbers.front(), std::ssize(numbers));
                           };
                           return Batch{part(all.images), part(all.labels)};
                         }};
  }

  at::Tensor calibration_samples(c10::Device device) const override {
    return CifarNormaliser(device)(
        cifar_pixels(set_.train).slice(0, 0, kWhiteningImages).to(device));
  }

  std::vector<std::string> warnings() const override {
    if (set_.is_noise) {
      return {
          "The images are noise of CIFAR-10's size, so there is no accuracy. For that, give --data "
          "the folder with data_batch_1.bin."};
    }
    if (set_.train.size() == kCifarTrainingImages && set_.test.size() == kCifarTestImages) {
      return {};
    }
    return {
        fmt::format("The data is not all of CIFAR-10: it has {} training and {} test "
                    "images, so neither times nor accuracy compare with published ones.",
                    set_.train.size(), set_.test.size())};
  }

 private:
  CifarSet set_;
};

Conflict cifar_conflict(const Config& config, const Settings& asked) {
  auto key =
      first_changed(asked, {"momentum", "weight_decay", "optimizer", "lr_schedule",
                            "lr_warmup_epochs", "sync_bn", "class_map", "decoder", "workers"});
  if (config.optimizer.lr != config.spec().default_lr) key = "lr";
  if (key) return *key + " does not apply to cifar10, whose recipe is fixed";
  if (!config.batch_size || *config.batch_size % kGhostGroups != 0) {
    return fmt::format("cifar10 needs a batch_size that divides into BatchNorm's {} groups",
                       kGhostGroups);
  }
  return std::nullopt;
}

}  // namespace

Workload cifar10_workload() {
  return {
      .spec = {.name = "cifar10",
               .default_batch = kCifarBatch,
               // Its BatchNorm would convert channels-last back in every layer.
               .traits = {.own_data = true, .own_optimizer = true, .suits_channels_last = false},
               .image_size = int{kCifarSide},
               .default_epochs = kCifarEpochs,
               .target_percent = kCifarTargetPercent,
               .half_weights = true,
               .fixed_recipe = true,
               .unused_keys = {"lr", "momentum", "weight_decay", "optimizer", "lr_schedule",
                               "lr_warmup_epochs", "decoder", "workers"},
               .conflict = cifar_conflict},
      .make_model = [](const Config&, std::int64_t) { return make_cifar_net(); },
      .classes = kCifarClasses,
      .make_optimizer =
          [](std::shared_ptr<Model> model, const Config& config) {
            return std::make_unique<CifarRecipe>(std::move(model), config);
          },
      .read_data = [](const std::string& data) { return std::make_shared<CifarData>(data); }};
}

}  // namespace ddpbench
