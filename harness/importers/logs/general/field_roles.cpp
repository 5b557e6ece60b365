#include "importers/logs/general/field_roles.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "importers/logs/scanner.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

/// A number this large under a time's name counts from 1970.
constexpr double kLeastUnixTime = 1e9;

struct UnitSuffix {
  std::string_view suffix;
  double seconds;
};
constexpr std::array<UnitSuffix, 10> kUnitSuffixes = {{{"_in_s", 1},
                                                       {"_in_ms", 1e-3},
                                                       {"_s", 1},
                                                       {"_sec", 1},
                                                       {"_secs", 1},
                                                       {"_seconds", 1},
                                                       {"_ms", 1e-3},
                                                       {"_us", 1e-6},
                                                       {"_minutes", 60},
                                                       {"_hours", 3600}}};

/// A name without its unit and its group, as in "train/step_time (ms)".
std::string_view bare_name(std::string_view name) {
  for (const UnitSuffix& unit : kUnitSuffixes) {
    if (name.ends_with(unit.suffix)) name.remove_suffix(unit.suffix.size());
  }
  if (name == "train_time" || name == "training_time") return name;
  for (const std::string_view group :
       {"train_", "training_", "perf_", "timing_", "time_metrics_", "avg_", "mean_"}) {
    if (name.starts_with(group)) name.remove_prefix(group.size());
  }
  return name;
}

bool is_named(std::string_view name, const std::string& wanted) {
  return !wanted.empty() && name.ends_with(wanted) &&
         (name.size() == wanted.size() || name[name.size() - wanted.size() - 1] == '_');
}

/// A whole name wins over the end of a longer one.
const LineField* find_named(const LineFields& fields, const std::string& wanted) {
  auto found = std::ranges::find(fields, wanted, &LineField::name);
  if (found == fields.end()) {
    found = std::ranges::find_if(
        fields, [&](const LineField& field) { return is_named(field.name, wanted); });
  }
  return found == fields.end() ? nullptr : &*found;
}

bool is_whole(const LineField& field) {
  return field.value >= 0 && field.value < 1e12 && field.value == std::floor(field.value) &&
         !field.is_clock && !field.unit_s;
}

bool is_counter_name(std::string_view name) {
  if (is_one_of(bare_name(name),
                {"step", "steps", "iter", "iters", "iteration", "it", "itr", "global_steps",
                 "batch_idx", "num_updates", "update", "iter_train", "step_num", "iter_num"})) {
    return true;
  }
  const std::size_t last = name.rfind('_');
  if (last == std::string_view::npos ||
      !is_one_of(name.substr(last + 1), {"step", "iter", "iteration"}))
    return false;
  const std::string_view before = name.substr(0, last);
  return !is_one_of(before.substr(before.rfind('_') + 1),
                    {"per", "max", "warmup", "every", "from", "to", "accum", "ms", "s", "sec",
                     "time", "tokens", "samples", "best", "start"});
}

bool is_epoch_name(std::string_view name) {
  return name == "ep" || is_named(name, "epoch") || name == "epoch_train";
}

/// "Train: [3/100][20/900]", "Epoch [1][50/900]", "Training  [ 10/125000]", "batch 20/900"
void find_bracketed_counter(const LineFields& fields, FieldRoles& roles) {
  for (std::size_t i = 0; i < fields.size() && roles.step == nullptr; ++i) {
    const LineField& field = fields[i];
    if (field.name == "batch" && is_whole(field) && i > 0 && is_epoch_name(fields[i - 1].name)) {
      roles.step = &field;
    }
    if (!field.total || !is_whole(field) || is_epoch_name(field.name)) continue;
    const bool opens_pair = i + 1 < fields.size() && fields[i + 1].bracketed &&
                            fields[i + 1].total && fields[i + 1].name.empty();
    if ((!field.bracketed && field.name != "batch") || opens_pair) continue;
    roles.step = &field;
    if (i == 0 || !field.name.empty() || !is_whole(fields[i - 1])) continue;
    const LineField& before = fields[i - 1];
    if (is_epoch_name(before.name) || is_named(before.name, "train") ||
        (before.bracketed && before.total))
      roles.epoch = &before;
  }
}

