#include "report/run/step_charts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "report/document/svg.hpp"
#include "report/document/wording.hpp"
#include "results/io/steps_reader.hpp"
#include "support/arithmetic.hpp"
#include "support/errors.hpp"

namespace ddpbench {
namespace {

constexpr std::int64_t kMostRows = 32;
constexpr std::int64_t kMostColumns = 125;
constexpr double kLeft = 100;
constexpr double kRight = Svg::kWidth - 24;

/// Multiples of the median, and a colour for what lies below each and above the last.
constexpr std::array kLevels = {1.05, 1.1, 1.25, 1.5, 2.0, 4.0};
constexpr std::array<std::string_view, 7> kHeat = {"#e8eef4", "#fde9b0", "#fdc46b", "#f58f3b",
                                                   "#d9541e", "#9c2108", "#3d0a02"};

struct Cell {
  double ms = -1;
  long step = 0;
  int rank = 0;
};

/// A rank's own time is its step without peer wait. Whole steps are equally long on all ranks, so
/// they could not show which rank was late.
class HeatMap {
 public:
  HeatMap(std::int64_t ranks, std::int64_t steps, std::int64_t most_cells)
      : ranks_(ranks),
        steps_(steps),
        ranks_per_row_(divided_up(ranks, kMostRows)),
        rows_(divided_up(ranks, ranks_per_row_)),
        steps_per_column_(
            divided_up(steps, std::clamp<std::int64_t>(most_cells / rows_, 1, kMostColumns))),
        columns_(divided_up(steps, steps_per_column_)),
        cells_(static_cast<std::size_t>(rows_ * columns_)) {}

  void add(const StepRow& row) {
    if (row.rank < 0 || row.rank >= ranks_ || row.step < 0 || row.step >= steps_) return;
    const double ms = row.step_ms - row.ledger[Part::peer_wait].value_or(0);
    own_ms_.push_back(static_cast<float>(ms));
    Cell& cell = cells_[static_cast<std::size_t>(row.rank / ranks_per_row_ * columns_ +
                                                 row.step / steps_per_column_)];
    if (ms > cell.ms) cell = {ms, row.step, row.rank};
  }

  Chart chart() {
    if (own_ms_.empty()) return {};
    const auto middle = own_ms_.begin() + static_cast<std::ptrdiff_t>(own_ms_.size() / 2);
    std::nth_element(own_ms_.begin(), middle, own_ms_.end());
    std::string caption =
        fmt::format("Each rank's step without its wait for other ranks, against the median of {}.",
                    quantity(*middle, "ms"));
    if (ranks_per_row_ > 1) caption += fmt::format(" A row holds {} ranks.", ranks_per_row_);
    if (steps_per_column_ > 1)
      caption += fmt::format(" A column holds {} steps.", steps_per_column_);
    if (ranks_per_row_ > 1 || steps_per_column_ > 1) caption += " A cell shows its slowest step.";
    return {caption, draw(*middle)};
  }

 private:
  std::string draw(double median) const {
    Svg svg;
    std::vector<LegendEntry> legend = {{fmt::format("up to {}x", kLevels[0]), kHeat[0]}};
    for (std::size_t i = 0; i < kLevels.size(); ++i)
      legend.push_back({fmt::format("over {}x", kLevels[i]), kHeat[i + 1]});
    const double top = svg.legend(legend);
    const double height = rows_ > 8 ? 9 : 16;
    const double width = (kRight - kLeft) / static_cast<double>(columns_);
    for (std::int64_t row = 0; row < rows_; ++row) {
      const double y = top + height * static_cast<double>(row);
      if (rows_ <= 8 || row % 2 == 0)
        svg.text({kLeft - 8, y + height / 2}, fmt::format("rank {}", row * ranks_per_row_),
                 "soft end");
      for (std::int64_t column = 0; column < columns_; ++column) {
        const Cell& cell = cells_[static_cast<std::size_t>(row * columns_ + column)];
        if (cell.ms < 0) continue;
        const auto level =
            std::lower_bound(kLevels.begin(), kLevels.end(), cell.ms / median) - kLevels.begin();
        svg.box({kLeft + width * static_cast<double>(column), y}, {width - 0.6, height - 0.6},
                kHeat[static_cast<std::size_t>(level)],
                fmt::format("rank {}, step {}: {}", cell.rank, cell.step, quantity(cell.ms, "ms")));
      }
    }
    const double bottom = top + height * static_cast<double>(rows_);
    const Scale steps(0, static_cast<double>(std::max<std::int64_t>(steps_, 7)), 0, 1);
    for (const double tick : steps.ticks()) {
      if (tick > static_cast<double>(steps_)) break;
      svg.text({kLeft + width * tick / static_cast<double>(steps_per_column_), bottom + 12},
               steps.label(tick), "soft middle");
    }
    svg.text({(kLeft + kRight) / 2, bottom + 30}, "measured step", "soft middle");
    return svg.finish(bottom + 42, "heat map of ranks and steps");
  }

