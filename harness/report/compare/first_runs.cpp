#include "report/compare/first_runs.hpp"

#include <fmt/core.h>

#include "report/document/wording.hpp"
#include "report/run/epoch_blocks.hpp"

namespace ddpbench {

std::string title_of(const Side& side, const Case& group) {
  return side.name + (side.cases.size() > 1 ? ": " + group.name : "");
}

std::string title_of_first_run(const Side& side, const Case& group) {
  return title_of(side, group) + (group.runs.size() > 1
                                      ? fmt::format(" (the first of {} repeats)", group.runs.size())
                                      : "");
}

std::vector<ProfiledPair> profiled_pairs(const Report& report) {
  std::vector<ProfiledPair> pairs;
  for (const Comparison& comparison : report.comparisons) {
    for (const Pair& pair : comparison.pairs) {
      if (const auto layers = slower_layers(pair)) {
        pairs.push_back({title_of_first_run(*comparison.other, *pair.other), *layers});
      }
    }
  }
  return pairs;
}

std::vector<std::string> first_run_conclusions(const Report& report) {
  constexpr std::size_t kMostLines = 4;
  std::vector<std::string> lines;
  for (const auto& [title, layers] : profiled_pairs(report)) {
    if (layers.empty()) continue;
    lines.push_back(fmt::format("The layer that lost most in {} is {}: {} per step against {}.",
                                title, layers[0].other->name, quantity(layers[0].other->ms(), "ms"),
                                quantity(layers[0].baseline->ms(), "ms")));
  }
  for (const Side& side : report.sides) {
    for (const Case& group : side.cases) {
      const auto& epochs = group.first().epochs;
      const std::string text = epochs ? describe_accuracy(*epochs) : "";
      if (text.empty()) continue;
      lines.push_back(report.stored.size() > 1 ? title_of_first_run(side, group) + ": " + text
                                               : text);
    }
  }
  // A long list would bury the rest, and the sections hold it all.
  if (lines.size() > kMostLines) lines.clear();
  return lines;
}

}  // namespace ddpbench
