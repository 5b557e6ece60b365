#include "report/terminal/sweep_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "analysis/compare/data_words.hpp"
#include "analysis/compare/median_run.hpp"
#include "analysis/findings/findings.hpp"
#include "report/compare/case_tables.hpp"
#include "report/compare/models.hpp"
#include "report/compare/rate_labels.hpp"
#include "report/document/wording.hpp"
#include "report/run/epoch_blocks.hpp"
#include "report/run/finding_blocks.hpp"
#include "support/verbosity.hpp"

namespace ddpbench {
namespace {

/// A case that only validates has no row in the table of rates.
Sentences accuracies(const Side& side) {
  Sentences lines;
  for (const Case& group : side.cases) {
    const auto& epochs = group.first().epochs;
    if (const std::string text = epochs ? describe_accuracy(*epochs) : ""; !text.empty()) {
      lines.items.push_back(group.name + (group.runs.size() > 1 ? ", first repeat: " : ": ") +
                            text);
    }
  }
  return lines;
}

/// Each fault once, with the cases that have it.
std::vector<std::string> faults_of_sweep(const Side& side) {
  std::map<std::string, std::vector<std::string>> cases;
  for (const Case& group : side.cases) {
    const Result* run = median_run(group);
    if (run == nullptr) continue;
    for (const Finding& finding : findings_of(*run)) {
      if (cause_of(finding).advice || is_minor(finding, *run)) continue;
      const Figure share = share_of(finding, *run);
      cases[headline_of(finding, *run)].push_back(fmt::format(
          "\"{}\"{}", group.name, share ? " (" + percent(share) + " of the time)" : ""));
    }
  }
  std::vector<std::string> lines;
  lines.reserve(cases.size());
  for (const auto& [headline, names] : cases)
    lines.push_back(fmt::format("{} in {}.", headline, listed(names, 3)));
  return lines;
}

Sentences answer_on_sweep(const std::vector<Side>& sides) {
  const Side& side = sides.front();
  Sentences answer{.tone = Tone::conclusion};
  const std::vector<const Case*> stock = fastest_of_each_model(side, /*only_tuned=*/false);
  const bool one_model = fastest_of_each_model(side).size() == 1;
  for (const Case* best : stock) {
    const std::string rate = describe_rate(*best);
    if (side.cases.size() == 1) {
      answer.items.push_back(fmt::format("{} trains at {}.", best->first().label, rate));
    } else if (side.cases.size() == stock.size()) {
      answer.items.push_back(fmt::format("\"{}\" trains at {}.", best->name, rate));
    } else {
      answer.items.push_back(
          fmt::format("With PyTorch's kernels, \"{}\" has the highest rate{}: {}.", best->name,
                      one_model ? "" : " for its model", rate));
    }
  }
  for (const Case* best : fastest_of_each_model(side, /*only_tuned=*/true)) {
    answer.items.push_back(
        fmt::format("The tuned engine reaches {}{}. You cannot turn it on in PyTorch.",
                    describe_rate(*best), one_model ? "" : " with \"" + best->name + '"'));
  }
  std::ranges::move(model_doubts(sides), std::back_inserter(answer.items));
  std::ranges::move(faults_of_sweep(side), std::back_inserter(answer.items));
  return answer;
}

}  // namespace

std::string describe_sweep_case(const std::string& name, const Settings& settings,
                                bool reads_images) {
  Settings varied = settings;
  std::erase_if(varied, [&](const auto& entry) {
    return ("," + name).find("," + entry.first + "=") == std::string::npos;
  });
  return describe_settings(with_plain_data(varied, reads_images));
}

std::string render_sweep_text(const std::vector<Result>& results,
                              const std::vector<SkippedCase>& skipped) {
  std::vector<const Result*> runs;
  runs.reserve(results.size());
  for (const Result& result : results) runs.push_back(&result);
  std::vector<Side> sides = {{.cases = group_repeats(runs), .skipped = skipped}};
  name_cases(sides);

  Document document{.title = results.empty() ? "" : results.front().label};
  document.add(throughput_table(sides));
  document.add(accuracies(sides[0]));
  if (is_verbose()) {
    document.add_section({"Where each step goes (mean ms)", 3}, {ledger_table(sides)});
  }
  document.add_section({"Where this is not PyTorch's work", 3}, {engine_table(sides)});
  document.add_section({"Not measured", 3}, {unfinished_table(sides)});
  document.add(caveat_sentences(sides));
  // It follows the progress and a long table, and a reader sees the end first.
  document.add(answer_on_sweep(sides));
  return to_plain_text(document);
}

}  // namespace ddpbench
