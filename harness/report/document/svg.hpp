#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

// Drawing primitives. Each takes plain text and escapes it.
namespace ddpbench {

std::string escape_markup(std::string_view text);

/// Colours that stay apart under the common kinds of colour blindness: Okabe and Ito's, then some
/// of Paul Tol's. They repeat after ten.
std::string_view series_colour(std::size_t index);

struct Point {
  double x = 0;
  double y = 0;
};

struct LegendEntry {
  std::string name;
  std::string_view colour;
};

/// A linear map from values to positions, widened to round ticks.
class Scale {
 public:
  Scale(double lowest, double highest, double from, double to);

  /// Values beyond the ends land on them.
  double operator()(double value) const;
  const std::vector<double>& ticks() const { return ticks_; }
  std::string label(double tick) const;

 private:
  std::vector<double> ticks_;
  double from_;
  double to_;
};

class Svg {
 public:
  static constexpr double kWidth = 960;
  static constexpr std::string_view kInk = "#1c2430";
  static constexpr std::string_view kGrid = "#e1e5ea";

  void box(Point corner, Point size, std::string_view colour, std::string_view tooltip = "");
  void line(Point from, Point to, std::string_view colour, double width = 1);
  void dot(Point centre, std::string_view colour, std::string_view tooltip);
  /// Centred on `at.y`. `style` holds any of the classes soft, strong, middle and end. Text longer
  /// than `longest` characters is shortened, and shown whole as a tooltip.
  void text(Point at, std::string_view text, std::string_view style = "",
            std::size_t longest = 140);
  /// Draws from the top left, in as many lines as it takes, and returns their height.
  double legend(const std::vector<LegendEntry>& entries);

  std::string finish(double height, std::string_view description) const;

 private:
  std::string body_;
};

}  // namespace ddpbench
