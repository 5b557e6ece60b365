#include "report/run/run_extras.hpp"

#include <fmt/core.h>

#include "report/document/wording.hpp"
#include "report/run/epoch_sections.hpp"
#include "report/run/profile_sections.hpp"
#include "report/run/timer_section.hpp"

namespace ddpbench {
namespace {

std::string title_of(const Side& side, const Case& group) {
  return side.name + (side.cases.size() > 1 ? ": " + group.name : "");
}

/// Epochs, timers and profiles are not pooled over repeats.
std::string title_of_first_run(const Side& side, const Case& group) {
  return title_of(side, group) + (group.runs.size() > 1
                                      ? fmt::format(" (the first of {} repeats)", group.runs.size())
                                      : "");
}

std::string title_of_phases(Status status, const EpochReport& report) {
  if (status == Status::complete || report.rows.empty()) return "Phases of the whole job";
  return fmt::format("Phases up to the end of epoch {}", report.rows.back().epoch);
}

void for_each_profiled_pair(const Study& study, const auto& visit) {
  for (const Comparison& comparison : study.comparisons) {
    for (const Pair& pair : comparison.pairs) {
      if (const auto layers = slower_layers(pair)) {
        visit(title_of_first_run(*comparison.other, *pair.other), *layers);
      }
    }
  }
}

}  // namespace

void add_run_extras(Document& document, const Result& result, int level) {
  if (result.epochs) {
    document.add_section({"Epochs", level}, epoch_blocks(*result.epochs));
    document.add_section({title_of_phases(result.status, *result.epochs), level},
                         job_phase_blocks(*result.epochs));
  }
  if (result.timers) document.add_section({"Timers", level}, timer_blocks(result));
  if (result.profile) add_profile_sections(document, result, level);
}

void add_study_extras(Document& document, const Study& study) {
  for_each_profiled_pair(study, [&](const std::string& title, const auto& layers) {
    document.add_section({"Layers that got slower in " + title}, slower_layer_blocks(layers));
  });
  for (const Side& side : study.sides) {
    for (const Case& group : side.cases) {
      Document own;
      add_run_extras(own, group.first(), 3);
      document.add_section({"Details of " + title_of_first_run(side, group)},
                           std::move(own.blocks));
    }
  }
}

std::vector<std::string> extra_conclusions(const Study& study) {
  constexpr std::size_t kMostLines = 4;
  std::vector<std::string> lines;
  for_each_profiled_pair(study, [&](const std::string& title, const auto& layers) {
    if (layers.empty()) return;
    lines.push_back(fmt::format("The layer that lost most in {} is {}: {} per step against {}.",
                                title, layers[0].other->name, quantity(layers[0].other->ms(), "ms"),
                                quantity(layers[0].baseline->ms(), "ms")));
  });
  for (const Side& side : study.sides) {
    for (const Case& group : side.cases) {
      const auto& epochs = group.first().epochs;
      const std::string text = epochs ? describe_accuracy(*epochs) : "";
      if (text.empty()) continue;
      lines.push_back(study.stored.size() > 1 ? title_of_first_run(side, group) + ": " + text
                                              : text);
    }
  }
  // A long list would bury the rest, and the sections hold it all.
  if (lines.size() > kMostLines) lines.clear();
  return lines;
}

}  // namespace ddpbench
