#include "analysis/compare/cases.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "analysis/compare/conditions.hpp"
#include "analysis/compare/data_words.hpp"
#include "analysis/findings/run_facts.hpp"
#include "ledger/statistics.hpp"
#include "results/schema/caveats.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

class WeightedMean {
 public:
  void add(const Figure& value, double weight) {
    if (!value) return;
    sum_ += *value * weight;
    weight_ += weight;
  }
  Figure value() const { return weight_ > 0 ? Figure(sum_ / weight_) : std::nullopt; }

 private:
  double sum_ = 0;
  double weight_ = 0;
};

Figure rate_of(const Result& result) {
  const Figure rate = result.summary ? result.summary->samples_per_s : std::nullopt;
  return rate > 0.0 ? rate : std::nullopt;
}

bool belongs(const Result& result, const Case& group) {
  if (result.source == Source::imported) return false;
  // A run that failed early has recorded neither its GPU nor its software.
  if (!is_complete(result) || group.runs.empty()) return true;
  if (unit_of(result) != group.unit()) return false;
  const auto parameters = result.summary.value_or(Summary{}).parameters;
  const auto first = group.summary().parameters;
  if (parameters && first && parameters != first) return false;
  return same_hardware_and_software(result, group.first()) &&
         launch_conditions(result) == launch_conditions(group.first());
}

void set_interval(Case& group) {
  if (!group.samples_per_s) return;
  const std::vector<double> logs = log_rates(group);
  if (logs.size() == 1) {
    const Summary summary = group.summary();
    group.samples_per_s_ci95 = summary.samples_per_s_ci95;
    if (group.samples_per_s_ci95) group.ci_basis = summary.ci_basis;
    return;
  }
  const auto count = static_cast<double>(logs.size());
  const double factor = std::exp(student_t95(count - 1) * std::sqrt(variance(logs) / count));
  group.samples_per_s_ci95 = Interval{*group.samples_per_s / factor, *group.samples_per_s * factor};
  group.ci_basis = "repeats";
}

void pool(Case& group) {
  WeightedMean seconds_per_sample;
  WeightedMean tokens_per_s;
  WeightedMean step_ms;
  std::array<WeightedMean, kPartCount> parts;
  for (const Result* run : group.runs) {
    if (!run->summary) continue;
    const auto steps = static_cast<double>(std::max<std::int64_t>(1, run->summary->steps));
    if (const Figure rate = rate_of(*run)) {
      const auto batch = static_cast<double>(run->summary->global_batch.value_or(1));
      seconds_per_sample.add(1 / *rate, steps * batch);
    }
    tokens_per_s.add(run->summary->tokens_per_s, steps * step_ms_of(*run));
    step_ms.add(run->summary->step_ms.mean, steps);
    const Ledger ledger = mean_ledger(*run);
    for (std::size_t i = 0; i < kPartCount; ++i) parts[i].add(ledger.ms[i], steps);
  }
  if (const Figure seconds = seconds_per_sample.value()) group.samples_per_s = 1 / *seconds;
  group.tokens_per_s = tokens_per_s.value();
  group.step_ms = step_ms.value();
  for (std::size_t i = 0; i < kPartCount; ++i) group.ledger_ms.ms[i] = parts[i].value();
  set_interval(group);
}

/// Whether a side needs its paths to tell its cases apart.
bool needs_paths(const Side& side, const Keys& keys) {
  std::set<Settings> exact;
  std::set<Settings> general;
  for (const Case& group : side.cases) {
    exact.insert(only(group.configuration, keys));
    general.insert(only(without_paths(group.configuration), keys));
  }
  return exact.size() > general.size();
}

bool holds_one_log(const Side& side) {
  std::set<std::optional<std::string>> files;
  for (const Case& group : side.cases) {
    const auto& log = group.first().imported;
    files.insert(log ? std::optional(log->file) : std::nullopt);
  }
  return files.size() == 1;
}

/// The versions in which a measured case differs from another on its side.
std::string software_suffix(const Side& side, const Case& group) {
  std::string suffix;
  for (const auto& entry : group.first().software) {
    const bool varies = std::any_of(side.cases.begin(), side.cases.end(), [&](const Case& other) {
      const auto found = other.first().software.find(entry.first);
      return !other.runs.empty() && found != other.first().software.end() &&
             found->second != entry.second;
    });
    if (varies && entry.second) suffix += fmt::format(", {} {}", entry.first, *entry.second);
  }
  return suffix;
}

