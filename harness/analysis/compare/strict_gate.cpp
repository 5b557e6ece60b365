#include "analysis/compare/strict_gate.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "config/options.hpp"

namespace ddpbench {
namespace {

/// With the batch and rank count that the run really had, which a log has in no setting.
Settings recorded_settings(const Case& measured) {
  Settings settings = without_paths(measured.configuration);
  // A null that a result of ours stores is a choice. An absent key is one that its version lacked.
  for (const auto& [key, value] : measured.first().config) {
    if (value == Setting{} && !measured.first().imported && !option_facts(key).incidental &&
        !option_facts(key).incidental_unless_swept)
      settings.try_emplace(key);
  }
  const Summary summary = measured.summary();
  if (summary.batch_size) settings["batch_size"] = *summary.batch_size;
  if (summary.global_batch) settings["global_batch"] = *summary.global_batch;
  if (summary.world_size) settings["world_size"] = std::int64_t{*summary.world_size};
  return settings;
}

}  // namespace

std::vector<std::string> unlike_settings(const Pair& pair) {
  const Settings baseline = recorded_settings(*pair.baseline);
  const Settings other = recorded_settings(*pair.other);
  std::vector<std::string> found;
  for (const std::string& key : differing_keys(baseline, other)) {
    if (!baseline.contains(key) || !other.contains(key)) continue;
    found.push_back(
        fmt::format("{} ({} against {})", key, to_text(other.at(key)), to_text(baseline.at(key))));
  }
  return found;
}

std::string why_undecided(const Pair& pair, double max_slowdown_percent) {
  const std::size_t repeats = std::min(pair.baseline->runs.size(), pair.other->runs.size());
  // Link and loader tests have no interval, so the medians of 3 repeats decide.
  if (!pair.ratio) return repeats < 3 ? "a link or loader test needs 3 repeats on each side" : "";
  const auto in_percent = [](double ratio) { return fmt::format("{:+.1f}%", 100 * (ratio - 1)); };
  const auto& interval = pair.ratio->ci95;
  if (!interval) {
    return fmt::format(
        "the rate changed by {}, but a single run cannot tell that from noise. Measure 3 repeats "
        "or more on each side",
        in_percent(pair.ratio->value));
  }
  const double limit = 1 - max_slowdown_percent / 100;
  if ((*interval)[0] >= limit - 1e-9 || (*interval)[1] < limit) return "";
  return fmt::format(
      "the rate changed by {}, but the true change may be from {} to {}. Measure more repeats",
      in_percent(pair.ratio->value), in_percent((*interval)[0]), in_percent((*interval)[1]));
}

}  // namespace ddpbench
