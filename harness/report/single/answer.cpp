#include "report/single/answer.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/findings/findings.hpp"
#include "analysis/findings/run_facts.hpp"
#include "report/compare/models.hpp"
#include "report/document/wording.hpp"
#include "report/probes/hardware_text.hpp"
#include "report/probes/probe_conclusions.hpp"
#include "report/run/diagnosis_blocks.hpp"
#include "report/run/engine_text.hpp"
#include "report/run/epoch_blocks.hpp"
#include "report/run/finding_blocks.hpp"
#include "report/run/units.hpp"
#include "results/schema/caveats.hpp"

namespace ddpbench {
namespace {

std::string status_sentence(const Result& run) {
  if (run.status == Status::complete) return "";
  std::string text = "The run was killed, or is still running";
  if (run.status == Status::interrupted) text = "The run was interrupted";
  if (run.status == Status::failed) text = "The run failed";
  if (run.status == Status::out_of_memory) text = "The run ran out of memory";
  if (run.status == Status::unsupported) text = "This machine cannot run these settings";
  if (run.error) text += ": " + *run.error;
  return text.ends_with('.') ? text : text + ".";
}

/// What keeps the rate from being that of a PyTorch job on GPUs. It goes wherever the rate is
/// quoted.
std::string conditions_of_rate(const Result& run, const std::string& subject) {
  std::vector<std::string> conditions;
  if (has_caveat(run, "cpu") && !subject.starts_with("CPU on ")) conditions.emplace_back("on CPUs");
  if (has_caveat(run, "timed_workload")) conditions.emplace_back("with a sleeping test model");
  if (is_resized(run)) conditions.emplace_back("with a resized model");
  if (has_caveat(run, "injected")) conditions.emplace_back("with a planted delay");
  if (has_caveat(run, "synthetic_data")) conditions.emplace_back("with no loader");
  if (is_tuned(run)) conditions.emplace_back("with the tuned engine");
  return conditions.empty() ? "" : " " + listed(conditions);
}

std::string rate_sentence(const Side& side) {
  const Case& group = side.cases.front();
  const Result& run = group.first();
  if (step_ms_of(run) <= 0 || run.source == Source::predicted) return "";
  if (has_caveat(run, "shared_gpu")) {
    return "The ranks took turns on one GPU, so the times below say nothing about its speed.";
  }
  const Summary summary = group.summary();
  const bool whole_run = run.status == Status::complete;
  const std::string subject = whole_run ? side.name : "Up to then, " + side.name;
  const std::string step = in_ms(summary.step_ms.mean);
  const char* takes = whole_run ? "takes" : "took";
  if (!summary.samples_per_s) {
    return fmt::format("{} {} {} per step{}. Its rate is unknown: {}.", subject, takes, step,
                       conditions_of_rate(run, side.name), why_no_rate(group));
  }
  std::string tokens;
  if (summary.tokens_per_s) {
    tokens = fmt::format(" ({}{})", quantity(summary.tokens_per_s, "tokens/s"),
                         run.watched ? ", with any padding" : "");
  }
  return fmt::format(
      "{} {} at {}{}{}{}. A step {} {}.{}", subject, whole_run ? "trains" : "trained",
      quantity(summary.samples_per_s, rate_unit(run)), tokens, conditions_of_rate(run, side.name),
      counts_as_loaded(run) ? ", counting what the DataLoader gives" : "", takes, step,
      is_tuned(run) ? " You cannot turn this engine on in PyTorch." : "");
}

/// A log holds too little for an all-clear.
std::string log_without_findings(const Result& run) {
  if (!run.imported || has_ledger(run) || step_ms_of(run) <= 0) return "";
  const bool could_show_stalls = !has_caveat(run, "no_data_time") || run.imported->printed;
  return fmt::format("{} To see where the time goes, run the job as `ddpbench watch -- COMMAND`.",
                     could_show_stalls
                         ? "No stalls were found, but a log cannot rule out other causes."
                         : "This log cannot show what slows the job.");
}

std::vector<std::string> cause_lines(const Result& run) {
  if (run.diagnosis) return diagnosis_conclusions(run);
  if (run.loader_study) return {};  // Its own conclusions hold its finding.
  const Findings findings = findings_of(run);
  if (findings.empty()) return {log_without_findings(run)};
  std::vector<std::string> lines;
  for (const Finding& finding : findings) {
    const bool weighty = !cause_of(finding).advice && !is_minor(finding, run);
    if (lines.empty() || weighty || has_cause(finding, kPythonLoaderCause) ||
        has_cause(finding, kInterruptionsCause)) {
      lines.push_back(finding_in_sentences(finding, run));
    }
  }
  return lines;
}

}  // namespace

std::vector<std::string> answer_on(const Side& side) {
  const Result& run = side.cases.front().first();
  std::vector<std::string> lines = {status_sentence(run), rate_sentence(side)};
  if (run.epochs) lines.push_back(describe_accuracy(*run.epochs));
  if (run.summary) std::ranges::move(slow_hardware_sentences(run), std::back_inserter(lines));
  std::ranges::move(cause_lines(run), std::back_inserter(lines));
  lines.push_back(describe_ceiling_doubt({&run}));
  std::ranges::move(probe_conclusions(run), std::back_inserter(lines));
  std::erase(lines, "");
  return lines;
}

}  // namespace ddpbench