/// The launch conditions in which a case differs from another with the same configuration.
std::string launch_suffix(const Side& side, const Case& group) {
  const Settings own = launch_conditions(group.first());
  Keys keys;
  for (const Case& other : side.cases) {
    if (!group.runs.empty() && !other.runs.empty() && !other.first().imported &&
        other.configuration == group.configuration)
      keys.merge(differing_keys(own, launch_conditions(other.first())));
  }
  std::string suffix;
  for (const std::string& key : keys) suffix += ", " + describe_setting(key, setting_of(own, key));
  return suffix;
}

/// For each case, the CPU model and power limit where those vary within the side; else empty.
std::vector<std::string> hardware_suffixes(const Side& side) {
  std::vector<Hardware> all;
  std::set<std::vector<std::string>> cpus;
  std::set<double> limits;
  for (const Case& group : side.cases) {
    const Hardware& hardware = all.emplace_back(hardware_of(group.first()));
    if (!hardware.cpu_models.empty()) cpus.insert(hardware.cpu_models);
    if (hardware.power_limit_w) limits.insert(*hardware.power_limit_w);
  }
  std::vector<std::string> suffixes;
  for (const Hardware& hardware : all) {
    std::string& suffix = suffixes.emplace_back();
    if (cpus.size() > 1 && !hardware.cpu_models.empty())
      suffix += ", " + join(hardware.cpu_models, " + ");
    if (limits.size() > 1 && hardware.power_limit_w)
      suffix += fmt::format(", {:.0f} W", *hardware.power_limit_w);
  }
  return suffixes;
}

}  // namespace

bool is_complete(const Result& result) {
  const bool stopped_log =
      result.imported && result.summary && result.status == Status::interrupted;
  return result.status == Status::complete || stopped_log;
}

bool is_copy(const Result& a, const Result& b) {
  if (a.started_at != b.started_at || a.status != b.status || a.repeat != b.repeat) return false;
  // Two measurements never agree in every digit.
  if (a.summary && b.summary) {
    const StepTimes& x = a.summary->step_ms;
    const StepTimes& y = b.summary->step_ms;
    return x.p50 && std::tie(x.mean, x.p50, x.max, a.summary->samples_per_s) ==
                        std::tie(y.mean, y.p50, y.max, b.summary->samples_per_s);
  }
  if (a.collectives && b.collectives) {
    return std::ranges::equal(a.collectives->rows, b.collectives->rows, {}, &CollectiveRow::time_us,
                              &CollectiveRow::time_us);
  }
  return a.loader_study && b.loader_study &&
         std::ranges::equal(a.loader_study->warm, b.loader_study->warm, {},
                            &LoaderPoint::images_per_s, &LoaderPoint::images_per_s);
}

std::optional<std::string> Case::kind_of_data() const {
  if (has_caveat("synthetic_data")) return "synthetic";
  if (!configuration.contains("data")) return std::nullopt;
  return to_text(without_paths(only(configuration, {"data"})).at("data"));
}

std::vector<std::string> Case::caveats() const {
  std::vector<std::string> all;
  for (const Result* run : runs.empty() ? unfinished : runs) {
    for (const std::string& caveat : run->caveats) {
      if (std::find(all.begin(), all.end(), caveat) == all.end()) all.push_back(caveat);
    }
  }
  return all;
}

bool Case::has_caveat(std::string_view caveat) const {
  return std::any_of(runs.begin(), runs.end(),
                     [&](const Result* run) { return ddpbench::has_caveat(*run, caveat); });
}

std::vector<Case> group_repeats(const std::vector<const Result*>& results) {
  std::vector<Case> cases;
  std::map<std::tuple<std::string, Source, Settings>, std::vector<std::size_t>> alike;
  for (const Result* result : results) {
    Settings configuration = configuration_of(*result);
    auto& candidates = alike[{result->label, result->source, configuration}];
    auto found = std::find_if(candidates.begin(), candidates.end(),
                              [&](std::size_t i) { return belongs(*result, cases[i]); });
    if (found == candidates.end()) {
      found = candidates.insert(found, cases.size());
      cases.push_back({.configuration = std::move(configuration)});
    }
    Case& group = cases[*found];
    if (std::ranges::any_of(group.runs,
                            [&](const Result* run) { return is_copy(*run, *result); })) {
      ++group.copies;
    } else {
      (is_complete(*result) ? group.runs : group.unfinished).push_back(result);
    }
  }
  for (Case& group : cases) pool(group);
  return cases;
}

bool have_same_samples(const Case& a, const Case& b) {
  if (a.unit() != b.unit()) return false;
  if (!a.tokens_per_s || !b.tokens_per_s || !a.samples_per_s || !b.samples_per_s) return true;
  // A job that pads each batch to its longest sequence has a slightly different mean in each run.
  constexpr double kMostLengthChange = 0.05;
  const double lengths = *a.tokens_per_s / *a.samples_per_s / (*b.tokens_per_s / *b.samples_per_s);
  return std::abs(std::log(lengths)) < kMostLengthChange;
}

