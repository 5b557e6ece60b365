#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "analysis/compare/effects.hpp"
#include "report/compare/case_tables.hpp"
#include "report/compare/charts.hpp"
#include "report/compare/conclusion.hpp"
#include "report/compare/study_tables.hpp"
#include "report/compare/verdicts.hpp"
#include "report/document/wording.hpp"
#include "report/export/formats.hpp"
#include "report/probes/probe_sections.hpp"
#include "report/run/diagnosis_sections.hpp"
#include "report/run/engine_text.hpp"
#include "report/run/finding_sections.hpp"
#include "report/run/imported_text.hpp"
#include "report/run/run_extras.hpp"
#include "report/run/run_text.hpp"
#include "report/run/step_charts.hpp"
#include "results/schema/epochs.hpp"

namespace ddpbench {
namespace {

// Together these keep the step charts under 2 MB.
constexpr std::size_t kMostFeatured = 12;
constexpr std::size_t kHeatCellsPerPage = 12000;

double waiting_share(const Case& group) {
  return (group.ledger_ms[Part::data_wait].value_or(0) +
          group.ledger_ms[Part::peer_wait].value_or(0)) /
         group.step_ms.value_or(1);
}

/// All of a side's few cases; or its fastest, and the one that waits most if that is a tenth or
/// more.
std::vector<const Case*> telling_cases(const Side& side, std::size_t most) {
  std::vector<const Case*> cases;
  for (const Case& group : side.cases) {
    if (!group.runs.empty() && !group.first().ranks.empty()) cases.push_back(&group);
  }
  if (cases.size() <= std::min<std::size_t>(3, most)) return cases;
  const Case* fastest = *std::max_element(
      cases.begin(), cases.end(),
      [](const Case* a, const Case* b) { return a->samples_per_s < b->samples_per_s; });
  const Case* waiting = *std::max_element(
      cases.begin(), cases.end(),
      [](const Case* a, const Case* b) { return waiting_share(*a) < waiting_share(*b); });
  if (most < 2 || waiting == fastest || waiting_share(*waiting) < 0.1) return {fastest};
  return {fastest, waiting};
}

std::vector<Featured> featured_runs(const Study& study) {
  std::vector<Featured> featured;
  const std::size_t each = std::max<std::size_t>(1, kMostFeatured / study.sides.size());
  for (std::size_t i = 0; i < std::min(kMostFeatured, study.sides.size()); ++i) {
    for (const Case* group : telling_cases(study.sides[i], each)) {
      featured.push_back({study.sides[i].name + ": " + group->name, &group->first(), i});
    }
  }
  return featured;
}

const char* subject_of(const Result& result) {
  if (result.prediction) return "Predicted training speed";
  if (result.epochs && !result.epochs->steps_per_epoch) return "Validation";
  if (result.loader_study) return "Loader speed";
  return result.collectives && !result.summary ? "Interconnect speed" : "Training speed";
}

std::string title_of(const Study& study) {
  std::set<std::string> subjects;
  for (const auto& entry : study.stored) subjects.insert(subject_of(*entry.first));
  const std::string subject = subjects.size() == 1 ? *subjects.begin() : "Results";
  std::vector<std::string> names;
  names.reserve(study.sides.size());
  for (const Side& side : study.sides) names.push_back(side.name);
  const bool fits = names.size() == 1 || length_of(listed(names)) <= 40;
  return subject + (fits ? " of " + listed(names) : " compared");
}

Sentences toggle_notes(const Study& study) {
  for (const Side& side : study.sides) {
    for (const ToggleEffect& effect : toggle_effects(side)) {
      if (effect.key == "sync_bn") return {.items = {kSyncBnNote}};
    }
  }
  return {};
}

class Writer {
 public:
  Writer(const Study& study, bool with_charts) : study_(study), with_charts_(with_charts) {}

  Document write() && {
    document_.title = title_of(study_);
    document_.add_section({"Conclusion"}, {conclusion_of(study_), ranking_table(study_)});
    if (study_.stored.size() == 1) {
      add_single_run(*study_.stored.begin()->first);
    } else {
      add_warnings();
      add_diagnoses();
      add_speed();
      add_steps();
      add_effects();
      add_study_extras(document_, study_);
      add_logs();
    }
    document_.add_section({study_.sides.size() > 1 ? "Machines" : "Machine"},
                          machine_blocks(study_));
    return std::move(document_);
  }

 private:
  template <class Draw, class Data>
  Chart chart(Draw draw, const Data& data) const {
    return with_charts_ ? draw(data) : Chart{};
  }

  std::vector<Block> steps_of(const Result& run, std::size_t cells) const {
    const auto& file = study_.stored.at(&run)->steps_file;
    return with_charts_ && file ? step_charts(run, *file, cells) : std::vector<Block>{};
  }

  void add_single_run(const Result& run) {
    add_waterfall(document_, run, with_charts_);
    document_.add_section({"The run"}, {run_identity(run), run_warnings(run),
                                        Sentences{study_.notes, Tone::warning}});
    if (!study_.sides.front().skipped.empty()) {
      document_.add_section({"Not measured", 3}, {unfinished_table(study_.sides)});
    }
    document_.add_section({"Findings"}, finding_blocks(run));
    add_remedies(document_, run);
    add_probe_sections(document_, run, with_charts_);
    add_run_extras(document_, run);
    const Chart ranks = chart(rank_ledger_chart, run);
    document_.add_section({"Where the time goes"},
                          {ranks.svg.empty() ? chart(ledger_chart, study_) : ranks});
    document_.add_section({"Step by step"}, steps_of(run, kHeatCellsPerPage));
    document_.add_section({"All-reduce"}, {chart(bucket_chart, std::vector<Featured>{{"", &run}})});
    Document figures;
    add_run_figures(figures, run);
    document_.add_section({"Figures"}, std::move(figures.blocks));
  }

