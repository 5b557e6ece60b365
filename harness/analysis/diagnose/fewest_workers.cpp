#include "analysis/diagnose/fewest_workers.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "support/text.hpp"

namespace ddpbench {
namespace {

/// A gain's number of workers, if it changes that, and its other changes.
std::pair<Figure, Settings> split_changes(const Diagnosis& diagnosis, const Remedy& remedy) {
  const auto found = std::ranges::find(diagnosis.experiments, remedy.experiment, &Experiment::name);
  if (remedy.verdict != "gain" || found == diagnosis.experiments.end()) return {};
  Settings others = found->changes;
  const auto workers = others.extract("workers");
  return {workers ? parse_number(to_text(workers.mapped())) : std::nullopt, std::move(others)};
}

/// The gain with the fewest workers that is as fast within the noise, and changes nothing more.
const Remedy& leanest_like(const Diagnosis& diagnosis, const Remedy& fastest) {
  auto [fewest, others] = split_changes(diagnosis, fastest);
  const double least = fastest.speedup.value_or(0) * (1 - fastest.noise.value_or(0));
  const Remedy* leanest = &fastest;
  for (const Remedy& rival : diagnosis.remedies) {
    const auto [workers, rest] = split_changes(diagnosis, rival);
    if (workers && workers < fewest && rival.speedup >= least &&
        std::ranges::includes(others, rest)) {
      leanest = &rival;
      fewest = workers;
    }
  }
  return *leanest;
}

}  // namespace

std::vector<Remedy> with_fewest_workers(const Diagnosis& diagnosis) {
  std::vector<Remedy> kept;
  std::map<Settings, std::size_t> places;
  for (const Remedy& remedy : diagnosis.remedies) {
    const Remedy& chosen = leanest_like(diagnosis, remedy);
    const auto [workers, others] = split_changes(diagnosis, chosen);
    if (!workers || places.emplace(others, kept.size()).second) kept.push_back(chosen);
    // Workers that were only tried after the first gain have no cause of their own.
    if (workers && !kept[places[others]].cause) kept[places[others]].cause = remedy.cause;
  }
  return kept;
}

std::vector<Remedy> changes_to_make(const Diagnosis& diagnosis) {
  std::vector<Remedy> changes;
  const auto best = std::ranges::find(diagnosis.remedies, diagnosis.best, &Remedy::experiment);
  if (best == diagnosis.remedies.end()) return changes;
  changes.push_back(*best);
  const Figure best_workers = split_changes(diagnosis, *best).first;
  for (const Remedy& remedy : with_fewest_workers(diagnosis)) {
    if (remedy.verdict != "gain" || !remedy.cause || remedy.experiment == best->experiment)
      continue;
    const Figure workers = split_changes(diagnosis, remedy).first;
    if (!workers || !best_workers || workers == best_workers) changes.push_back(remedy);
  }
  return changes;
}

}  // namespace ddpbench
