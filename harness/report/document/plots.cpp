#include "report/document/plots.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <span>

#include "report/document/wording.hpp"

namespace ddpbench {
namespace {

constexpr double kRowHeight = 19;
constexpr double kCharacterWidth = 7;
constexpr std::size_t kLongestLabel = 48;
constexpr std::size_t kLongestNote = 36;
constexpr std::size_t kRowsPerPicture = 44;

double width_of(const std::string& text, std::size_t longest) {
  return kCharacterWidth * static_cast<double>(std::min(longest, length_of(text)));
}

/// The lowest and highest value that a row's marks reach.
Interval extent_of(const RowPlot& plot, const PlotRow& row) {
  Interval extent = {0, 0};
  double end = row.start;
  for (const Mark& mark : row.marks) {
    end = plot.dots ? mark.value : end + std::max(0.0, mark.value);
    extent = {std::min(extent[0], end), std::max(extent[1], end)};
  }
  // An interval from two repeats can be many times the value; it must not squeeze the bars.
  if (row.whiskers) extent[1] = std::clamp((*row.whiskers)[1], extent[1], 1.25 * extent[1]);
  return extent;
}

Scale scale_of(const RowPlot& plot) {
  Interval extent = {0, 0};
  double labels = 0;
  double notes = 0;
  for (const PlotRow& row : plot.rows) {
    const Interval reach = extent_of(plot, row);
    extent = {std::min(extent[0], reach[0]), std::max(extent[1], reach[1])};
    labels = std::max(labels, width_of(row.label, kLongestLabel));
    notes = std::max(notes, width_of(row.note, kLongestNote));
  }
  return {extent[0], extent[1], labels + 20, Svg::kWidth - notes - 24};
}

void draw_row(Svg& svg, const RowPlot& plot, const PlotRow& row, const Scale& x, double y) {
  svg.text({x(x.ticks().front()) - 10, y}, row.label, "end", kLongestLabel);
  double end = row.start;
  double right = x(extent_of(plot, row)[1]);
  for (const Mark& mark : row.marks) {
    if (plot.dots) {
      svg.dot({x(mark.value), y}, mark.colour, mark.tooltip);
    } else if (mark.value > 0) {
      svg.box({x(end), y - 7}, {x(end + mark.value) - x(end), 14}, mark.colour, mark.tooltip);
      end += mark.value;
    }
  }
  if (const auto& ends = row.whiskers) {
    svg.line({x((*ends)[0]), y}, {x((*ends)[1]), y}, Svg::kInk);
    for (const double value : *ends) {
      if (value <= x.ticks().back()) svg.line({x(value), y - 4}, {x(value), y + 4}, Svg::kInk);
    }
    right = x((*ends)[1]);
  }
  svg.text({(plot.dots ? x(x.ticks().back()) : right) + 8, y}, row.note, "soft", kLongestNote);
}

std::string draw_picture(const RowPlot& plot, std::span<const PlotRow> rows, const Scale& x) {
  Svg svg;
  double y = svg.legend(plot.legend);
  for (std::size_t first = 0, end = 0; first < rows.size(); first = end) {
    while (end < rows.size() && rows[end].group == rows[first].group) ++end;
    if (!rows[first].group.empty()) {
      svg.text({0, y + 14}, rows[first].group, "strong", 120);
      y += 25;
    }
    const double bottom = y + kRowHeight * static_cast<double>(end - first);
    for (const double tick : x.ticks()) {
      svg.line({x(tick), y}, {x(tick), bottom}, tick == 0 ? "#9aa4b2" : Svg::kGrid);
    }
    for (std::size_t i = first; i < end; ++i, y += kRowHeight)
      draw_row(svg, plot, rows[i], x, y + kRowHeight / 2);
  }
  for (const double tick : x.ticks()) svg.text({x(tick), y + 12}, x.label(tick), "soft middle");
  svg.text({(x(x.ticks().front()) + x(x.ticks().back())) / 2, y + 30}, plot.axis_title,
           "soft middle");
  return svg.finish(y + 42, plot.axis_title);
}

}  // namespace

std::string draw(const RowPlot& plot) {
  const Scale x = scale_of(plot);
  std::string pictures;
  for (std::span<const PlotRow> rest = plot.rows; !rest.empty();) {
    // What is left over after a full picture should not be a stub.
    const std::size_t most =
        rest.size() < 3 * kRowsPerPicture / 2 ? 2 * kRowsPerPicture / 3 : kRowsPerPicture;
    std::size_t count = rest.size() <= kRowsPerPicture ? rest.size() : most;
    // A group stays in one picture if it fits in one.
    for (std::size_t cut = count; cut > 0 && count < rest.size(); --cut) {
      if (rest[cut].group == rest[cut - 1].group) continue;
      count = cut;
      break;
    }
    pictures += draw_picture(plot, rest.first(count), x);
    rest = rest.subspan(count);
  }
  return pictures;
}

std::string draw(const LinePlot& plot) {
  std::map<double, std::string> columns;
  std::vector<LegendEntry> legend;
  double highest = 0;
  double lowest = std::numeric_limits<double>::max();
  for (const Line& line : plot.lines) {
    legend.push_back(line.series);
    for (const LinePoint& point : line.points) {
      columns[std::log(point.x)] = point.x_label;
      highest = std::max(highest, point.y);
      lowest = std::min(lowest, point.y);
    }
  }
  if (columns.size() < 2) return "";
  constexpr double kLeft = 60;
  constexpr double kRight = Svg::kWidth - 30;
  const auto x = [&](double logarithm) {
    const double first = columns.begin()->first;
    return std::lerp(kLeft + 20, kRight - 20,
                     (logarithm - first) / (columns.rbegin()->first - first));
  };
  Svg svg;
  const double top = svg.legend(legend) + 28;
  const double bottom = top + 200;
  const Scale y(0.8 * lowest, highest, bottom, top);
  svg.text({0, top - 20}, plot.y_title, "soft");
  for (const double tick : y.ticks()) {
    svg.line({kLeft, y(tick)}, {kRight, y(tick)}, Svg::kGrid);
    svg.text({kLeft - 8, y(tick)}, y.label(tick), "soft end");
  }
  double free_from = 0;
  for (const auto& [logarithm, label] : columns) {
    if (x(logarithm) < free_from) continue;
    svg.text({x(logarithm), bottom + 12}, label, "soft middle");
    free_from = x(logarithm) + 64;
  }
  svg.text({(kLeft + kRight) / 2, bottom + 30}, plot.x_title, "soft middle");
  for (const Line& line : plot.lines) {
    const auto at = [&](const LinePoint& point) { return Point{x(std::log(point.x)), y(point.y)}; };
    for (std::size_t i = 1; i < line.points.size(); ++i) {
      svg.line(at(line.points[i - 1]), at(line.points[i]), line.series.colour, 2);
    }
    for (const LinePoint& point : line.points)
      svg.dot(at(point), line.series.colour, point.tooltip);
  }
  return svg.finish(bottom + 42, plot.y_title);
}

}  // namespace ddpbench
