#include "config/value_kinds.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "support/system.hpp"
#include "support/text.hpp"

namespace ddpbench::kinds {

using Parsed = std::optional<Setting>;

ValueKind integer(std::int64_t least, std::int64_t most) {
  return {fmt::format("a whole number from {} to {}", least, most),
          [=](std::string_view text) -> Parsed {
            const auto value = parse_integer(text);
            return value && *value >= least && *value <= most ? Parsed(*value) : std::nullopt;
          }};
}

ValueKind number(double least, double most) {
  return {fmt::format("a number from {} to {}", least, most), [=](std::string_view text) -> Parsed {
            const auto value = parse_number(text);
            return value && *value >= least && *value <= most ? Parsed(*value) : std::nullopt;
          }};
}

std::optional<double> seconds_in(std::string_view duration) {
  if (!lower(duration).ends_with('s')) return std::nullopt;
  const auto seconds = parse_number(trim(duration.substr(0, duration.size() - 1)));
  return seconds > 0 && seconds <= 86'400 ? seconds : std::nullopt;
}

ValueKind duration() {
  return {"a time such as 3s", [](std::string_view text) -> Parsed {
            const auto seconds = seconds_in(text);
            return seconds ? Parsed(fmt::format("{:g}s", *seconds)) : std::nullopt;
          }};
}

ValueKind choice(const std::vector<std::string>& words) {
  return {join(words, ", "), [=](std::string_view text) -> Parsed {
            std::string word = lower(text);
            std::replace(word.begin(), word.end(), '-', '_');
            if (std::find(words.begin(), words.end(), word) == words.end()) return std::nullopt;
            return word;
          }};
}

ValueKind either(const ValueKind& first, const ValueKind& second) {
  return {first.description + " or " + second.description,
          [=](std::string_view text) {
            const Parsed value = first.parse(text);
            return value ? value : second.parse(text);
          },
          false,
          [=](std::string_view text) {
            return first.parse(text) ? first.is_path(text) : second.is_path(text);
          }};
}

ValueKind auto_or(const ValueKind& kind) { return either(choice({"auto"}), kind); }

ValueKind boolean() {
  return {"true or false",
          [](std::string_view text) -> Parsed {
            if (choice({"true", "yes", "on", "1"}).parse(text)) return true;
            if (choice({"false", "no", "off", "0"}).parse(text)) return false;
            return std::nullopt;
          },
          true};
}

ValueKind label() {
  return {"text of 1 to 200 bytes", [](std::string_view text) -> Parsed {
            return text.empty() || text.size() > 200 ? std::nullopt : Parsed(std::string(text));
          }};
}

ValueKind path() {
  return {"a path",
          [](std::string_view text) -> Parsed {
            if (text.empty()) return std::nullopt;
            const auto home = environment("HOME");
            if (home && text.starts_with("~/")) return *home + std::string(text.substr(1));
            return std::string(text);
          },
          false, [](std::string_view) { return true; }};
}

}  // namespace ddpbench::kinds
