#include "importers/logs/general/step_log.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "importers/logs/general/settle_times.hpp"
#include "importers/logs/scanner.hpp"
#include "support/errors.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

using Candidates = std::vector<StepSeries*>;

[[noreturn]] void refuse_rivals(const StepSeries& best, const StepSeries& rival) {
  throw InputError(
      fmt::format("is ambiguous: both {} and {} could be its training steps. Name one with {}",
                  best.describe(), rival.describe(),
                  best.is_bar ? "--step-field, by its title or its number of steps"
                              : "--step-field and --time-field"));
}

std::string_view last_word_of(const std::string& name) {
  return std::string_view(name).substr(name.rfind('_') + 1);
}

/// A line with a time field says more than one with only a time stamp.
double merit_of(const StepSeries* series) {
  if (series->is_bar) return series->bar_seconds;
  return static_cast<double>(series->advances) * (series->names.time.empty() ? 1 : 4);
}

/// A bar over the epochs lasts as long as all the bars within them.
bool counts_epochs(const StepSeries* bar, const Candidates& bars) {
  return std::ranges::any_of(bars, [&](const StepSeries* inner) {
    if (inner->overflowed) return false;
    const std::int64_t epochs =
        inner->store.steps.back().at.epoch - inner->store.steps.front().at.epoch;
    return inner->advances > 2 * bar->advances && epochs + 1 >= bar->advances && epochs > 0;
  });
}

StepSeries* choose_series(std::map<std::string, StepSeries>& all,
                          std::vector<std::string>& warnings) {
  Candidates lines;
  Candidates bars;
  for (auto& [key, series] : all) {
    if (series.advances == 0 && !series.overflowed) continue;
    if (series.is_bar ? series.bar_seconds > 0 : series.advances > 0)
      (series.is_bar ? bars : lines).push_back(&series);
  }
  const Candidates all_bars = bars;
  std::erase_if(bars, [&](const StepSeries* bar) { return counts_epochs(bar, all_bars); });
  const bool lines_win = bars.empty() || std::ranges::any_of(lines, [](const StepSeries* each) {
                           return each->advances >= 3;
                         });
  Candidates& ranked = lines_win ? lines : bars;
  if (ranked.empty()) return nullptr;
  std::ranges::stable_sort(ranked, std::greater<>(), merit_of);
  StepSeries& best = *ranked.front();
  for (const StepSeries* rival : std::span(ranked).subspan(1)) {
    // Ranks may print the same line behind different words, and a script may print a step twice.
    const bool same_counter =
        !best.is_bar && last_word_of(rival->names.step) == last_word_of(best.names.step);
    if (same_counter && (rival->names.time.empty() || rival->names.time == best.names.time))
      continue;
    const auto is_titled = [](const StepSeries& bar) {
      return contains(bar.names.step, "train") || contains(bar.names.step, "epoch");
    };
    const bool outranked = best.is_bar && is_titled(best) && !is_titled(*rival);
    if (2 * merit_of(rival) > merit_of(&best) && !outranked) refuse_rivals(best, *rival);
    if (10 * merit_of(rival) > merit_of(&best)) {
      warnings.push_back(fmt::format(
          "The log also has {}, which is not read. Pass --step-field to read it instead.",
          rival->describe()));
    }
  }
  return &best;
}

void refuse_if_ambiguous(const StepSeries& series, const FieldNames& named) {
  if (series.overflowed) {
    throw InputError(fmt::format(
        "has over {} step lines that repeat the same steps, which is the limit", kMostHeldSteps));
  }
  if (named == FieldNames{} && series.lines >= 3 &&
      10 * series.as_wide_as_log >= 9 * series.lines) {
    throw InputError(
        "has step lines that a terminal wrapped, so a number may be cut in two. Use the file that "
        "the job wrote. If the lines are whole, pass --step-field");
  }
  if (series.other_step_disagrees > 0 && 20 * series.other_step_disagrees >= series.advances) {
    throw InputError(
        fmt::format("is ambiguous: its counters {} and {} advance at different rates. Name the one "
                    "that counts steps with --step-field",
                    in_quotes(series.names.step), in_quotes(series.other_step_name)));
  }
  if (series.counts_samples && series.names.time.empty()) {
    throw InputError(
        "counts samples rather than steps, and has no time field, so its step time is unknown");
  }
  if (!series.other_time_name.empty()) {
    throw InputError(fmt::format(
        "is ambiguous: both {} and {} could be the step time. Name one with --time-field",
        in_quotes(series.names.time), in_quotes(series.other_time_name)));
  }
  for (const auto& [wanted, found] :
       {std::pair{&named.data, &series.names.data}, std::pair{&named.batch, &series.names.batch}}) {
    if (!wanted->empty() && found->empty())
      throw InputError("has no field " + in_quotes(*wanted) + " in its step lines");
  }
}