void find_counters(const LineFields& fields, const FieldNames& named, FieldRoles& roles) {
  if (!named.step.empty()) {
    roles.step = find_named(fields, named.step);
    if (roles.step != nullptr && !is_whole(*roles.step)) roles.step = nullptr;
    return;
  }
  for (const LineField& field : fields) {
    if (!is_whole(field) || !is_counter_name(field.name)) continue;
    if (roles.step == nullptr) {
      roles.step = &field;
    } else if (roles.other_step == nullptr && field.name != roles.step->name) {
      roles.other_step = &field;
    }
  }
  if (roles.step == nullptr) find_bracketed_counter(fields, roles);
}

std::optional<TimeKind> time_kind_of(const LineField& field) {
  const std::string_view name = bare_name(field.name);
  if (is_one_of(name, {"step_time",
                       "steptime",
                       "iter_time",
                       "iteration_time",
                       "batch_time",
                       "batch_t",
                       "batch_cost",
                       "step_timing",
                       "time_per_step",
                       "time_per_iter",
                       "time_per_iteration",
                       "time_per_batch",
                       "time_step",
                       "time_iter",
                       "time_batch",
                       "elapsed_time_per_iteration",
                       "sec_per_step",
                       "seconds_per_step",
                       "sec_step",
                       "s_step",
                       "s_it",
                       "s_iter",
                       "ms_per_step",
                       "ms_step",
                       "ms_batch",
                       "ms_iter",
                       "step_duration",
                       "end_to_end",
                       "dt"}) ||
      (is_one_of(name, {"step", "iter", "batch"}) && (stated_unit_s(field) || field.mean))) {
    return TimeKind::step;
  }
  if (is_one_of(name, {"time", "duration", "took"}) || (name.empty() && field.unit_s == 1e-3))
    return TimeKind::any;
  if (is_one_of(name, {"elapsed", "elapsed_time", "time_elapsed", "total_time", "train_time",
                       "training_time", "runtime", "wall", "wall_time", "walltime", "wall_clock",
                       "relative_time", "timestamp", "time_stamp", "ts", "unix_time"})) {
    return TimeKind::elapsed;
  }
  return std::nullopt;
}

/// A launcher's stamp comes before the script's, which is closer to the truth.
void offer_clock(const LineField& field, FieldRoles& roles) {
  if (roles.clock == nullptr || field.position < roles.step->position) roles.clock = &field;
}

void find_times(const LineFields& fields, FieldRoles& roles) {
  const LineField* elapsed = nullptr;
  for (const LineField& field : fields) {
    const auto kind = time_kind_of(field);
    if (field.is_clock) {
      const bool in_prefix = field.position < roles.step->position;
      if (is_time_stamp(field) && (in_prefix || kind || field.dated)) offer_clock(field, roles);
    } else if (kind && kind != TimeKind::step && field.value >= kLeastUnixTime) {
      offer_clock(field, roles);
    } else if (kind == TimeKind::elapsed) {
      if (elapsed == nullptr) elapsed = &field;
    } else if (kind && (roles.time == nullptr || *kind < roles.time_kind)) {
      roles.time = &field;
      roles.time_kind = *kind;
    } else if (kind == TimeKind::step && roles.other_time == nullptr &&
               bare_name(field.name) != bare_name(roles.time->name)) {
      roles.other_time = &field;
    }
  }
  if (elapsed == nullptr || roles.clock != nullptr) return;
  if (roles.time != nullptr) {
    roles.clock = elapsed;
  } else {
    roles.time = elapsed;
    roles.time_kind = TimeKind::elapsed;
  }
}

