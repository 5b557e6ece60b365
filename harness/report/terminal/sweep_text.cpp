#include "report/terminal/sweep_text.hpp"

#include "report/compare/case_tables.hpp"
#include "report/run/epoch_blocks.hpp"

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

}  // namespace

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
  document.add_section({"Where this is not PyTorch's work", 3}, {engine_table(sides)});
  document.add_section({"Not measured", 3}, {unfinished_table(sides)});
  document.add(caveat_sentences(sides));
  return to_plain_text(document);
}

}  // namespace ddpbench
