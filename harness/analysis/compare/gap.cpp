#include "analysis/compare/gap.hpp"

#include "analysis/compare/conditions.hpp"

namespace ddpbench {
namespace {

/// Milliseconds per 1,000 samples, or per step.
double time_of(const Case& measured, bool per_1000_samples) {
  return per_1000_samples ? 1e6 / measured.samples_per_s.value_or(1) : measured.step_ms.value_or(0);
}

Figure part_of(const Case& measured, std::size_t part, bool per_1000_samples) {
  const Figure& ms = measured.ledger_ms.ms[part];
  if (!ms) return has_whole_ledger(measured) ? Figure(0) : std::nullopt;
  return *ms * time_of(measured, per_1000_samples) / measured.step_ms.value_or(1);
}

template <class Integer>
std::string with_commas(const std::optional<Integer>& value) {
  if (!value) return kNotStated;
  std::string text = std::to_string(*value);
  for (std::size_t end = text.size(); end > 3; end -= 3) text.insert(end - 3, 1, ',');
  return text;
}

Settings versions_of(const Result& result) {
  Settings versions;
  for (const auto& [name, version] : result.software) {
    if (version) versions[name] = *version;
  }
  return versions;
}

/// A single rank has no other to share its GPU with.
Settings settings_in_effect(const Case& measured) {
  Settings settings = measured.configuration;
  if (measured.summary().world_size == 1 && settings.contains("share_gpu"))
    settings["share_gpu"] = false;
  return settings;
}

/// A log states few settings. A watched job and a run each state some that the other has no word
/// for.
bool states_only_some(const Case& measured, const Case& partner) {
  return measured.first().source == Source::imported ||
         !measured.first().watched != !partner.first().watched;
}

/// A watched job goes by its script's name, so only its size tells its model.
bool is_one_model_under_two_names(const Case& a, const Case& b) {
  const auto parameters = a.summary().parameters;
  return (a.first().watched || b.first().watched) && parameters &&
         parameters == b.summary().parameters;
}

}  // namespace

bool Difference::certain() const { return baseline != kNotStated && other != kNotStated; }

bool has_whole_ledger(const Case& measured) {
  return measured.ledger_ms[Part::forward] && measured.ledger_ms[Part::backward];
}

std::optional<Gap> gap_between(const Case& baseline, const Case& other, bool per_1000_samples) {
  for (const Case* measured : {&baseline, &other}) {
    if (!measured->comparable() || measured->step_ms.value_or(0) <= 0) return std::nullopt;
  }
  if (!have_same_samples(baseline, other)) return std::nullopt;
  const auto batch = baseline.summary().global_batch;
  const bool per_sample = per_1000_samples || !batch || batch != other.summary().global_batch;
  Gap gap{per_sample, time_of(other, per_sample) - time_of(baseline, per_sample)};
  double attributed = 0;
  for (std::size_t i = 0; i < kPartCount; ++i) {
    const Figure before = part_of(baseline, i, per_sample);
    const Figure after = part_of(other, i, per_sample);
    if (!before || !after || (!baseline.ledger_ms.ms[i] && !other.ledger_ms.ms[i])) continue;
    gap.parts_ms.ms[i] = *after - *before;
    attributed += *after - *before;
  }
  if (!has_whole_ledger(baseline) || !has_whole_ledger(other)) {
    gap.unattributed_ms = gap.total_ms - attributed;
  }
  return gap;
}

std::vector<Difference> differences_between(const Case& baseline, const Case& other) {
  std::vector<Difference> found;
  const auto add = [&](const std::string& what, const std::string& a, const std::string& b) {
    if (a != b) found.push_back({what, a, b});
  };
  const auto add_all = [&](const Settings& a, const Settings& b, const std::string& suffix) {
    static const Keys in_summary = {"batch_size", "global_batch", "world_size"};
    for (const std::string& key : differing_keys(a, b)) {
      const bool unstated = (!a.contains(key) && states_only_some(baseline, other)) ||
                            (!b.contains(key) && states_only_some(other, baseline));
      if (unstated || in_summary.contains(key)) continue;
      if (key == "workload" && is_one_model_under_two_names(baseline, other)) continue;
      add(key + suffix, to_text(setting_of(a, key)), to_text(setting_of(b, key)));
    }
  };
  const Summary a = baseline.summary();
  const Summary b = other.summary();
  add("global batch", with_commas(a.global_batch), with_commas(b.global_batch));
  add("batch per rank", with_commas(a.batch_size), with_commas(b.batch_size));
  add("rank count", with_commas(a.world_size), with_commas(b.world_size));
  add("effective precision", baseline.first().precision_effective.value_or(kNotStated),
      other.first().precision_effective.value_or(kNotStated));
  add_all(settings_in_effect(baseline), settings_in_effect(other), "");
  add_all(versions_of(baseline.first()), versions_of(other.first()), " version");
  add("source", std::string(name_of(baseline.first().source)),
      std::string(name_of(other.first().source)));
  for (Difference& each : condition_differences(baseline, other)) found.push_back(std::move(each));
  return found;
}

}  // namespace ddpbench
