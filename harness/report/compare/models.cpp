#include "report/compare/models.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "analysis/findings/run_facts.hpp"
#include "report/document/wording.hpp"
#include "results/schema/caveats.hpp"

namespace ddpbench {
namespace {

Settings chosen_sizes(const Result& run) {
  return only(configuration_of(run), {"transformer_layers", "transformer_width"});
}

}  // namespace

std::vector<const Case*> fastest_of_each_model(const Side& side, std::optional<bool> only_tuned) {
  std::vector<const Case*> fastest;
  for (const Case& group : side.cases) {
    if (!group.comparable() || (only_tuned && is_tuned(group.first()) != *only_tuned)) continue;
    const auto rival = std::ranges::find_if(fastest, [&](const Case* other) {
      return other->unit() == group.unit() && setting_of(other->configuration, "workload") ==
                                                  setting_of(group.configuration, "workload");
    });
    if (rival == fastest.end()) {
      fastest.push_back(&group);
    } else if (has_higher_rate(group, **rival)) {
      *rival = &group;
    }
  }
  return fastest;
}

bool is_resized(const Result& run) { return !chosen_sizes(run).empty(); }

bool counts_as_loaded(const Result& run) {
  return has_caveat(run, "batch_spans_steps") || has_caveat(run, "batch_differs_from_input");
}

std::vector<std::string> model_doubts(const std::vector<Side>& sides) {
  std::set<std::string> eager;
  std::set<std::string> resized;
  std::set<std::string> as_loaded;
  for (const Side& side : sides) {
    for (const Case& group : side.cases) {
      if (!group.comparable()) continue;
      const Result& run = group.first();
      const std::string model = setting_of(run, "workload");
      if (is_transformer(run) && computes_on_gpu(run)) eager.insert(model);
      if (counts_as_loaded(run)) as_loaded.insert(side.name);
      if (is_resized(run))
        resized.insert(fmt::format("{} ({})", model, describe_settings(chosen_sizes(run))));
    }
  }
  std::vector<std::string> doubts;
  if (!resized.empty()) {
    doubts.push_back(fmt::format("The figures for {} are not those of the published model.",
                                 listed({resized.begin(), resized.end()})));
  }
  if (!as_loaded.empty()) {
    doubts.push_back(fmt::format(
        "The rate of {} counts what the DataLoader gives, and the model trains on another number "
        "of samples. Compare the step times too.",
        listed({as_loaded.begin(), as_loaded.end()})));
  }
  if (!eager.empty()) {
    doubts.push_back(
        fmt::format("{} ran in eager mode. With torch.compile the rates are usually higher, and "
                    "machines may gain by different amounts.",
                    listed({eager.begin(), eager.end()})));
  }
  return doubts;
}

}  // namespace ddpbench
