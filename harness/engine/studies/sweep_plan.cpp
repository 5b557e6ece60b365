#include "engine/studies/sweep_plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "config/config.hpp"
#include "config/options.hpp"
#include "engine/studies/studies.hpp"
#include "support/errors.hpp"

namespace ddpbench {
namespace {

constexpr std::size_t kMaxRuns = 9999;

/// A name that needs no quoting in a shell and copies to any file system.
std::string folder_name(std::size_t number, const std::string& case_name, int repeat) {
  constexpr std::size_t kLongestName = 100;
  std::string name = case_name.substr(0, kLongestName);
  std::replace_if(
      name.begin(), name.end(),
      [](unsigned char c) { return std::isalnum(c) == 0 && c != '=' && c != ',' && c != '.'; },
      '_');
  return fmt::format("{:04}-{}{}r{}", number, name, name.empty() ? "" : "-", repeat);
}

}  // namespace

bool SweepPlan::shares_autotuning(std::size_t run) const {
  const PlannedRun& before = runs.at(run - 1);
  const Settings& own = cases[runs.at(run).case_index].settings;
  Settings settings = cases[before.case_index].settings;
  for (const char* key : {"data", "sync_bn"}) settings[key] = own.at(key);
  return before.repeat == runs[run].repeat && settings == own;
}

SweepPlan plan_sweep(const StudyConfig& study, int launched) {
  SweepPlan plan;
  std::set<Settings> seen;
  const auto add = [&](std::vector<StudyCase> candidates) {
    for (StudyCase& candidate : candidates) {
      // A flag can turn an extra case into one of the combinations.
      if (!seen.insert(candidate.settings).second) continue;
      if (const auto reason = why_not_applicable(candidate.settings, launched)) {
        plan.skipped.push_back({candidate.name, *reason});
      } else {
        make_config(candidate.settings, launched, /*on_gpu=*/false);
        plan.cases.push_back(std::move(candidate));
      }
    }
  };
  add(expand(study));
  const std::size_t combinations = plan.cases.size();
  add(expand_extra_cases(study));
  if (plan.cases.empty())
    throw InputError("no case of the sweep applies: " + plan.skipped[0].reason);
  const int repeats = make_job_config(plan.cases[0].settings).repeats;
  if (plan.cases.size() * static_cast<std::size_t>(repeats) > kMaxRuns) {
    throw InputError(fmt::format("cases times repeats make more than {} runs", kMaxRuns));
  }
  // Extra cases are numbered apart, so that adding one renames no folder and a sweep can gain it.
  std::size_t regular_runs = 0;
  std::size_t extra_runs = 0;
  for (int repeat = 1; repeat <= repeats; ++repeat) {
    for (std::size_t i = 0; i < plan.cases.size(); ++i) {
      const std::string& name = plan.cases[i].name;
      plan.runs.push_back({i, repeat,
                           i < combinations ? folder_name(++regular_runs, name, repeat)
                                            : "extra-" + folder_name(++extra_runs, name, repeat)});
    }
  }
  return plan;
}

void check_same_sweep(const SweepIndex& stored, const SweepIndex& planned,
                      const std::string& origin) {
  const auto refuse = [&](const std::string& difference) {
    return InputError(fmt::format("{}: cannot resume, as {}; choose another folder with --out",
                                  origin, difference));
  };
  constexpr const char* kOtherRuns = "that sweep has other cases or ranks, or more repeats";
  if (stored.configs.size() != stored.runs.size()) throw refuse(kOtherRuns);
  // More repeats and extra cases only add runs.
  std::vector<const Settings*> configs;
  auto place = planned.runs.begin();
  for (const std::string& run : stored.runs) {
    place = std::find(place, planned.runs.end(), run);
    if (place == planned.runs.end()) throw refuse(kOtherRuns);
    configs.push_back(&planned.configs.at(static_cast<std::size_t>(place - planned.runs.begin())));
  }
  for (std::size_t i = 0; i < stored.configs.size(); ++i) {
    // Keys that were added since then cannot have been set, and a longer timeout is a usual remedy.
    for (const auto& [key, before] : stored.configs[i]) {
      const auto now = configs[i]->find(key);
      if (option_facts(key).free_on_resume || now == configs[i]->end() || now->second == before)
        continue;
      throw refuse(
          fmt::format("{} was {} and is now {}", key, to_text(before), to_text(now->second)));
    }
  }
}

std::string describe_sweep(const StudyConfig& study, int launched) {
  const SweepPlan plan = plan_sweep(study, launched);
  const auto shown = [](const std::string& name) {
    return name.empty() ? "(one configuration)" : name;
  };
  std::string text = fmt::format("{} case(s) x {} repeat(s) on {} launched rank(s):\n",
                                 plan.cases.size(), plan.runs.back().repeat, launched);
  for (const StudyCase& planned : plan.cases) text += fmt::format("  {}\n", shown(planned.name));
  if (!plan.skipped.empty()) text += fmt::format("{} skipped:\n", plan.skipped.size());
  for (const SkippedCase& skipped : plan.skipped) {
    text += fmt::format("  {}: {}\n", shown(skipped.case_name), skipped.reason);
  }
  return text;
}

}  // namespace ddpbench
