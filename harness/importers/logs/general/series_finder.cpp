#include "importers/logs/general/series_finder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "support/text.hpp"

namespace ddpbench {
namespace {

constexpr std::size_t kMostSeries = 64;
constexpr std::size_t kLastHeaderLine = 50;
constexpr std::size_t kNarrowestTerminal = 72;
constexpr std::int64_t kStepsOfSeriesUnderWay = 3;

FieldNames with_plain_names(FieldNames named) {
  for (std::string* name :
       {&named.step, &named.time, &named.interval, &named.clock, &named.data, &named.batch}) {
    *name = field_name(*name);
  }
  return named;
}

}  // namespace

SeriesFinder::SeriesFinder(const FieldNames& named, const KeptLines& kept)
    : named_(with_plain_names(named)), kept_(kept) {}

StepSeries& SeriesFinder::series_for(const std::string& key) {
  if (series.size() >= kMostSeries && !series.contains(key)) {
    full_width_ = nullptr;
    series.erase(
        std::ranges::min_element(series, {}, [](const auto& entry) { return entry.second.lines; }));
  }
  return series[key];
}

bool SeriesFinder::take_pause(StepSeries& own) const {
  return std::exchange(own.pauses_seen, pauses_) != pauses_;
}

StepSeries* SeriesFinder::add_to_series(const LogLine& line) {
  const FieldRoles roles = find_roles(fields_, named_);
  if (roles.step == nullptr) return nullptr;
  const LineField* next = roles.step == &fields_.back() ? nullptr : roles.step + 1;
  // A counter that ends a record, as in "loss=2.3 step=10", has only the field before it.
  const std::string_view before = trim(line.text.substr(0, roles.step->position));
  if (next == nullptr && roles.step != &fields_.front() &&
      (before.ends_with('=') || before.ends_with("\":"))) {
    next = roles.step - 1;
  }
  const std::string next_name = next == nullptr ? "" : next->name;
  const auto follows_validation_label = [&](const LineField* field) {
    return field != nullptr && field->position <= roles.step->position &&
           is_validation_label(line.text.substr(0, field->position));
  };
  if (follows_validation_label(roles.step) || follows_validation_label(roles.epoch)) return nullptr;
  // A sentence such as "Saving at step 500" has a time stamp too.
  if (roles.time == nullptr && !table_ && named_.clock.empty() &&
      (next == nullptr || tells_of_pause(roles.step->name + " " + next_name))) {
    return nullptr;
  }
  StepSeries& own =
      series_for(roles.step->name +
                 (roles.time == nullptr ? " before " + next_name : " with " + roles.time->name));
  if (own.lines == 0) own.next_name = next_name;
  own.add(roles, line, take_pause(own));
  keep_within_limit();
  return &own;
}

void SeriesFinder::note_width(const LogLine& line, StepSeries* own) {
  const std::string_view start = line.text.substr(0, 4);
  if (full_width_ != nullptr && full_width_ != own && start != full_width_start_)
    ++full_width_->as_wide_as_log;
  if (line.text.size() > widest_ + 1) {
    for (auto& entry : series) entry.second.as_wide_as_log = 0;
  }
  widest_ = std::max(widest_, line.text.size());
  full_width_ = widest_ >= kNarrowestTerminal && line.text.size() + 1 >= widest_ ? own : nullptr;
  full_width_start_ = start;
}

bool SeriesFinder::read(const LogLine& line, std::string_view raw) {
  ++lines_;
  if (lines_ <= kLastHeaderLine) {
    if (auto table = StepTable::from_header(raw, named_)) {
      table_ = std::move(table);
      return true;
    }
  }
  bool is_training = true;
  if (table_ && table_->holds_row(raw)) {
    is_training = table_->read_row(raw, line.cut, fields_);
  } else {
    read_fields(line.whole_figures(), fields_);
  }
  StepSeries* own = is_training ? add_to_series(line) : nullptr;
  note_width(line, own);
  const bool timed = own != nullptr && own->lines > 0;
  if (!timed && tells_of_pause(line.text)) ++pauses_;
  return timed && own->advances >= kStepsOfSeriesUnderWay;
}

void SeriesFinder::read(const ProgressBar& bar, const LogLine& line) {
  const bool is_named = named_.step == bar.title || named_.step == std::to_string(bar.total);
  const bool counts = named_.step.empty() ? bar.counts_steps && !bar.is_validation : is_named;
  // Before version 2, Lightning's bar goes on through the validation.
  if (bar.is_validation) validation_steps_ = bar.total;
  if (bar.epoch && 2 * validation_steps_ < bar.total && bar.step > bar.total - validation_steps_)
    return;
  // A new bar starts at 0. Hugging Face's Trainer gives the one of its validation no title.
  if (!counts || bar.step == 0) {
    ++pauses_;
    return;
  }
  StepSeries& own = series_for(fmt::format("bar {} {}", bar.title, bar.total));
  const std::int64_t lines_before = own.lines;
  own.add(bar, line, own.pauses_seen != pauses_);
  if (own.lines > lines_before) own.pauses_seen = pauses_;
  keep_within_limit();
}

void SeriesFinder::keep_within_limit() {
  if (++added_ % 1024 != 0) return;
  std::size_t held = 0;
  StepSeries* largest = nullptr;
  for (auto& [key, each] : series) {
    held += each.store.steps.size();
    if (largest == nullptr || each.store.steps.size() > largest->store.steps.size())
      largest = &each;
  }
  if (held < kMostHeldSteps) return;
  const std::array formats = {&kStepLog};
  const std::vector<LogLine> lines = kept_.lines();
  largest->overflowed = !largest->store.thin({lines, formats});
  if (largest->overflowed) largest->store.steps.clear();
  largest->store.steps.shrink_to_fit();
}

}  // namespace ddpbench
