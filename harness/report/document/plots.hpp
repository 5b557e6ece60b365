#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "report/document/svg.hpp"
#include "support/interval.hpp"

// The kinds of plot. They know nothing of results, and give an empty string for no data.
namespace ddpbench {

struct Mark {
  double value = 0;
  std::string_view colour;
  std::string tooltip;
};

struct PlotRow {
  std::string group;  ///< Written once, above consecutive rows that share it.
  std::string label;
  std::vector<Mark> marks;
  std::string note;  ///< Written after the marks.
  std::optional<Interval> whiskers;
  double start = 0;  ///< Where the first bar begins.
};

/// Labelled rows over one horizontal axis.
struct RowPlot {
  std::string axis_title;
  bool dots = false;  ///< Otherwise a row's marks are bars, laid end to end.
  std::vector<LegendEntry> legend;
  std::vector<PlotRow> rows;
};

/// A tall plot comes as several pictures with one scale, so that a page break can fall between
/// them.
std::string draw(const RowPlot& plot);

struct LinePoint {
  double x = 0;  ///< Above 0: the axis is logarithmic.
  std::string x_label;
  double y = 0;
  std::string tooltip;
};

struct Line {
  LegendEntry series;
  std::vector<LinePoint> points;
};

struct LinePlot {
  std::string x_title;
  std::string y_title;
  std::vector<Line> lines;
};

std::string draw(const LinePlot& plot);

}  // namespace ddpbench
