#include "config/injection.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "support/text.hpp"

namespace ddpbench {
namespace {

constexpr std::array<std::string_view, 4> kPhases = {"data", "forward", "backward", "allreduce"};
constexpr double kLongestDelayMs = 3'600'000;
constexpr std::int64_t kHighestRank = 65535;

}  // namespace

std::optional<Injection> parse_injection(std::string_view text) {
  std::map<std::string, std::string> fields;
  for (const auto piece : split(text, ',')) {
    const auto sides = split(piece, '=');
    if (sides.size() != 2 || !fields.emplace(lower(trim(sides[0])), lower(trim(sides[1]))).second) {
      return std::nullopt;
    }
  }
  Injection injection;
  if (const auto given = fields.extract("rank")) {
    const auto rank = parse_integer(given.mapped());
    if (!rank || *rank < 0 || *rank > kHighestRank) return std::nullopt;
    injection.rank = static_cast<int>(*rank);
  }
  if (const auto given = fields.extract("layer")) {
    injection.layer = given.mapped();
    if (fields.try_emplace("phase", "forward").first->second != "forward") return std::nullopt;
    if (injection.layer.empty()) return std::nullopt;
  }
  const auto* phase = std::find(kPhases.begin(), kPhases.end(), fields["phase"]);
  const auto ms = parse_number(fields["ms"]);
  if (fields.size() != 2 || phase == kPhases.end() || !ms || *ms < 0 || *ms > kLongestDelayMs) {
    return std::nullopt;
  }
  injection.phase = static_cast<Injection::Phase>(phase - kPhases.begin());
  injection.ms = *ms;
  return injection;
}

std::string to_text(const Injection& injection) {
  return fmt::format("{}phase={},ms={}{}",
                     injection.rank ? fmt::format("rank={},", *injection.rank) : "",
                     kPhases.at(static_cast<std::size_t>(injection.phase)), injection.ms,
                     injection.layer.empty() ? "" : ",layer=" + injection.layer);
}

}  // namespace ddpbench
