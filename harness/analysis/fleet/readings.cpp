#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "analysis/compare/cases.hpp"
#include "analysis/compare/hardware_rates.hpp"
#include "analysis/findings/run_facts.hpp"
#include "analysis/fleet/host_runs.hpp"
#include "analysis/fleet/main_rate.hpp"
#include "analysis/fleet/spread.hpp"
#include "ledger/statistics.hpp"
#include "results/schema/caveats.hpp"

namespace ddpbench {
namespace {

/// Spreads and limits are in degrees for temperature, and otherwise shares of the median.
struct CheckRule {
  bool higher_is_worse;
  double least_spread;  ///< Healthy hosts may differ by this, however alike the others are.
  double widest_limit;  ///< Beyond this a host is bad, however uneven the others are.
};

/// In the order of HostCheck.
constexpr std::array<CheckRule, kHostCheckNames.size()> kCheckRules = {{{false, 0.005, 0.10},
                                                                        {true, 0.01, 0.15},
                                                                        {false, 0.03, 0.25},
                                                                        {false, 0.03, 0.25},
                                                                        {false, 0.03, 0.25},
                                                                        {false, 0.01, 0.15},
                                                                        {false, 0.015, 0.20},
                                                                        {true, 3, 25}}};

constexpr double kFalseAlarmChance = 0.05;
constexpr double kOddGpuShare = 0.02;
/// One host may be a lucky one. It casts doubt on the median only if it is this much faster.
constexpr double kFarBetterShare = 0.05;

using NormKey = std::tuple<HostCheck, Settings, std::string, std::string>;
/// Each host's values with their devices, by the host's position.
using Samples = std::map<std::size_t, std::vector<std::pair<double, std::string>>>;

const CheckRule& rule_of(HostCheck check) { return kCheckRules[static_cast<std::size_t>(check)]; }

Figure gpu_figure(HostCheck check, const RankResult& rank) {
  if (check == HostCheck::slowest_gpu) return rank.gpu ? Figure(work_ms(rank)) : std::nullopt;
  if (!rank.telemetry) return std::nullopt;
  const Telemetry& seen = *rank.telemetry;
  if (check == HostCheck::clock)
    return seen.sm_clock_mhz ? Figure(seen.sm_clock_mhz->mean) : std::nullopt;
  return seen.temperature_c ? Figure(seen.temperature_c->max) : std::nullopt;
}

/// From `machine --measure`. Of a host's GPUs, the slowest counts.
void add_hardware_samples(std::map<NormKey, Samples>& all, std::size_t host, const std::string& gpu,
                          const HostRun& run) {
  static const std::map<RateKind, std::pair<HostCheck, const char*>> checks = {
      {RateKind::matrix, {HostCheck::matrix, "TFLOP/s"}},
      {RateKind::memory, {HostCheck::memory, "GB/s"}},
      {RateKind::decode, {HostCheck::loader, "images/s from the loader"}},
      {RateKind::allreduce, {HostCheck::link, "GB/s"}}};
  std::map<NormKey, std::pair<double, std::string>> slowest;
  for (const HardwareRate& rate : hardware_rates(*run.result)) {
    const auto check = checks.find(rate.kind);
    const auto rank = std::ranges::find(run.ranks, rate.rank.value_or(-1), &RankResult::rank);
    const bool own = run.alone() || rate.host == run.info->name;
    if (check == checks.end() || !own) continue;
    Settings settings = {{"world_size", static_cast<std::int64_t>(run.ranks.size())}};
    if (!rate.precision.empty()) settings["precision"] = rate.precision;
    const std::pair sample(rate.value, rank == run.ranks.end() ? std::string() : (*rank)->device);
    const NormKey key{check->second.first, settings, gpu, check->second.second};
    auto& kept = slowest.try_emplace(key, sample).first->second;
    kept = std::min(kept, sample);
  }
  for (const auto& [key, sample] : slowest) all[key][host].push_back(sample);
}

void add_samples(std::map<NormKey, Samples>& all, std::size_t host, const std::string& gpu,
                 const HostRun& run) {
  if (!is_complete(*run.result) || has_caveat(*run.result, "shared_gpu")) return;
  if (is_hardware_test(*run.result)) return add_hardware_samples(all, host, gpu, run);
  const Settings configuration = fleet_case_of(*run.result);
  // The rate of a job on several hosts belongs to none of them.
  if (const auto rate = main_rate_of(*run.result); rate && run.alone()) {
    const HostCheck check = rate->of == MainRate::Of::link     ? HostCheck::link
                            : rate->of == MainRate::Of::loader ? HostCheck::loader
                                                               : HostCheck::rate;
    all[{check, configuration, gpu, rate->unit}][host].emplace_back(rate->value, "");
  }
  for (const auto& [check, unit] :
       {std::pair{HostCheck::slowest_gpu, "ms"}, std::pair{HostCheck::clock, "MHz"},
        std::pair{HostCheck::temperature, "C"}}) {
    std::vector<std::pair<double, std::string>> values;
    for (const RankResult* rank : run.ranks) {
      const double value = gpu_figure(check, *rank).value_or(0);
      if (value > 0) values.emplace_back(value, rank->device);
    }
    if (values.empty()) continue;
    std::sort(values.begin(), values.end());
    auto worst = rule_of(check).higher_is_worse ? values.back() : values.front();
    const double middle = values[(values.size() - 1) / 2].first;
    if (std::abs(worst.first / middle - 1) < kOddGpuShare) worst.second.clear();
    all[{check, configuration, gpu, unit}][host].push_back(worst);
  }
}

/// How far from the median a healthy host may lie, so that all `tests` of a healthy fleet pass
/// together but for kFalseAlarmChance.
double healthy_distance(const std::vector<double>& values, double least_spread, std::size_t tests) {
  const auto freedom = static_cast<double>(values.size() - 1);
  // A spread from 30 hosts is itself uncertain by 13%. One that comes out high by chance would hide
  // a slow host, so it counts only where it is clearly above the least.
  constexpr double kOneInHundred = 2.33;
  const double spread = robust_spread(values);
  const bool wider = spread > least_spread * (1 + kOneInHundred / std::sqrt(2 * freedom));
  return student_t(2 * kFalseAlarmChance / static_cast<double>(tests), freedom) *
         (wider ? spread : least_spread);
}

/// The same for rates. If the hosts form a slow and a fast group, the gap between those is the
/// fault that we look for, so it must not count as their spread.
double healthy_rate_distance(std::vector<double> rates, double least_spread, std::size_t tests) {
  const double overall = healthy_distance(rates, least_spread, tests);
  const std::size_t fewest = std::max(kSmallestFleet, rates.size() / 10);
  if (rates.size() < 2 * fewest) return overall;
  std::ranges::sort(rates);
  const auto gap_before = [](auto rate) { return *rate - *(rate - 1); };
  const auto edge = static_cast<std::ptrdiff_t>(fewest);
  auto first_fast = rates.begin() + edge;
  for (auto rate = first_fast; rate <= rates.end() - edge; ++rate) {
    if (gap_before(rate) > gap_before(first_fast)) first_fast = rate;
  }
  const double gap = gap_before(first_fast);
  const double lead =
      median_value({first_fast, rates.end()}) - median_value({rates.begin(), first_fast});
  for (auto rate = first_fast; rate != rates.end(); ++rate) *rate -= lead;
  const double within = healthy_distance(rates, least_spread, tests);
  return lead > 1.5 * within && gap > within / 2 ? std::min(within, overall) : overall;
}

void set_limit(FleetNorm& norm, std::vector<double> values, std::size_t tests,
               const FleetOptions& options) {
  const CheckRule& rule = rule_of(norm.check);
  norm.median = median_value(values);
  const double unit = norm.check == HostCheck::temperature ? 1 : norm.median;
  for (double& value : values) value /= unit;
  const bool is_rate = norm.check != HostCheck::slowest_gpu && norm.check < HostCheck::clock;
  double distance = is_rate ? healthy_rate_distance(values, rule.least_spread, tests)
                            : healthy_distance(values, rule.least_spread, tests);
  if (options.max_slowdown_percent && norm.check <= HostCheck::slowest_gpu) {
    distance = *options.max_slowdown_percent / 100;
    // A GPU at half the rate takes twice the time.
    if (rule.higher_is_worse) distance /= 1 - distance;
  } else if (distance > rule.widest_limit) {
    norm.too_uneven = is_rate;
    distance = rule.widest_limit;
  }
  norm.limit = norm.median + (rule.higher_is_worse ? distance : -distance) * unit;
  if (!is_rate) return;
  const auto ahead_by = [&](double share) {
    return static_cast<std::size_t>(
        std::ranges::count_if(values, [&](double value) { return value > 1 + share; }));
  };
  const bool many = ahead_by(distance) > 1 && 10 * ahead_by(distance) >= values.size();
  const double far = many ? distance : std::max(distance, kFarBetterShare);
  norm.far_better_from = (1 + far) * norm.median;
  norm.far_better = ahead_by(far);
}

/// The median of a host's runs would hide a fault that is new, or that comes and goes.
std::string far_slower_runs(const FleetNorm& norm, const Samples::mapped_type& sorted_runs) {
  if (norm.check != HostCheck::rate) return "";
  const double limit = std::min(norm.limit, (1 - rule_of(norm.check).widest_limit) * norm.median);
  const auto slow =
      std::ranges::count_if(sorted_runs, [&](const auto& run) { return run.first < limit; });
  if (slow == 0) return "";
  return fmt::format("was {}{:.0f}% slow in {} of its {} runs", slow > 1 ? "up to " : "",
                     100 * (1 - sorted_runs.front().first / norm.median), slow, sorted_runs.size());
}

}  // namespace

Settings fleet_case_of(const Result& result) {
  Settings settings = without_paths(configuration_of(result));
  if (result.collectives && result.collectives->ranks)
    settings["world_size"] = std::int64_t{*result.collectives->ranks};
  if (result.imported && result.summary && result.summary->global_batch)
    settings["global_batch"] = *result.summary->global_batch;
  return settings;
}

void judge_readings(const std::vector<FleetHost>& hosts, const FleetOptions& options,
                    FleetVerdict& verdict) {
  std::map<NormKey, Samples> all;
  for (std::size_t host = 0; host < hosts.size(); ++host) {
    for (const HostRun& run : hosts[host].runs) add_samples(all, host, hosts[host].gpu, run);
  }
  std::erase_if(all, [](const auto& entry) { return entry.second.size() < kSmallestFleet; });
  std::map<HostCheck, std::size_t> tests;
  for (const auto& [key, samples] : all) tests[std::get<HostCheck>(key)] += samples.size();
  for (auto& [key, samples] : all) {
    const auto& [check, configuration, gpu, unit] = key;
    FleetNorm norm{check, configuration, gpu, unit, samples.size()};
    std::vector<double> values;
    for (auto& [host, runs] : samples) {
      std::sort(runs.begin(), runs.end());
      const auto& middle = runs[runs.size() / 2];
      values.push_back((middle.first + runs[(runs.size() - 1) / 2].first) / 2);
      verdict.hosts[host].readings.push_back({verdict.norms.size(), values.back(), middle.second});
    }
    set_limit(norm, std::move(values), tests[check], options);
    for (const auto& entry : samples) {
      HostReading& reading = verdict.hosts[entry.first].readings.back();
      reading.bad =
          rule_of(check).higher_is_worse ? reading.value > norm.limit : reading.value < norm.limit;
      if (std::string doubt = far_slower_runs(norm, entry.second); !reading.bad && !doubt.empty())
        verdict.hosts[entry.first].doubt = std::move(doubt);
    }
    verdict.norms.push_back(std::move(norm));
  }
}

double FleetVerdict::shortfall(const HostReading& reading) const {
  const FleetNorm& norm = norms[reading.norm];
  const double excess = reading.value / norm.median - 1;
  return rule_of(norm.check).higher_is_worse ? excess : -excess;
}

}  // namespace ddpbench