void take_named_times(const LineFields& fields, const FieldNames& named, FieldRoles& roles) {
  if (named.time.empty() && named.interval.empty() && named.clock.empty()) return;
  roles.time = roles.other_time = roles.clock = nullptr;
  if (!named.clock.empty()) roles.clock = find_named(fields, named.clock);
  if (named.time.empty() && named.interval.empty()) return;
  roles.time = find_named(fields, named.time.empty() ? named.interval : named.time);
  roles.time_kind = named.time.empty() ? TimeKind::interval : TimeKind::step;
}

bool is_data_field(const LineField& field) {
  // A bare `data` may be anything, but a time has a unit or decimals.
  if (field.name == "data") return field.unit_s || !is_whole(field) || field.rounding < 0.5;
  return is_one_of(bare_name(field.name),
                   {"data", "data_time", "datatime", "data_t", "data_wait", "data_loading",
                    "data_load", "data_load_time", "data_loading_time", "dataloader_time",
                    "loader_time", "load_time", "time_data", "dt_data", "reader_cost"});
}

bool is_validation_word(std::string_view word) {
  return is_one_of(
      word, {"val", "valid", "validate", "validating", "validation", "test", "testing", "eval",
             "evaluate", "evaluating", "evaluation", "sanity", "predicting", "inference"});
}

}  // namespace

FieldRoles find_roles(const LineFields& fields, const FieldNames& named) {
  FieldRoles roles;
  find_counters(fields, named, roles);
  if (roles.step == nullptr) return {};
  find_times(fields, roles);
  take_named_times(fields, named, roles);
  const auto offer = [](const LineField*& role, const LineField& field, bool fits) {
    if (role == nullptr && fits) role = &field;
  };
  for (const LineField& field : fields) {
    if (&field == roles.step) continue;
    offer(roles.epoch, field, is_whole(field) && is_epoch_name(field.name));
    offer(roles.data, field, !field.is_clock && is_data_field(field));
    offer(roles.rank, field,
          is_whole(field) && is_one_of(field.name, {"rank", "global_rank"}) && field.value < 1e6);
    offer(roles.batch, field,
          is_whole(field) && !field.total &&
              is_one_of(field.name, {"global_batch_size", "global_batch", "total_batch_size", "gbs",
                                     "batch_size", "batchsize", "batch", "bs", "bsz"}));
  }
  if (!named.data.empty()) roles.data = find_named(fields, named.data);
  if (!named.batch.empty()) roles.batch = find_named(fields, named.batch);
  return roles;
}

bool names_a_counter(std::string_view name, const FieldNames& named) {
  return named.step.empty() ? is_counter_name(name) : is_named(name, named.step);
}

Figure stated_unit_s(const LineField& field) {
  if (field.is_clock) return 1;
  if (field.unit_s) return field.unit_s;
  for (const UnitSuffix& unit : kUnitSuffixes) {
    if (field.name.ends_with(unit.suffix)) return unit.seconds;
  }
  // This may also mean a minimum, so such a field is a time only if a flag names it.
  if (field.name.ends_with("_min")) return 60;
  if (field.name.starts_with("ms_")) return 1e-3;
  return field.name.starts_with("s_") || field.name.starts_with("sec") ? Figure(1) : std::nullopt;
}

bool is_validation_label(std::string_view before_counter) {
  constexpr std::size_t kLabelLength = 32;
  std::string_view label =
      before_counter.substr(before_counter.size() - std::min(before_counter.size(), kLabelLength));
  // What lies before these is a logger's or a launcher's prefix.
  for (const std::string_view prefix_end : {"|", " - ", "]:", "INFO", ".py"}) {
    const std::size_t at = label.rfind(prefix_end);
    if (at != std::string_view::npos) label.remove_prefix(at + prefix_end.size());
  }
  const std::string words = field_name(label);
  return std::ranges::any_of(split(words, '_'), is_validation_word);
}

bool tells_of_pause(std::string_view line) {
  const std::string words = field_name(line.substr(0, 200));
  return std::ranges::any_of(split(words, '_'), [](std::string_view word) {
    return is_validation_word(word) || is_one_of(word, {"checkpoint", "saving", "saved"});
  });
}

}  // namespace ddpbench
