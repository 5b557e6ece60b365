#include "config/config.hpp"

#include <fmt/core.h>

#include <map>

#include "config/conflicts.hpp"
#include "config/workload_spec.hpp"
#include "support/errors.hpp"

namespace ddpbench {
namespace {

/// Typed access to settings that the option table has validated.
class Values {
 public:
  explicit Values(const Settings& settings) : settings_(settings) {}

  template <class T>
  std::optional<T> maybe(const char* key) const {
    using Held = std::conditional_t<std::is_same_v<T, int>, std::int64_t, T>;
    const auto* value = std::get_if<Held>(&settings_.at(key));
    return value ? std::optional(static_cast<T>(*value)) : std::nullopt;
  }
  template <class T>
  T get(const char* key) const {
    return maybe<T>(key).value();
  }

  int world_size(int launched) const { return maybe<int>("world_size").value_or(launched); }
  Injection injection() const {
    return parse_injection(maybe<std::string>("inject").value_or("")).value_or(Injection{});
  }

 private:
  const Settings& settings_;
};

std::optional<std::string> conflict_with_ranks(const Values& values, int launched) {
  const int ranks = values.world_size(launched);
  if (ranks > launched) {
    return fmt::format("world_size {} is more than the {} launched rank(s)", ranks, launched);
  }
  const int passes = ranks * values.get<int>("accumulate");
  if (const auto total = values.maybe<int>("global_batch"); total && *total % passes != 0) {
    return fmt::format("global_batch {} does not divide by world_size x accumulate = {}", *total,
                       passes);
  }
  const Injection inject = values.injection();
  if (inject.rank.value_or(0) >= ranks) {
    return fmt::format("inject names rank {}, but the ranks are 0 to {}", *inject.rank, ranks - 1);
  }
  if (inject.phase == Injection::Phase::allreduce && ranks == 1 &&
      !values.get<bool>("force_collectives")) {
    return "inject delays the all-reduce, which one rank runs only with force_collectives";
  }
  return std::nullopt;
}

/// Empty for `max`.
std::optional<int> batch_size_of(const Values& values, const Config& config) {
  if (const auto total = values.maybe<int>("global_batch")) {
    return *total / (config.world_size * config.accumulate);
  }
  if (values.maybe<std::string>("batch_size") != "auto") return values.maybe<int>("batch_size");
  return config.spec().default_batch;
}

std::optional<EpochConfig> epochs_of(const Values& values, const Config& config) {
  static const std::map<std::string, LrSchedule> schedules = {{"cosine", LrSchedule::cosine},
                                                              {"step", LrSchedule::step},
                                                              {"constant", LrSchedule::constant}};
  auto count = values.maybe<int>("epochs");
  auto target = values.maybe<double>("target_accuracy");
  if (!count && !config.steps && !config.measure_s && config.data != "synthetic")
    count = config.spec().default_epochs;
  if (!target) target = config.spec().target_percent;
  if (!count) return std::nullopt;
  return EpochConfig{.count = *count,
                     .schedule = schedules.at(values.get<std::string>("lr_schedule")),
                     .lr_warmup_epochs = values.get<double>("lr_warmup_epochs"),
                     .average_bn = values.get<bool>("average_bn"),
                     .target_percent = target};
}

/// A key that is off or does not apply is stored as null. The result then compares as equal with
/// one that was stored before the key existed.
void clear_unused(Settings& settings, const Config& config) {
  const auto clear = [&](std::initializer_list<const char*> keys) {
    for (const char* key : keys) settings[key] = Setting();
  };
  if (!config.profile) clear({"profile"});
  if (!config.timers) clear({"timers"});
  if (!config.uses_loader()) clear({"class_map"});
  if (!config.epochs) clear({"average_bn", "lr_schedule", "lr_warmup_epochs"});
  for (const std::string& key : config.spec().unused_keys) settings[key] = Setting();
  for (const WorkloadSpec* other : workload_specs()) {
    for (const Option& option : other->own_options) {
      if (!config.spec().has_option(option.key)) settings[option.key] = Setting();
    }
  }
}

Settings stored_form(Settings settings, const Config& config, bool on_gpu) {
  if (settings["precision"] == Setting("auto")) settings["precision"] = on_gpu ? "fp16" : "fp32";
  settings["device"] = on_gpu ? "cuda" : "cpu";
  settings["world_size"] = std::int64_t{config.world_size};
  settings["sync_bn"] = config.sync_bn;
  settings["lr"] = config.optimizer.lr;
  settings["data"] = config.data;
  settings["image_size"] = std::int64_t{config.image_size};
  if (config.batch_size) settings["batch_size"] = std::int64_t{*config.batch_size};
  if (config.epochs) settings["epochs"] = std::int64_t{config.epochs->count};
  clear_unused(settings, config);
  if (settings["global_batch"] != Setting()) settings["batch_size"] = Setting();
  settings.erase("label");
  settings.erase("repeats");
  return settings;
}

/// For settings that fit the launched ranks.
Config resolve(const Settings& settings, int launched, bool on_gpu) {
  static const std::map<std::string, Precision> precisions = {
      {"fp16", Precision::fp16},
      {"bf16", Precision::bf16},
      {"fp32", Precision::fp32},
      {"fp32_strict", Precision::fp32_strict},
      {"fp64", Precision::fp64}};
  static const std::map<std::string, Compression> compressions = {
      {"none", Compression::none}, {"fp16", Compression::fp16}, {"bf16", Compression::bf16}};
  static const std::map<std::string, DecoderKind> decoders = {{"reference", DecoderKind::reference},
                                                              {"fast", DecoderKind::fast},
                                                              {"gpu", DecoderKind::gpu}};

  const Values values(settings);
  Config config;
  config.workload = values.get<std::string>("workload");
  config.world_size = values.world_size(launched);
  config.accumulate = values.get<int>("accumulate");
  config.batch_size = batch_size_of(values, config);
  config.image_size = config.spec().image_size.value_or(values.get<int>("image_size"));
  config.channels_last = values.get<bool>("channels_last");
  config.force_collectives = values.get<bool>("force_collectives");
  config.sync_bn = values.get<bool>("sync_bn") && config.distributed();
  config.cudnn_benchmark = values.get<bool>("cudnn_benchmark");
  config.tuned = values.get<std::string>("engine") == "tuned";
  config.optimizer = {.fused = config.tuned || values.get<std::string>("optimizer") == "fused",
                      .lr = values.maybe<double>("lr").value_or(config.spec().default_lr),
                      .momentum = values.get<double>("momentum"),
                      .weight_decay = values.get<double>("weight_decay")};
  config.weights = values.maybe<std::string>("weights");
  config.seed = static_cast<std::uint64_t>(values.get<std::int64_t>("seed"));
  config.data = values.get<std::string>("data");
  if (config.data == "generated" && !config.spec().generates_data) config.data = "synthetic";
  config.decoder = decoders.at(values.get<std::string>("decoder"));
  config.workers = values.maybe<int>("workers");
  config.steps = values.maybe<int>("steps");
  config.measure_s = kinds::seconds_in(values.maybe<std::string>("steps").value_or(""));
  config.warmup = values.maybe<int>("warmup");
  config.bucket_mib = values.maybe<double>("bucket_mib");
  config.compression = compressions.at(values.get<std::string>("grad_compression"));
  config.memory_limit_mib = values.maybe<int>("memory_limit_mib");
  config.inject = values.injection();
  config.epochs = epochs_of(values, config);
  config.class_map = values.maybe<std::string>("class_map");
  config.metrics_every = values.maybe<int>("metrics_every");
  config.profile = values.get<bool>("profile");
  config.timers = values.get<bool>("timers");
  config.stored = stored_form(settings, config, on_gpu);
  config.precision = precisions.at(std::get<std::string>(config.stored.at("precision")));
  // A result records what ran, and the tuned engine leaves no choice in these.
  if (config.tuned) config.stored["optimizer"] = "fused";
  if (config.fused_layers()) config.stored["channels_last"] = config.channels_last = true;
  return config;
}

}  // namespace

JobConfig make_job_config(const Settings& settings) {
  const Values values(settings);
  return {.device = values.get<std::string>("device"),
          .share_gpu = values.get<bool>("share_gpu"),
          .bind_cores = values.get<bool>("bind_cores"),
          .label = values.maybe<std::string>("label"),
          .timeout_s = values.get<double>("timeout"),
          .repeats = values.get<int>("repeats")};
}

std::optional<std::string> why_not_applicable(const Settings& settings, int launched) {
  const Values values(settings);
  if (values.get<bool>("sync_bn") && values.world_size(launched) == 1 &&
      !values.get<bool>("force_collectives")) {
    return "SyncBatchNorm does not apply to one rank";
  }
  if (auto conflict = conflict_with_ranks(values, launched)) return conflict;
  return find_conflict(resolve(settings, launched, /*on_gpu=*/false), settings);
}

Config make_config(const Settings& settings, int launched, bool on_gpu) {
  if (const auto conflict = conflict_with_ranks(Values(settings), launched)) {
    throw InputError(*conflict);
  }
  Config config = resolve(settings, launched, on_gpu);
  if (const auto conflict = find_conflict(config, settings)) throw InputError(*conflict);
  return config;
}

}  // namespace ddpbench