bool has_higher_rate(const Case& a, const Case& b) {
  return a.tokens_per_s && b.tokens_per_s ? a.tokens_per_s > b.tokens_per_s
                                          : a.samples_per_s > b.samples_per_s;
}

Keys varied_keys(const std::vector<Case>& cases) {
  Keys keys;
  std::set<Setting> optimizers;
  for (const Case& group : cases) {
    keys.merge(differing_keys(cases.front().configuration, group.configuration));
    if (!is_tuned(group.first())) optimizers.insert(setting_of(group.configuration, "optimizer"));
  }
  // The tuned engine brings its own optimizer, which is then no choice of the user's.
  if (optimizers.size() < 2) keys.erase("optimizer");
  return keys;
}

namespace {

/// The lesser keys that change only together with the workload, as `workers` does if one model
/// reads tokens.
Keys keys_of_workloads(const std::vector<Side>& sides, Keys varied) {
  if (!varied.contains("workload")) return {};
  for (const std::string& key : kHeadlineKeys) varied.erase(key);
  for (const Side& side : sides) {
    std::map<Setting, const Settings*> first_of_workload;
    for (const Case& group : side.cases) {
      const Settings& own = group.configuration;
      const auto first = first_of_workload.emplace(setting_of(own, "workload"), &own).first;
      for (const std::string& key : differing_keys(*first->second, own)) varied.erase(key);
    }
  }
  return varied;
}

void name_cases_for(std::vector<Side>& sides, bool for_readers) {
  Keys keys;
  for (const Side& side : sides) keys.merge(varied_keys(side.cases));
  if (keys.empty()) keys = {"workload"};
  const Keys implied = for_readers ? keys_of_workloads(sides, keys) : Keys{};
  for (Side& side : sides) {
    const bool paths = needs_paths(side, keys);
    std::map<std::string, int> uses;
    std::set<std::string> labels;
    for (const Case& group : side.cases) labels.insert(group.first().label);
    const bool one_file = holds_one_log(side);
    const std::vector<std::string> suffixes = hardware_suffixes(side);
    for (std::size_t i = 0; i < side.cases.size(); ++i) {
      Case& group = side.cases[i];
      Settings shown = only(paths ? group.configuration : without_paths(group.configuration), keys);
      std::erase_if(shown, [&](const auto& entry) {
        return implied.contains(entry.first) &&
               (entry.first == "lr" || is_default_setting(entry.first, entry.second));
      });
      // A tuned case in a study leaves the names of the others as they are.
      if (shown.size() > 1 && !is_tuned(group.first())) shown.erase("engine");
      group.name = describe_settings(for_readers ? with_plain_data(shown, group.first()) : shown);
      if (group.name.empty()) group.name = "run";
      if (const auto& log = group.first().imported;
          labels.size() > 1 && log && log->run && one_file) {
        group.name =
            fmt::format("run {}{}", *log->run, group.name == "run" ? "" : ", " + group.name);
      } else if (labels.size() > 1) {
        group.name += " on " + group.first().label;
      }
      if (labels.size() == 1)
        group.name += suffixes[i] + software_suffix(side, group) + launch_suffix(side, group);
      if (const int use = ++uses[group.name]; use > 1) group.name += fmt::format(" #{}", use);
    }
  }
}

}  // namespace

void name_cases(std::vector<Side>& sides) {
  name_cases_for(sides, /*for_readers=*/false);
  for (Side& side : sides) {
    for (Case& group : side.cases) group.stored_name = group.name;
  }
  name_cases_for(sides, /*for_readers=*/true);
}

Ledger mean_ledger(const Result& result) {
  Ledger ledger;
  for (std::size_t i = 0; i < kPartCount; ++i) {
    WeightedMean part;
    for (const RankResult& rank : result.ranks) part.add(rank.ledger_ms.ms[i], 1);
    ledger.ms[i] = part.value();
  }
  if (result.ranks.empty() && result.summary) {
    ledger[Part::data_wait] = result.summary->data_wait_ms.mean;
  }
  return ledger;
}

const char* why_no_rate(const Case& measured) {
  return measured.first().source == Source::imported ? "give --global-batch"
                                                     : "its batch size was not observed";
}

std::vector<double> log_rates(const Case& measured) {
  std::vector<double> logs;
  for (const Result* run : measured.runs) {
    if (const Figure rate = rate_of(*run)) logs.push_back(std::log(*rate));
  }
  return logs;
}

}  // namespace ddpbench