  void add_diagnoses() {
    for (const Side& side : study_.sides) {
      for (const Case& group : side.cases) {
        Document own;
        add_waterfall(own, group.first(), with_charts_, 3);
        add_remedies(own, group.first(), 3);
        document_.add_section({"Diagnosis of " + named(side, group)}, std::move(own.blocks));
      }
    }
  }

  void add_warnings() {
    if (study_.gate)
      document_.add_section({"Why the gate does not pass"},
                            {Sentences{study_.gate->misses, Tone::warning}});
    document_.add_section({"Before trusting a ratio"}, {difference_sentences(study_)});
    document_.add_section({"Caveats"},
                          {caveat_sentences(study_.sides), Sentences{study_.notes, Tone::warning}});
    document_.add_section({"Not measured"}, {unfinished_table(study_.sides)});
  }

  /// The settings that every case of every side has, and the sources.
  std::string common_settings() const {
    Settings common = without_paths(study_.sides.front().cases.front().configuration);
    std::set<std::string> sources;
    for (const Side& side : study_.sides) {
      for (const Case& group : side.cases) {
        sources.emplace(name_of(group.first().source));
        for (const auto& key : differing_keys(common, without_paths(group.configuration)))
          common.erase(key);
      }
    }
    const std::string text = describe_settings(only(common, kHeadlineKeys));
    return fmt::format("{}Source: {}.", text.empty() ? "" : "In every case: " + text + ". ",
                       listed({sources.begin(), sources.end()}));
  }

  void add_speed() {
    document_.add_section({"Throughput"},
                          {Paragraph{common_settings()}, chart(throughput_chart, study_),
                           throughput_table(study_.sides)});
    document_.add_section({"Where this is not PyTorch's work", 3}, {engine_table(study_.sides)});
    document_.add_section({"Against the baseline, " + study_.sides.front().name},
                          {Paragraph{"A ratio above 1 is faster. A verdict of faster or slower "
                                     "needs 3 or more repeats on each "
                                     "side. The intervals hold for all rows together."},
                           chart(ratio_chart, study_), ratio_table(study_)});
    document_.add_section({"Findings"}, finding_blocks(study_));
    document_.add_section(
        {"Where the time goes"},
        {Paragraph{"The parts of a step, as means over the ranks. The table is in ms per step."},
         chart(ledger_chart, study_), ledger_table(study_.sides)});
    document_.add_section(
        {"Where the gap comes from"},
        {Paragraph{"Each part's time minus the baseline's, in ms: negative is faster."},
         gap_table(study_)});
  }

  void add_steps() {
    const std::vector<Featured> featured = featured_runs(study_);
    Document runs;
    runs.add(
        Paragraph{"The first repeat of selected cases. A report on one result shows any other."});
    for (const Featured& each : featured) {
      runs.add_section({each.title, 3}, steps_of(*each.run, kHeatCellsPerPage / featured.size()));
    }
    document_.add_section({"Step by step"}, std::move(runs.blocks));
  }

  void add_effects() {
    document_.add_section(
        {"Effect of each setting"},
        {Paragraph{"From pairs of cases on one machine that differ in that "
                   "setting alone. The typical effect "
                   "on images/s is the geometric mean of the pairs."},
         chart(toggle_chart, study_), toggle_table(study_), toggle_notes(study_)});
    std::vector<Block> scaling = with_charts_ ? scaling_charts(study_) : std::vector<Block>{};
    scaling.insert(
        scaling.begin(),
        Paragraph{
            "Efficiency is the speed-up over the growth in ranks, from the fewest ranks measured. "
            "Weak scaling fixes each rank's batch, and strong scaling the global batch."});
    scaling.emplace_back(scaling_table(study_));
    document_.add_section({"Scaling"}, std::move(scaling));
    document_.add_section({"All-reduce"}, {Paragraph{"From each case's first repeat."},
                                           chart(bucket_chart, featured_runs(study_)),
                                           allreduce_table(study_.sides)});
    document_.add_section(
        {"Efficiency and cost"},
        {Paragraph{"The peak is the datasheet's dense rate in the effective precision. Energy "
                   "counts the GPUs alone. An epoch is 1,281,167 images."},
         efficiency_table(study_)});
    document_.add_section({"Published rates"}, published_blocks(study_));
  }

  void add_logs() {
    Document logs;
    document_.add_section({"Collectives by message size"}, {chart(collective_chart, study_)});
    for (const Side& side : study_.sides) {
      for (const Case& group : side.cases) {
        const Result& run = group.first();
        const Heading heading{
            fmt::format("{}{} ({})", side.name, side.cases.size() > 1 ? ": " + group.name : "",
                        name_of(run.source)),
            3};
        Document probes;
        add_probe_sections(probes, run, with_charts_, 3);
        document_.add_section({heading.text}, std::move(probes.blocks));
        logs.add_section(heading, {log_facts(run)});
      }
    }
    document_.add_section({"Logs"}, std::move(logs.blocks));
  }

  const Study& study_;
  bool with_charts_;
  Document document_;
};

}  // namespace

Document study_document(const Study& study, bool with_charts) {
  return Writer(study, with_charts).write();
}

std::string render(const Study& study, Format format) {
  if (format == Format::csv) return to_csv(study);
  if (format == Format::json) return to_json(study);
  const Document document = study_document(study, format == Format::html);
  if (format == Format::html) return to_html(document);
  return format == Format::markdown ? to_markdown(document) : to_plain_text(document);
}

}  // namespace ddpbench
