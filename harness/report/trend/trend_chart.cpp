#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "report/document/svg.hpp"
#include "report/document/wording.hpp"
#include "report/trend/trend_report.hpp"

namespace ddpbench {
namespace {

/// Narrow enough for a phone. A chart that scrolls sideways would hide the latest runs.
constexpr double kTrendWidth = 440;
constexpr double kPlotLeft = 64;
constexpr double kPlotRight = kTrendWidth - 4;
constexpr double kPlotHeight = 170;

std::string cut_to_trend_width(std::string markup) {
  const std::size_t height = markup.find(' ', markup.find("0 0 ") + 4);
  return markup.replace(
      0, height,
      fmt::format(R"(<svg style="min-width: 0; max-width: 560px" viewBox="0 0 {})", kTrendWidth));
}

/// By time where the points have dates, so that a gap shows.
double position_of(const CaseTrend& trend, std::size_t point) {
  const auto& points = trend.points;
  const auto since_first = [&](std::size_t i) {
    return static_cast<double>(points[i].time ? *points[i].time - points[0].time.value_or(0)
                                              : static_cast<std::int64_t>(i));
  };
  return std::lerp(kPlotLeft + 10, kPlotRight - 10,
                   since_first(point) / std::max(1.0, since_first(points.size() - 1)));
}

/// At least a tenth of the rate, so that the noise of a flat series looks flat.
Scale rate_scale(const CaseTrend& trend, double bottom, double top) {
  const auto [lowest, highest] = std::ranges::minmax(trend.points, {}, &TrendPoint::rate);
  const double middle = (lowest.rate + highest.rate) / 2;
  return {std::min(lowest.rate, 0.95 * middle), std::max(highest.rate, 1.05 * middle), bottom, top};
}

void draw_steps(Svg& svg, const CaseTrend& trend, double top) {
  double free_from = 0;
  for (const TrendChange& found : trend.changes) {
    if (found.kind != TrendChange::Kind::step) continue;
    const double x = position_of(trend, found.to);
    svg.line({x, top}, {x, top + kPlotHeight}, series_colour(5));
    if (x < free_from) continue;
    svg.text({std::min(x, kPlotRight - 20), top - 10}, change(found.ratio), "middle");
    free_from = x + 60;
  }
}

}  // namespace

Chart trend_chart(const CaseTrend& trend) {
  if (trend.points.size() < 2) return {};
  Svg svg;
  std::vector<LegendEntry> legend = {{"measured, " + trend.unit, series_colour(0)}};
  if (trend.noise) legend.push_back({"fitted", series_colour(1)});
  const double top = svg.legend(legend) + 20;
  const Scale y = rate_scale(trend, top + kPlotHeight, top);
  for (const double tick : y.ticks()) {
    svg.line({kPlotLeft, y(tick)}, {kPlotRight, y(tick)}, Svg::kGrid);
    svg.text({kPlotLeft - 8, y(tick)}, y.label(tick), "soft end");
  }
  draw_steps(svg, trend, top);
  for (std::size_t i = 1; trend.noise && i < trend.points.size(); ++i) {
    svg.line({position_of(trend, i - 1), y(trend.points[i - 1].fitted.value_or(0))},
             {position_of(trend, i), y(trend.points[i].fitted.value_or(0))}, series_colour(1), 2);
  }
  for (std::size_t i = 0; i < trend.points.size(); ++i) {
    const TrendPoint& point = trend.points[i];
    svg.dot({position_of(trend, i), y(point.rate)}, series_colour(0),
            fmt::format("{}, {}: {}", point_name(trend, i), point.runs[0]->label,
                        quantity(point.rate, trend.unit)));
  }
  const double dates = top + kPlotHeight + 14;
  svg.text({kPlotLeft, dates}, point_name(trend, 0), "soft");
  svg.text({kPlotRight, dates}, point_name(trend, trend.points.size() - 1), "soft end");
  return {"The axis does not start at 0.",
          cut_to_trend_width(svg.finish(dates + 14, trend.unit + " over time"))};
}

}  // namespace ddpbench
