#pragma once

#include <string>
#include <vector>

#include "analysis/compare/cases.hpp"

namespace ddpbench {

/// "2,624 images/s", or "170 sequences/s or 174,080 tokens/s"
std::string describe_rate(const Case& group);

/// Labels the rates of many cases. If they all count the same kind of sample, the column's title
/// names it. Otherwise each cell does.
class RateLabels {
 public:
  explicit RateLabels(const std::vector<Side>& sides);

  /// Whether the units differ, so that the rates must not be ranked or drawn on one axis.
  bool mixed() const { return mixed_; }
  /// The one unit, such as "images"; "samples" if they differ.
  const std::string& unit() const { return unit_; }
  /// "images/s"; "rate" if the units differ.
  std::string title() const { return mixed_ ? "rate" : unit_ + "/s"; }
  /// `figure`, followed by the case's unit and `per` if the title does not give them.
  std::string cell(const Case& group, const std::string& figure, const char* per = "/s") const;
  /// The cell of the case's own rate.
  std::string cell(const Case& group) const;

 private:
  std::string unit_ = "samples";
  bool mixed_ = false;
};

}  // namespace ddpbench
