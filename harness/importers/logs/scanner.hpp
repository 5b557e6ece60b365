#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <string_view>

#include "results/schema/parts.hpp"

namespace ddpbench {

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

inline bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

/// Reads a line from left to right. Each call says whether it matched; spaces before a token are
/// skipped. Numbers are never negative, and are small enough to multiply.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  /// Moves past the next `marker`, however far away it is.
  bool seek(std::string_view marker);
  /// Moves past `token` if it comes next.
  bool skip(std::string_view token);
  bool integer(std::int64_t& value);
  bool number(Figure& value);
  /// A meter's "latest (mean)".
  bool meter(Figure& latest, Figure& mean);
  /// "hours:minutes:seconds", as seconds.
  bool clock(Figure& seconds);
  /// The next run of letters, digits and `_.-/`; empty if there is none.
  std::string_view word();

 private:
  void skip_spaces();
  template <class Number>
  bool read(Number& value);

  std::string_view rest_;
};

/// The word after `marker` in `text`, with any opening quotes or brackets skipped; else empty.
std::string_view word_after(std::string_view text, std::string_view marker);

}  // namespace ddpbench
