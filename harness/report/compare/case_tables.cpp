#include "report/compare/case_tables.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "analysis/findings/run_facts.hpp"
#include "report/compare/rate_labels.hpp"
#include "report/document/wording.hpp"
#include "report/run/engine_text.hpp"
#include "report/run/rank_tables.hpp"
#include "report/run/run_blocks.hpp"
#include "report/run/units.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

std::string unfinished_reason(const Result& run) {
  std::string reason = run.error.value_or(run.status == Status::running ? "still running, or killed"
                                                                        : "no reason was recorded");
  if (run.summary && run.summary->samples_per_s) {
    reason += fmt::format(" ({} over {} steps until then)",
                          quantity(run.summary->samples_per_s, rate_unit(run)),
                          whole(run.summary->steps));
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
  // A long table leaves out a batch that never changes, to make room for its names.
  constexpr std::size_t kBatchColumn = 8;
  const RateLabels rates(sides);
  std::set<std::optional<std::int64_t>> batches;
  Table table{{text_column("machine"),
               text_column("case"),
               text_column("effective precision"),
               {"runs"},
               {rates.title()},
               {"95% interval"},
               {"tokens/s"},
               {"step (ms)"},
               {"global batch"},
               text_column("source and caveats")}};
  for (const Side& side : sides) {
    for (const Case& group : side.cases) {
      if (group.runs.empty() || !group.first().summary) continue;
      std::vector<std::string> notes = group.caveats();
      notes.emplace(notes.begin(), name_of(group.first().source));
      table.add({machine_cell(sides, side), group.name,
                 group.first().precision_effective.value_or("unknown"),
                 std::to_string(group.runs.size()), rates.cell(group),
                 span_of(group.samples_per_s_ci95), number(group.tokens_per_s),
                 number(group.step_ms), whole(group.summary().global_batch), join(notes, ", ")});
      batches.insert(group.summary().global_batch);
    }
  }
  if (batches.size() == 1 && table.rows.size() > 4) {
    for (Row& row : table.rows) row.cells[kBatchColumn].clear();
  }
  table.grouped = true;
  return table;
}

Table allreduce_table(const std::vector<Side>& sides) {
  Table table{{text_column("machine"),
               text_column("case"),
               text_column("transport"),
               {"per step (MiB)"},
               {"total (ms)"},
               {"exposed (ms)"},
               {"bus bandwidth (GB/s)"}},
              {},
              true};
  for (const Side& side : sides) {
    for (const Case& group : side.cases) {
      const auto& cost = group.first().allreduce;
      if (group.runs.empty() || !cost) continue;
      table.add({machine_cell(sides, side), group.name, cost->transport,
                 mebibytes(cost->bytes_per_step), number(cost->total_ms), number(cost->exposed_ms),
                 number(cost->bus_gb_per_s)});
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
  table.grouped = true;
  return table;
}

Table engine_table(const std::vector<Side>& sides) {
  Table table{
      {text_column("machine"), text_column("case"), text_column("engine"),
       text_column("tuned parts"), text_column("decoder"), text_column("images decoded by")},
      {},
      true};
  for (const Side& side : sides) {
    for (const Case& group : side.cases) {
      const Result& run = group.first();
      const std::string decoder = decoder_of(run);
      const bool as_pytorch = !is_tuned(run) && (decoder.empty() || decoder == "reference");
      if (group.runs.empty() || as_pytorch) continue;
      table.add({machine_cell(sides, side), group.name, setting_of(run, "engine"),
                 describe_tuned_parts(run), decoder, describe_decoded(group.runs)});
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
  table.grouped = true;
  return table;
}

Sentences caveat_sentences(const std::vector<Side>& sides) {
  // The machines, by note and then by its scope on them.
  std::map<std::string, std::map<std::string, std::vector<std::string>>> places;
  for (const Side& side : sides) {
    std::map<std::string, std::vector<const Case*>> cases;
    for (const Case& group : side.cases) {
      for (const std::string& note : notes_on(group)) cases[note].push_back(&group);
    }
    for (const auto& [note, where] : cases)
      places[note][scope_in(side, where)].push_back(side.name);
  }
  Sentences sentences{.tone = Tone::warning};
  for (const auto& [note, scopes] : places) {
    std::vector<std::string> where;
    for (const auto& [scope, names] : scopes) {
      const std::string machines =
          names.size() == sides.size() ? "every machine" : listed(names, sides.size());
      if (sides.size() == 1) {
        where.push_back(scope.empty() ? "all cases" : scope);
      } else {
        where.push_back(scope.empty() ? machines : fmt::format("{} on {}", scope, machines));
      }
    }
    sentences.items.push_back(fmt::format("{} ({})", note, join(where, "; ")));
  }
  return sentences;
}

}  // namespace ddpbench
