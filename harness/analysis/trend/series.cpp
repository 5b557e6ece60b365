#include "analysis/trend/series.hpp"

#include <ctime>
#include <map>
#include <set>

#include "analysis/compare/configuration.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

struct DescribedRun {
  const Result* result;
  Settings settings;
};
using DescribedRuns = std::vector<const DescribedRun*>;

Settings settings_over_time(const Result& result) {
  Settings settings = without_paths(configuration_of(result));
  settings["label"] = result.label;
  if (!result.machine.hosts.empty()) settings["host"] = host_names_of(result);
  if (result.case_name) settings["case"] = *result.case_name;
  if (result.summary && result.summary->unit_name() != "images")
    settings["unit"] = result.summary->unit_name();
  if (result.collectives) settings["test"] = std::string("link");
  if (result.loader_study) settings["test"] = std::string("loader");
  return settings;
}

/// Trying each new value once and going back is still one history.
bool goes_back_and_forth(const DescribedRuns& runs, const std::string& key) {
  std::set<Setting> values;
  std::size_t switches = 0;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    const Setting value = setting_of(runs[i]->settings, key);
    values.insert(value);
    if (i > 0 && value != setting_of(runs[i - 1]->settings, key)) ++switches;
  }
  return switches > 2 * (values.size() - 1);
}

std::optional<std::string> key_to_split_by(const DescribedRuns& runs) {
  static const Keys other_work = {"workload",
                                  "data",
                                  "image_size",
                                  "sequence_length",
                                  "transformer_layers",
                                  "transformer_width",
                                  "case",
                                  "unit",
                                  "test",
                                  "operation"};
  Keys varied;
  for (const DescribedRun* run : runs)
    varied.merge(differing_keys(runs[0]->settings, run->settings));
  for (const std::string& key : varied) {
    if (other_work.contains(key)) return key;
  }
  for (const std::string& key : varied) {
    if (goes_back_and_forth(runs, key)) return key;
  }
  return std::nullopt;
}

void add_series(const DescribedRuns& runs, std::vector<RunSeries>& all) {
  if (const auto key = key_to_split_by(runs)) {
    std::map<Setting, DescribedRuns> parts;
    for (const DescribedRun* run : runs) parts[setting_of(run->settings, *key)].push_back(run);
    for (const auto& part : parts) add_series(part.second, all);
    return;
  }
  RunSeries& series = all.emplace_back(RunSeries{runs[0]->settings});
  for (const DescribedRun* run : runs) {
    series.runs.push_back(run->result);
    for (const std::string& key : differing_keys(series.identity, run->settings))
      series.identity.erase(key);
  }
}

}  // namespace

std::optional<std::int64_t> start_time_of(const Result& result) {
  std::tm time{};
  if (!result.started_at ||
      strptime(result.started_at->c_str(), "%Y-%m-%dT%H:%M:%S%z", &time) == nullptr)
    return std::nullopt;
  const std::int64_t offset = time.tm_gmtoff;
  return timegm(&time) - offset;
}

std::string host_names_of(const Result& result) {
  std::vector<std::string> names;
  names.reserve(result.machine.hosts.size());
  for (const HostInfo& host : result.machine.hosts) names.push_back(host.name);
  return join(names, ", ");
}

std::vector<RunSeries> split_into_series(const std::vector<const Result*>& results) {
  std::vector<DescribedRun> described;
  described.reserve(results.size());
  DescribedRuns runs;
  runs.reserve(results.size());
  for (const Result* result : results)
    runs.push_back(&described.emplace_back(DescribedRun{result, settings_over_time(*result)}));
  std::vector<RunSeries> all;
  if (!runs.empty()) add_series(runs, all);
  return all;
}

}  // namespace ddpbench
