#include "analysis/compare/configuration.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "analysis/compare/data_words.hpp"
#include "config/options.hpp"
#include "config/workload_spec.hpp"
#include "support/text.hpp"

namespace ddpbench {

Settings configuration_of(const Result& result) {
  // A sweep names each case by its own keys: "warmup=0,steps=3".
  const std::string name = "," + result.case_name.value_or("");
  const auto is_incidental = [&](const std::string& key) {
    const OptionFacts facts = option_facts(key);
    return facts.incidental ||
           (facts.incidental_unless_swept && name.find("," + key + "=") == std::string::npos);
  };
  Settings configuration = result.config;
  std::erase_if(configuration, [&](const auto& entry) {
    return is_incidental(entry.first) || entry.second == Setting{};
  });
  if (result.collectives && result.collectives->operation) {
    configuration["operation"] = *result.collectives->operation;
  }
  return configuration;
}

Settings without_paths(Settings configuration) {
  for (auto& [key, value] : configuration) {
    const char* word = option_facts(key).any_path;
    if (word != nullptr && is_path_setting(key, to_text(value))) value = std::string(word);
  }
  return configuration;
}

Setting setting_of(const Settings& settings, const std::string& key) {
  const auto found = settings.find(key);
  return found == settings.end() ? Setting{} : found->second;
}

Settings only(const Settings& settings, const Keys& keys) {
  Settings kept = settings;
  std::erase_if(kept, [&](const auto& entry) { return !keys.contains(entry.first); });
  return kept;
}

Keys differing_keys(const Settings& a, const Settings& b) {
  Keys keys;
  for (const Settings* settings : {&a, &b}) {
    for (const auto& entry : *settings) {
      if (setting_of(a, entry.first) != setting_of(b, entry.first)) keys.insert(entry.first);
    }
  }
  return keys;
}

bool is_default_setting(const std::string& key, const Setting& value) {
  static const Settings defaults = [] {
    Settings common = default_settings();
    // The reader build knows no workload's own keys, and both builds must print the same.
    for (const WorkloadSpec* spec : workload_specs()) {
      for (const Option& option : spec->own_options) common.erase(option.key);
    }
    common["lr"] = WorkloadSpec{}.default_lr;  // A result stores what `auto` stood for.
    return common;
  }();
  return setting_of(defaults, key) == value;
}

std::string describe_setting(const std::string& key, const Setting& value) {
  std::string text = to_text(value);
  if (value == Setting{}) return "no " + key;
  if (key == "workload" || key == "precision" || key == "engine" || key == "operation") return text;
  if (key == "channels_last") return text == "true" ? "channels-last" : "NCHW";
  if (key == "sync_bn") return text == "true" ? "SyncBN" : "plain BN";
  if (key == "data") return text == "real" ? "real data" : text;
  if (key == "world_size") return text + (text == "1" ? " rank" : " ranks");
  if (key == "batch_size") return "batch " + text;
  if (key == "global_batch") return "global batch " + text;
  return key + "=" + text;
}

std::string describe_change(const std::string& key, const Setting& from, const Setting& to,
                            const Result& run) {
  const auto general = [&](const Setting& value) {
    return value == Setting{} ? value : without_paths({{key, value}}).at(key);
  };
  const bool paths = general(from) == general(to);
  const auto words = [&](const Setting& value) {
    return describe_settings(with_plain_data({{key, paths ? value : general(value)}}, run));
  };
  return words(from) + " to " + words(to);
}

std::string describe_settings(const Settings& settings) {
  static constexpr std::array kFirst = {"workload", "engine", "precision", "channels_last",
                                        "sync_bn",  "data",   "batch_size"};
  Settings rest = settings;
  std::vector<std::string> words;
  for (const char* key : kFirst) {
    if (auto entry = rest.extract(key)) words.push_back(describe_setting(key, entry.mapped()));
  }
  for (const auto& [key, value] : rest) words.push_back(describe_setting(key, value));
  return join(words, ", ");
}

std::optional<std::string> gpu_of(const Result& result) {
  std::set<std::string> names;
  for (const RankResult& rank : result.ranks) {
    if (rank.gpu) names.insert(*rank.gpu);
  }
  if (names.empty()) return std::nullopt;
  return join({names.begin(), names.end()}, " + ");
}

}  // namespace ddpbench