/// Where the counter runs on through the epochs, they are only a label, and its total is the run's.
void ignore_epochs_without_reset(std::vector<StepLine>& steps) {
  const auto resets = [](const StepLine& a, const StepLine& b) {
    return b.at.epoch > a.at.epoch && b.at.step <= a.at.step;
  };
  if (std::ranges::adjacent_find(steps, resets) != steps.end()) return;
  if (std::ranges::any_of(steps, [](const StepLine& line) { return line.folded.epochs > 0; }))
    return;
  const std::int64_t first = steps.front().at.epoch;
  for (StepLine& line : steps) line.at.epoch = first;
}

/// Step lines that were cut short lack their time field, and so form a series of their own.
std::int64_t count_unread(const StepSeries& chosen, const std::map<std::string, StepSeries>& all) {
  std::int64_t unread = chosen.unread;
  for (const auto& [key, series] : all) {
    if (&series == &chosen || series.is_bar || chosen.is_bar || !series.names.time.empty())
      continue;
    if (series.names.step == chosen.names.step && series.next_name == chosen.next_name)
      unread += series.lines + series.unread;
  }
  return unread;
}

std::map<std::string, std::string> fields_taken(const StepSeries& series) {
  if (series.is_bar) return {{"step", series.describe()}, {"clock", "the bar's elapsed time"}};
  const FieldNames& names = series.names;
  const auto with_unit = [&](const std::string& name) {
    static const std::map<double, std::string> units = {
        {1e-6, "us"}, {1e-3, "ms"}, {1, "s"}, {60, "minutes"}, {3600, "hours"}};
    return name.empty() ? name : name + " in " + units.at(series.time_unit_s.value_or(1));
  };
  std::map<std::string, std::string> fields = {{"step", names.step},
                                               {"epoch", series.epoch_name},
                                               {"time", with_unit(names.time)},
                                               {"interval", with_unit(names.interval)},
                                               {"clock", names.clock},
                                               {"data", names.data},
                                               {"batch", names.batch}};
  std::erase_if(fields, [](const auto& entry) { return entry.second.empty(); });
  return fields;
}

/// A field `batch` that counts up is the batch's number, not its size.
void settle_batch(StepSeries& series, const FieldNames& named, RunFacts& facts) {
  std::vector<StepLine>& steps = series.store.steps;
  const auto rising = [](const StepLine& a, const StepLine& b) { return b.batch > a.batch; };
  if (series.names.batch == "batch" && named.batch.empty() &&
      std::ranges::adjacent_find(steps, rising) != steps.end()) {
    series.names.batch.clear();
    for (StepLine& line : steps) line.batch = 0;
  }
  const std::string& name = series.names.batch;
  facts.batch_unlabelled = !name.empty() && named.batch.empty() && !name.starts_with("global") &&
                           !name.starts_with("total") && name != "gbs";
}

}  // namespace

std::optional<StepLog> take_step_log(SeriesFinder& finder) {
  StepLog log;
  StepSeries* series = choose_series(finder.series, log.warnings);
  if (series == nullptr) return std::nullopt;
  refuse_if_ambiguous(*series, finder.named());
  if (series->counts_samples) {
    log.warnings.emplace_back(
        "The log counts samples rather than steps, so the numbers of steps given here are samples "
        "too.");
  }
  log.unread_lines = count_unread(*series, finder.series);
  ignore_epochs_without_reset(series->store.steps);
  for (std::string& warning : settle_times(*series, finder.named()))
    log.warnings.push_back(std::move(warning));
  if (!series->is_bar && series->names.time.empty() && series->names.interval.empty() &&
      series->names.clock.empty()) {
    throw InputError("has a step counter, but no time field, and its time stamps do not advance");
  }
  settle_batch(*series, finder.named(), log.facts);
  log.format = series->dialect->name;
  log.facts.unit = series->dialect->unit;
  log.fields = fields_taken(*series);
  log.steps = std::move(series->store.steps);
  return log;
}

}  // namespace ddpbench
