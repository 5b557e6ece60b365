#include "report/compare/rate_labels.hpp"

#include <set>

#include "report/document/wording.hpp"

namespace ddpbench {

std::string describe_rate(const Case& group) {
  const std::string samples = quantity(group.samples_per_s, group.unit() + "/s");
  return group.tokens_per_s ? samples + " or " + quantity(group.tokens_per_s, "tokens/s") : samples;
}

RateLabels::RateLabels(const std::vector<Side>& sides) {
  std::set<std::string> units;
  for (const Side& side : sides) {
    for (const Case& group : side.cases) {
      if (group.samples_per_s) units.insert(group.unit());
    }
  }
  mixed_ = units.size() > 1;
  if (units.size() == 1) unit_ = *units.begin();
}

std::string RateLabels::cell(const Case& group, const std::string& figure, const char* per) const {
  return mixed_ && figure != kUnknown ? figure + " " + group.unit() + per : figure;
}

std::string RateLabels::cell(const Case& group) const {
  return cell(group, number(group.samples_per_s));
}

}  // namespace ddpbench
