#include "config/conflicts.hpp"

#include <fmt/core.h>

#include <initializer_list>

#include "config/options.hpp"
#include "config/workload_spec.hpp"

namespace ddpbench {
namespace {

Conflict with_tuned_engine(const Config& config, const Settings& asked) {
  if (config.spec().traits.own_optimizer) {
    return config.workload + " has its own optimizer, so it needs engine: stock";
  }
  if (const auto key = first_changed_with(asked, &OptionFacts::stock_only)) {
    return *key + " needs engine: stock, as the tuned engine replays one fixed graph";
  }
  if (!config.inject.layer.empty()) return "inject's layer needs engine: stock";
  return std::nullopt;
}

Conflict with_workload(const Config& config, const Settings& asked) {
  const WorkloadSpec& spec = config.spec();
  if (spec.image_size && first_changed(asked, {"image_size"}) &&
      asked.at("image_size") != Setting(std::int64_t{*spec.image_size})) {
    return fmt::format("{}'s image_size is {}", config.workload, *spec.image_size);
  }
  return spec.conflict ? spec.conflict(config, asked) : std::nullopt;
}

Conflict with_epochs(const Config& config, const Settings& asked) {
  if (!config.epochs) {
    const auto key =
        first_changed(asked, {"lr_schedule", "lr_warmup_epochs", "average_bn", "target_accuracy"});
    return key ? Conflict(*key + " needs epochs") : std::nullopt;
  }
  if (config.steps || config.measure_s) return "epochs and steps exclude each other: keep one";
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

std::optional<std::string> first_changed(const Settings& asked,
                                         std::initializer_list<const char*> keys) {
  static const Settings defaults = default_settings();
  for (const char* key : keys) {
    if (asked.at(key) != defaults.at(key)) return key;
  }
  return std::nullopt;
}

std::optional<std::string> first_changed_with(const Settings& asked, bool OptionFacts::*fact) {
  for (const Option& option : options()) {
    if (option.facts.*fact && first_changed(asked, {option.key.c_str()})) return option.key;
  }
  return std::nullopt;
}

Conflict find_conflict(const Config& config, const Settings& asked) {
  Conflict conflict;
  if (config.tuned) conflict = with_tuned_engine(config, asked);
  if (!conflict) conflict = with_workload(config, asked);
  return conflict ? conflict : with_epochs(config, asked);
}

}  // namespace ddpbench
