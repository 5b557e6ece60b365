#include "config/conflicts.hpp"

#include <fmt/core.h>

#include <initializer_list>

#include "config/cifar.hpp"
#include "config/options.hpp"

namespace ddpbench {
namespace {

using Conflict = std::optional<std::string>;

/// The first of these keys that is not at its default.
Conflict first_changed(const Settings& asked, std::initializer_list<const char*> keys) {
  static const Settings defaults = default_settings();
  for (const char* key : keys) {
    if (asked.at(key) != defaults.at(key)) return key;
  }
  return std::nullopt;
}

Conflict with_tuned_engine(const Config& config, const Settings& asked) {
  if (config.cifar()) return "cifar10 has its own optimizer, so it needs engine: stock";
  if (const auto key = first_changed(asked, {"epochs", "timers", "metrics_every"})) {
    return *key + " needs engine: stock, as the tuned engine replays one fixed graph";
  }
  if (!config.inject.layer.empty()) return "inject's layer needs engine: stock";
  return std::nullopt;
}

Conflict with_cifar(const Config& config, const Settings& asked) {
  if (const auto key = first_changed(
          asked, {"lr", "momentum", "weight_decay", "optimizer", "lr_schedule", "lr_warmup_epochs",
                  "sync_bn", "class_map", "decoder", "workers"})) {
    return *key + " does not apply to cifar10, whose recipe is fixed";
  }
  if (first_changed(asked, {"image_size"}) && asked.at("image_size") != Setting(kCifarSide)) {
    return fmt::format("cifar10's image_size is {}", kCifarSide);
  }
  if (!config.batch_size || *config.batch_size % kGhostGroups != 0) {
    return fmt::format("cifar10 needs a batch_size that divides into BatchNorm's {} groups",
                       kGhostGroups);
  }
  return std::nullopt;
}

Conflict with_torchscript(const Config& config, const Settings& asked) {
  if (first_changed(asked, {"sync_bn"})) {
    return "sync_bn does not apply to a TorchScript model, whose layers cannot be replaced";
  }
  if (!config.inject.layer.empty()) return "inject's layer does not apply to a TorchScript model";
  return std::nullopt;
}

Conflict with_epochs(const Config& config, const Settings& asked) {
  if (!config.epochs) {
    const auto key =
        first_changed(asked, {"lr_schedule", "lr_warmup_epochs", "average_bn", "target_accuracy"});
    return key ? Conflict(*key + " needs epochs") : std::nullopt;
  }
  if (config.steps) return "epochs and steps exclude each other: keep one";
  if (asked.at("data") == Setting("synthetic"))
    return "epochs need a data set, and data is synthetic";
  if (config.epochs->count == 0) {
    const auto key = first_changed(asked, {"profile", "timers", "metrics_every"});
    return key ? Conflict(*key + " needs training steps, and epochs: 0 only validates")
               : std::nullopt;
  }
  if (config.epochs->lr_warmup_epochs > config.epochs->count) {
    return "lr_warmup_epochs is more than epochs";
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> find_conflict(const Config& config, const Settings& asked) {
  Conflict conflict;
  if (config.tuned) conflict = with_tuned_engine(config, asked);
  if (!conflict && config.cifar()) conflict = with_cifar(config, asked);
  if (!conflict && config.scripted()) conflict = with_torchscript(config, asked);
  return conflict ? conflict : with_epochs(config, asked);
}

}  // namespace ddpbench
