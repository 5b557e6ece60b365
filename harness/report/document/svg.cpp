#include "report/document/svg.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "report/document/wording.hpp"

namespace ddpbench {
namespace {

std::string tip(std::string_view tooltip) {
  return tooltip.empty() ? "" : "<title>" + escape_markup(tooltip) + "</title>";
}

double round_step(double rough) {
  const double power = std::pow(10, std::floor(std::log10(rough)));
  for (const double factor : {1, 2, 5}) {
    if (factor * power >= rough) return factor * power;
  }
  return 10 * power;
}

}  // namespace

std::string escape_markup(std::string_view text) {
  std::string safe;
  for (const char c : printable(text)) {
    switch (c) {
      case '&':
        safe += "&amp;";
        break;
      case '<':
        safe += "&lt;";
        break;
      case '>':
        safe += "&gt;";
        break;
      case '"':
        safe += "&quot;";
        break;
      default:
        safe += c;
    }
  }
  return safe;
}

std::string_view series_colour(std::size_t index) {
  constexpr std::array kColours = {"#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9",
                                   "#d55e00", "#332288", "#999933", "#882255", "#777777"};
  return kColours[index % kColours.size()];
}

Scale::Scale(double lowest, double highest, double from, double to) : from_(from), to_(to) {
  constexpr double kLargest = 1e15;
  lowest = std::isfinite(lowest) ? std::clamp(lowest, -kLargest, kLargest) : 0;
  highest = std::isfinite(highest) ? std::min(highest, kLargest) : lowest;
  highest = std::max(highest, lowest + std::max(1e-6, std::abs(lowest) / 100));
  const double step = round_step((highest - lowest) / 7);
  const double first = std::floor(lowest / step);
  for (int i = 0; ticks_.size() < 2 || ticks_.back() < highest; ++i)
    ticks_.push_back((first + i) * step);
}

double Scale::operator()(double value) const {
  const double share = (value - ticks_.front()) / (ticks_.back() - ticks_.front());
  return std::lerp(from_, to_, std::isnan(share) ? 0 : std::clamp(share, 0.0, 1.0));
}

std::string Scale::label(double tick) const {
  const double step = ticks_[1] - ticks_[0];
  return fixed(tick, std::max(0, static_cast<int>(std::ceil(-std::log10(step) - 1e-6))));
}

void Svg::box(Point corner, Point size, std::string_view colour, std::string_view tooltip) {
  body_ += fmt::format(
      R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" fill="{}">{}</rect>)", corner.x,
      corner.y, std::max(0.0, size.x), std::max(0.0, size.y), colour, tip(tooltip));
}

void Svg::line(Point from, Point to, std::string_view colour, double width) {
  body_ += fmt::format(R"(<path d="M{:.1f} {:.1f}L{:.1f} {:.1f}" stroke="{}" stroke-width="{}"/>)",
                       from.x, from.y, to.x, to.y, colour, width);
}

void Svg::dot(Point centre, std::string_view colour, std::string_view tooltip) {
  body_ +=
      fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="4.5" fill="{}" stroke="#fff">{}</circle>)",
                  centre.x, centre.y, colour, tip(tooltip));
}

void Svg::text(Point at, std::string_view text, std::string_view style, std::size_t longest) {
  const std::string shown = shortened(text, longest);
  body_ += fmt::format(R"(<text x="{:.1f}" y="{:.1f}" class="{}">{}{}</text>)", at.x, at.y + 4,
                       style, escape_markup(shown), shown == text ? "" : tip(text));
}

double Svg::legend(const std::vector<LegendEntry>& entries) {
  constexpr double kLine = 20;
  constexpr std::size_t kLongest = 60;
  Point at{0, kLine / 2};
  for (const LegendEntry& entry : entries) {
    const double width = 32 + 7 * static_cast<double>(std::min(kLongest, length_of(entry.name)));
    if (at.x + width > kWidth) at = {0, at.y + kLine};
    box({at.x, at.y - 6}, {12, 12}, entry.colour);
    text({at.x + 17, at.y}, entry.name, "", kLongest);
    at.x += width;
  }
  return entries.empty() ? 0 : at.y + kLine;
}

std::string Svg::finish(double height, std::string_view description) const {
  return fmt::format("<svg viewBox=\"0 0 {} {:.0f}\" role=\"img\" aria-label=\"{}\">{}</svg>\n",
                     kWidth, height, escape_markup(description), body_);
}

}  // namespace ddpbench
