#include "importers/logs/scanner.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>

namespace ddpbench {
namespace {

constexpr std::size_t kLongestToken = 64;
constexpr int kLargestNumber = 1000000000;

}  // namespace

void Scanner::skip_spaces() {
  rest_.remove_prefix(std::min(rest_.find_first_not_of(' '), rest_.size()));
}

bool Scanner::seek(std::string_view marker) {
  const std::size_t at = rest_.find(marker);
  if (at == std::string_view::npos) return false;
  rest_.remove_prefix(at + marker.size());
  return true;
}

bool Scanner::skip(std::string_view token) {
  skip_spaces();
  return rest_.starts_with(token) && seek(token);
}

template <class Number>
bool Scanner::read(Number& value) {
  skip_spaces();
  if (rest_.empty() || rest_[0] < '0' || rest_[0] > '9') return false;
  const auto [end, error] =
      std::from_chars(rest_.data(), rest_.data() + std::min(rest_.size(), kLongestToken), value);
  rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
  return error == std::errc{} && value <= kLargestNumber;
}

bool Scanner::integer(std::int64_t& value) { return read(value); }

bool Scanner::number(Figure& value) {
  double found = 0;
  if (!read(found)) return false;
  value = found;
  return true;
}

bool Scanner::meter(Figure& latest, Figure& mean) {
  return number(latest) && skip("(") && number(mean) && skip(")");
}

bool Scanner::clock(Figure& seconds) {
  std::int64_t hours = 0;
  std::int64_t minutes = 0;
  double rest = 0;
  if (!(integer(hours) && skip(":") && integer(minutes) && skip(":") && read(rest))) return false;
  seconds = static_cast<double>((hours * 60 + minutes) * 60) + rest;
  return true;
}

std::string_view Scanner::word() {
  skip_spaces();
  const std::string_view head = rest_.substr(0, kLongestToken);
  const auto* end = std::find_if(head.begin(), head.end(), [](unsigned char letter) {
    return std::isalnum(letter) == 0 && letter != '_' && letter != '.' && letter != '-' &&
           letter != '/';
  });
  rest_.remove_prefix(static_cast<std::size_t>(end - head.begin()));
  return {head.begin(), end};
}

std::string_view word_after(std::string_view text, std::string_view marker) {
  Scanner scan(text);
  if (!scan.seek(marker)) return {};
  while (scan.skip("'") || scan.skip("(")) {
  }
  return scan.word();
}

}  // namespace ddpbench
