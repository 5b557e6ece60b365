#include "analysis/compare/effects.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "analysis/compare/conditions.hpp"
#include "analysis/compare/data_words.hpp"

namespace ddpbench {
namespace {

/// Cases by their value of one key; all else about them is equal.
using Series = std::map<Setting, const Case*>;

std::vector<Series> series_over(const Side& side, const std::string& key) {
  using Place = std::tuple<std::string, Source, Software, std::string, std::vector<std::string>,
                           double, Settings, std::string>;
  std::map<Place, std::size_t> places;
  std::vector<Series> all;
  for (const Case& group : side.cases) {
    const Result& run = group.first();
    if (!group.comparable() || run.source == Source::imported) continue;
    Settings rest = group.configuration;
    rest.erase(key);
    if (key == "engine") rest.erase("optimizer");  // The tuned engine brings its own.
    Hardware hardware = hardware_of(run);
    // More ranks may bring in hosts of another kind.
    if (key == "world_size") hardware.cpu_models.resize(1);
    const auto [place, added] = places.try_emplace(
        {run.label, run.source, run.software, hardware.gpu.value_or(""), hardware.cpu_models,
         hardware.power_limit_w.value_or(0), rest, group.unit()},
        all.size());
    if (added) all.emplace_back();
    all[place->second].emplace(setting_of(group.configuration, key), &group);
  }
  std::erase_if(all, [](const Series& series) { return series.size() < 2; });
  return all;
}

Setting reference_in(const Series& series) {
  for (const char* usual : {"fp32", "synthetic", "stock", "reference", "none", "auto"}) {
    if (series.contains(std::string(usual))) return std::string(usual);
  }
  return series.begin()->first;
}

void add_effects(std::vector<ToggleEffect>& effects, const Side& side, const std::string& key) {
  std::map<std::pair<Setting, Setting>, std::vector<ToggledPair>> pairs;
  for (const Series& series : series_over(side, key)) {
    const Setting from = reference_in(series);
    for (const auto& [to, group] : series) {
      if (to == from || !have_same_samples(*series.at(from), *group)) continue;
      pairs[{from, to}].push_back({series.at(from), group});
    }
  }
  for (auto& [values, found] : pairs) {
    effects.push_back({key, values.first, values.second, std::move(found)});
  }
}

}  // namespace

std::vector<ToggleEffect> toggle_effects(const Side& side) {
  std::vector<ToggleEffect> effects;
  for (const std::string& key : varied_keys(side.cases)) {
    if (key != "world_size") add_effects(effects, side, key);
  }
  std::size_t family = 0;
  for (const ToggleEffect& effect : effects) family += effect.pairs.size();
  for (ToggleEffect& effect : effects) {
    for (ToggledPair& pair : effect.pairs) {
      pair.ratio = ratio_of(*pair.from, *pair.to, family).value_or(Ratio{});
      effect.ratios.add(pair.ratio);
    }
  }
  return effects;
}

std::string describe_toggle(const ToggleEffect& effect) {
  return describe_change(effect.key, effect.from, effect.to, effect.pairs.front().to->first());
}

std::string describe_scaling(const Scaling& scaling) {
  const std::string fixed = describe_settings(
      with_plain_data(without_paths(scaling.fixed), scaling.points.front().measured->first()));
  return (scaling.strong ? "strong scaling" : "weak scaling") + (fixed.empty() ? "" : ": " + fixed);
}

std::vector<Scaling> scaling_of(const Side& side) {
  Keys others = varied_keys(side.cases);
  others.erase("world_size");
  std::vector<Scaling> all;
  for (const Series& series : series_over(side, "world_size")) {
    const Case& base = *series.begin()->second;
    const int base_ranks = base.summary().world_size.value_or(0);
    if (base_ranks < 1) continue;
    Scaling scaling{base.configuration.contains("global_batch"), only(base.configuration, others)};
    for (const auto& [value, group] : series) {
      const int ranks = group->summary().world_size.value_or(0);
      if (ranks < 1) continue;
      const double growth = static_cast<double>(ranks) / base_ranks;
      const Ratio ratio = ratio_of(base, *group, 1).value_or(Ratio{});
      ScalingPoint point{group, ranks, ratio.value, ratio.value / growth};
      if (ratio.ci95 && group != &base) {
        point.efficiency_ci95 = Interval{(*ratio.ci95)[0] / growth, (*ratio.ci95)[1] / growth};
      }
      scaling.points.push_back(point);
    }
    all.push_back(std::move(scaling));
  }
  return all;
}

}  // namespace ddpbench