  std::int64_t ranks_;
  std::int64_t steps_;
  std::int64_t ranks_per_row_;
  std::int64_t rows_;
  std::int64_t steps_per_column_;
  std::int64_t columns_;
  std::vector<Cell> cells_;
  std::vector<float> own_ms_;
};

Chart histogram(const std::vector<double>& step_ms, int rank) {
  if (step_ms.empty()) return {};
  const auto bins = std::clamp<std::size_t>(step_ms.size() / 3, 30, 100);
  constexpr double kTop = 10;
  constexpr double kBottom = 90;
  const auto [lowest, highest] = std::minmax_element(step_ms.begin(), step_ms.end());
  const Scale x(*lowest, *highest, kLeft, kRight);
  const double width = (kRight - kLeft) / static_cast<double>(bins);
  std::vector<std::size_t> counts(bins);
  for (const double ms : step_ms)
    ++counts[std::min(bins - 1, static_cast<std::size_t>((x(ms) - kLeft) / width))];
  const std::size_t most = *std::max_element(counts.begin(), counts.end());
  Svg svg;
  for (const auto& [y, count] : {std::pair{kTop, most}, {kBottom, std::size_t{0}}}) {
    svg.line({kLeft, y}, {kRight, y}, Svg::kGrid);
    svg.text({kLeft - 8, y}, counted(count, "step"), "soft end");
  }
  for (std::size_t i = 0; i < bins; ++i) {
    if (counts[i] == 0) continue;
    const auto edge = [&](std::size_t bin) {
      return fixed(std::lerp(x.ticks().front(), x.ticks().back(),
                             static_cast<double>(bin) / static_cast<double>(bins)),
                   2);
    };
    // A single step must show beside thousands.
    const double height = std::max(
        3.0, (kBottom - kTop) * static_cast<double>(counts[i]) / static_cast<double>(most));
    svg.box({kLeft + width * static_cast<double>(i), kBottom - height}, {width - 0.6, height},
            series_colour(0),
            fmt::format("{} to {} ms: {}", edge(i), edge(i + 1), counted(counts[i], "step")));
  }
  for (const double tick : x.ticks())
    svg.text({x(tick), kBottom + 12}, x.label(tick), "soft middle");
  svg.text({(kLeft + kRight) / 2, kBottom + 30}, "step time (ms)", "soft middle");
  return {fmt::format("The distribution of step times on rank {}.", rank),
          svg.finish(kBottom + 42, "histogram of step times")};
}

}  // namespace

std::vector<Block> step_charts(const StoredResult& stored, std::size_t most_cells) {
  const Result& run = stored.result;
  const Summary summary = run.summary.value_or(Summary{});
  // Traces may lack some ranks, and may not say how many there are.
  const bool traced = run.traced && !run.ranks.empty();
  const int ranks = summary.world_size.value_or(traced ? run.ranks.back().rank + 1 : 0);
  const int first_rank = traced ? run.ranks.front().rank : 0;
  const std::int64_t held = traced ? std::ssize(run.ranks) : ranks;
  if (ranks < 1 || summary.steps < 1 || (!stored.steps_file && stored.steps.empty())) return {};
  HeatMap map(ranks, summary.steps, static_cast<std::int64_t>(most_cells));
  std::vector<double> step_ms;
  std::int64_t rows = 0;
  const auto add = [&](const StepRow& row) {
    ++rows;
    map.add(row);
    if (row.rank == first_rank) step_ms.push_back(row.step_ms);
  };
  std::ranges::for_each(stored.steps, add);
  try {
    if (stored.steps_file) read_steps(*stored.steps_file, add);
  } catch (const InputError& error) {
    return {Sentences{
        {fmt::format(
            "{}. The charts of single steps are left out. The figures come from result.json.",
            error.what())},
        Tone::warning}};
  }
  Sentences warnings{.tone = Tone::warning};
  if (rows / held < summary.steps) {
    warnings.items.push_back(fmt::format(
        "{} holds only {} of the run's {} steps, so these charts leave some out. The "
        "figures come from result.json, and cover all of them.",
        stored.steps_file.value_or("").string(), whole(rows / held), whole(summary.steps)));
  }
  // A heat map is for telling ranks apart.
  return {warnings, held > 1 ? map.chart() : Chart{}, histogram(step_ms, first_rank)};
}

}  // namespace ddpbench
