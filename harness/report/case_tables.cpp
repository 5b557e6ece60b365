#include "report/case_tables.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "report/rank_tables.hpp"
#include "report/run_text.hpp"
#include "report/wording.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

std::string unfinished_reason(const Result& run) {
  std::string reason = run.error.value_or(run.status == Status::running ? "still running, or killed"
                                                                        : "no reason was recorded");
  if (run.summary && run.summary->images_per_s) {
    reason +=
        fmt::format(" ({} over {} steps until then)",
                    quantity(run.summary->images_per_s, "images/s"), whole(run.summary->steps));
  }
  return reason;
}

std::set<std::string> notes_on(const Case& group) {
  std::set<std::string> notes;
  for (const Result* run : group.runs.empty() ? group.unfinished : group.runs) {
    const Sentences sentences = run_warnings(*run);
    notes.insert(sentences.items.begin(), sentences.items.end());
  }
  return notes;
}

/// Where a note applies within a side: nothing to say when it applies to every measured case.
std::string scope_in(const Side& side, const std::vector<const Case*>& cases) {
  const auto measured = std::count_if(side.cases.begin(), side.cases.end(),
                                      [](const Case& group) { return !group.runs.empty(); });
  const auto covered = std::count_if(cases.begin(), cases.end(),
                                     [](const Case* group) { return !group->runs.empty(); });
  if (covered == measured) return "";
  return cases.size() == 1 ? cases.front()->name : counted(cases.size(), "case");
}

}  // namespace

std::string machine_cell(const std::vector<Side>& sides, const Side& side) {
  return sides.size() > 1 ? side.name : "";
}

Table throughput_table(const std::vector<Side>& sides) {
  Table table{{text_column("machine"),
               text_column("case"),
               text_column("effective precision"),
               {"runs"},
               {"images/s"},
               {"95% interval"},
               {"step (ms)"},
               {"global batch"},
               text_column("source and caveats")}};
  for (const Side& side : sides) {
    for (const Case& group : side.cases) {
      if (group.runs.empty()) continue;
      std::vector<std::string> notes = group.caveats();
      notes.emplace(notes.begin(), name_of(group.first().source));
      table.add({machine_cell(sides, side), group.name,
                 group.first().precision_effective.value_or("unknown"),
                 std::to_string(group.runs.size()), number(group.images_per_s),
                 span_of(group.images_per_s_ci95), number(group.step_ms),
                 whole(group.summary().global_batch), join(notes, ", ")});
    }
  }
  return table;
}

Table ledger_table(const std::vector<Side>& sides) {
  Table table{{text_column("machine"), text_column("case")}};
  for (std::size_t i = 0; i < kPartCount; ++i) table.columns.push_back({part_title(i)});
  for (const Side& side : sides) {
    for (const Case& group : side.cases) {
      const auto& parts = group.ledger_ms.ms;
      if (std::none_of(parts.begin(), parts.end(), [](const Figure& ms) { return ms; })) continue;
      std::vector<std::string> cells = {machine_cell(sides, side), group.name};
      for (const Figure& ms : parts) cells.push_back(fixed(ms, 2));
      table.add(cells);
    }
  }
  return table;
}

Table unfinished_table(const std::vector<Side>& sides) {
  Table table{{text_column("machine"),
               text_column("case"),
               {"repeat"},
               text_column("status"),
               text_column("source"),
               text_column("reason")}};
  for (const Side& side : sides) {
    for (const Case& group : side.cases) {
      for (const Result* run : group.unfinished) {
        table.add({machine_cell(sides, side), group.name, whole(run->repeat),
                   std::string(name_of(run->status)), std::string(name_of(run->source)),
                   unfinished_reason(*run)});
      }
    }
    for (const SkippedCase& skipped : side.skipped) {
      table.add({machine_cell(sides, side), skipped.case_name, kUnknown, "skipped", kUnknown,
                 skipped.reason});
    }
  }
  return table;
}

Sentences caveat_sentences(const std::vector<Side>& sides) {
  std::map<std::string, std::vector<std::string>> places;
  for (const Side& side : sides) {
    std::map<std::string, std::vector<const Case*>> cases;
    for (const Case& group : side.cases) {
      for (const std::string& note : notes_on(group)) cases[note].push_back(&group);
    }
    for (const auto& [note, where] : cases) {
      const std::string scope = scope_in(side, where);
      if (sides.size() == 1) {
        places[note].push_back(scope.empty() ? "all cases" : scope);
      } else {
        places[note].push_back(scope.empty() ? side.name : side.name + ": " + scope);
      }
    }
  }
  Sentences sentences{.tone = Tone::warning};
  for (const auto& [note, where] : places) {
    sentences.items.push_back(fmt::format("{} ({})", note, join(where, "; ")));
  }
  return sentences;
}

}  // namespace ddpbench
