#include "importers/logs/line_fields.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <utility>

#include "importers/logs/scanner.hpp"

namespace ddpbench {
namespace {

constexpr std::size_t kLongestRecord = 8192;
constexpr std::size_t kLongestName = 100;
constexpr double kNotANumber = std::numeric_limits<double>::quiet_NaN();

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
bool is_letter_or_digit(char c) { return is_letter(c) || is_digit(c); }

void append_words(std::string& name, std::string_view text) {
  bool parted = true;
  for (const char c : text) {
    if (is_letter_or_digit(c) && name.size() < kLongestName) {
      if (parted && !name.empty()) name += '_';
      name += is_letter(c) ? static_cast<char>(c | 0x20) : c;
    }
    parted = !is_letter_or_digit(c);
  }
}

Figure unit_of(std::string_view word) {
  if (is_one_of(word, {"s", "sec", "secs", "second", "seconds"})) return 1;
  if (word == "ms" || word == "msec") return 1e-3;
  return word == "us" ? Figure(1e-6) : std::nullopt;
}

Figure long_unit_of(std::string_view word) {
  if (is_one_of(word, {"m", "min", "mins", "minute", "minutes"})) return 60;
  if (is_one_of(word, {"h", "hr", "hrs", "hour", "hours"})) return 3600;
  return is_one_of(word, {"d", "day", "days"}) ? Figure(86400) : std::nullopt;
}

bool names_a_time(std::string_view name) {
  return contains(name, "time") || contains(name, "elapsed") ||
         is_one_of(name, {"wall", "took", "duration"});
}

class FieldScanner {
 public:
  FieldScanner(std::string_view line, LineFields& fields) : line_(line), fields_(fields) {}

  void run() {
    while (at_ < line_.size()) {
      const char c = line_[at_];
      if (is_letter(c)) {
        take_word();
      } else if (is_digit(c)) {
        take_figure();
      } else {
        take_punctuation(c);
      }
    }
  }

 private:
  char ahead(std::size_t count = 0) const {
    return at_ + count < line_.size() ? line_[at_ + count] : '\0';
  }
  char behind(std::size_t count = 1) const { return at_ >= count ? line_[at_ - count] : '\0'; }

  std::string_view take_while(bool (*belongs)(char)) {
    const std::size_t first = at_;
    while (belongs(ahead())) ++at_;
    return line_.substr(first, at_ - first);
  }

  void skip_spaces() {
    while (ahead() == ' ') ++at_;
  }

  /// Moves past `token` and the spaces around it, if a digit follows.
  bool skip_before_digit(std::string_view token) {
    const std::size_t first = at_;
    skip_spaces();
    if (line_.substr(at_).starts_with(token)) {
      at_ += token.size();
      skip_spaces();
      if (is_digit(ahead())) return true;
    }
    at_ = first;
    return false;
  }

  void take_punctuation(char c) {
    const bool dash = c == '-' && behind() == ' ' && ahead(1) == ' ';
    if (c == '|' || c == ',' || c == ';' || c == ']' || c == '{' || c == '}' || dash) name_.clear();
    if (c == ':' || c == '=' || (c == ' ' && behind() == ' ')) name_ended_ = true;
    ++at_;
  }

  void take_word() {
    const bool is_value = behind() == '=';
    const std::size_t first = at_;
    while (is_letter_or_digit(ahead()) || ahead() == '_' || ahead() == '@' ||
           ((ahead() == '-' || ahead() == '.') && is_letter_or_digit(ahead(1)))) {
      ++at_;
    }
    const std::string_view word = line_.substr(first, at_ - first);
    if (is_one_of(word, {"nan", "NaN", "inf", "Infinity", "None", "null"})) {
      return add({.value = kNotANumber, .position = first});
    }
    if (std::exchange(name_ended_, false)) name_.clear();
    if (is_value || word == "INFO" || word == "DEBUG" || word == "WARNING") return name_.clear();
    append_words(name_, word);
  }

  void add(LineField field) {
    field.name = std::exchange(name_, {});
    field.dated = std::exchange(dated_, false);
    fields_.push_back(std::move(field));
  }

  /// Reads "1,234,567" and "0,25" too.
  double take_number(double& rounding) {
    std::string digits(take_while(is_digit));
    const auto group_follows = [&] {
      return ahead() == ',' && is_digit(ahead(1)) && is_digit(ahead(2)) && is_digit(ahead(3)) &&
             !is_digit(ahead(4));
    };
    const bool may_group = digits.size() <= 3 && digits != "0";
    while (may_group && group_follows()) {
      digits += line_.substr(at_ + 1, 3);
      at_ += 4;
    }
    rounding = 0.5;
    if ((ahead() == '.' || ahead() == ',') && is_digit(ahead(1))) {
      ++at_;
      digits += '.';
      for (const char digit : take_while(is_digit)) {
        digits += digit;
        rounding /= 10;
      }
    }
    if ((ahead() == 'e' || ahead() == 'E') && (ahead(1) == '-' || ahead(1) == '+') &&
        is_digit(ahead(2))) {
      digits += line_.substr(at_, 2);
      at_ += 2;
      digits += take_while(is_digit);
    }
    double value = kNotANumber;
    std::from_chars(digits.data(), digits.data() + digits.size(), value);
    return value;
  }

  double take_number() {
    double rounding = 0;
    return take_number(rounding);
  }

  /// "2024-01-31", "2024/01/31" or "31.01.2024"
  bool skip_date() {
    const std::size_t first = at_;
    take_while(is_digit);
    const char mark = ahead();
    if ((mark == '-' || mark == '/' || mark == '.') && is_digit(ahead(1))) {
      ++at_;
      take_while(is_digit);
      if (ahead() == mark && is_digit(ahead(1))) {
        ++at_;
        take_while(is_digit);
        if (ahead() == 'T' || ahead() == '_' || ahead() == ',') ++at_;
        return dated_ = true;
      }
    }
    at_ = first;
    return false;
  }

  /// "1:02:03", "10:00:05,250" or "10:00:05 PM"
  bool take_clock() {
    const std::size_t first = at_;
    const std::size_t width = take_while(is_digit).size();
    const bool is_clock = width <= 4 && ahead() == ':' && is_digit(ahead(1)) &&
                          is_digit(ahead(2)) && ahead(3) == ':' && is_digit(ahead(4)) &&
                          is_digit(ahead(5));
    at_ = first;
    if (!is_clock) return false;
    const auto take_part = [&] {
      double part = 0;
      for (const char digit : take_while(is_digit)) part = 10 * part + (digit - '0');
      return part;
    };
    double hours = take_part();
    ++at_;
    const double minutes = take_part();
    ++at_;
    LineField field{.value = take_part(), .is_clock = true, .position = first};
    if ((ahead() == '.' || ahead() == ',') && is_digit(ahead(1))) {
      ++at_;
      for (const char digit : take_while(is_digit)) {
        field.rounding /= 10;
        field.value += (digit - '0') * 2 * field.rounding;
      }
    }
    if (ahead() == ' ' && ahead(2) == 'M' && (ahead(1) == 'A' || ahead(1) == 'P')) {
      hours = std::fmod(hours, 12) + (ahead(1) == 'P' ? 12 : 0);
      ++at_;
    }
    take_while(is_letter);
    field.value += 3600 * hours + 60 * minutes;
    const std::string_view before = line_.substr(0, first);
    if ((before.ends_with("day, ") || before.ends_with("days, ")) && !fields_.empty()) {
      name_ = fields_.back().name;
      field.value += 86400 * fields_.back().value;
      fields_.pop_back();
    }
    add(std::move(field));
    return true;
  }

  /// "250ms", "0.25 s/it". Other letters that touch the number, as in "9000MB", are skipped.
  void take_unit(LineField& field) {
    const std::size_t first = at_;
    const bool apart = ahead() == ' ';
    if (apart) ++at_;
    const std::string_view word = take_while(is_letter);
    const bool is_next_name =
        apart && (ahead() == ':' || ahead() == '=' || ahead() == '_' || is_digit(ahead()));
    if (!is_next_name) field.unit_s = unit_of(word);
    if (field.unit_s && ahead() == '/') {
      ++at_;
      const bool per_step = is_one_of(take_while(is_letter), {"it", "iter", "step", "batch"});
      if (per_step && name_.empty()) name_ = "time_per_step";
      if (!per_step) field.unit_s.reset();
    } else if (apart && !is_next_name && field.total && name_.empty() &&
               is_one_of(word, {"batches", "steps"})) {
      name_ = "step";
    } else if (apart && !field.unit_s) {
      at_ = first;
    }
  }

  /// "1.5 min" or "1h 2m 3s", as seconds. Each unit is shorter than the one before.
  bool take_long_time(LineField& field, double unit_before_s = 1e9) {
    const std::size_t first = at_;
    if (ahead() == ' ') ++at_;
    const double unit_s = long_unit_of(take_while(is_letter)).value_or(unit_before_s);
    const std::size_t end = at_;
    bool fits = unit_s < unit_before_s && ahead() != ':' && ahead() != '=' && ahead() != '_';
    LineField rest{.rounding = field.rounding * unit_s};
    // take_clock adds the days of "1 day, 2:03:04".
    if (unit_s == 86400 && ahead() == ',') fits = false;
    if (fits && skip_before_digit("")) {
      rest.value = take_number(rest.rounding);
      if (!take_long_time(rest, unit_s)) take_unit(rest);
      // Otherwise the word names the next number, as in "time 0.25 min 0.21".
      fits = rest.unit_s == 1 && field.value == std::floor(field.value);
    } else {
      at_ = end;
    }
    if (!fits) {
      at_ = first;
      return false;
    }
    field.value = field.value * unit_s + rest.value;
    field.rounding = rest.rounding;
    field.unit_s = 1;
    return true;
  }

  /// "elapsed 12:34". Under another name it could be a time of day, so it has no value.
  bool take_minutes_and_seconds(LineField& field) {
    if (ahead() != ':' || !is_digit(ahead(1)) || !is_digit(ahead(2))) return false;
    ++at_;
    field.value = 60 * field.value + take_number(field.rounding);
    field.unit_s = 1;
    if (!contains(name_, "elapsed")) field.value = kNotANumber;
    return true;
  }

  void take_mean(LineField& field) {
    const std::size_t first = at_;
    if (!skip_before_digit("(")) return;
    const double mean = take_number();
    take_while(is_letter);
    if (ahead() == ')') {
      field.mean = mean;
    } else {
      at_ = first;
    }
  }

  void take_figure() {
    if (skip_date() || take_clock()) return;
    const std::size_t opening = line_.find_last_not_of(' ', at_ - 1);
    const bool opened = at_ > 0 && opening != std::string_view::npos && line_[opening] == '[';
    const bool negative = behind() == '-' && !is_letter_or_digit(behind(2));
    LineField field{.position = at_};
    field.value = take_number(field.rounding) * (negative ? -1 : 1);
    if (names_a_time(name_) && (take_long_time(field) || take_minutes_and_seconds(field))) {
      return add(std::move(field));
    }
    if ((ahead() == 'k' || ahead() == 'K') && !is_letter(ahead(1))) {
      field.value = std::round(1000 * field.value);
      ++at_;
    }
    if (skip_before_digit("/") || skip_before_digit("of")) field.total = take_number();
    field.bracketed = opened && (ahead() == ']' || (ahead() == ' ' && ahead(1) == '('));
    take_unit(field);
    take_mean(field);
    // BasicSR prints "time (data): 0.250 (0.100)".
    if (field.mean && line_.substr(0, field.position).ends_with("time (data): ")) {
      name_ = "time";
      const double data = *std::exchange(field.mean, std::nullopt);
      add(field);
      name_ = "data_time";
      field.value = data;
    }
    add(std::move(field));
  }

  std::string_view line_;
  LineFields& fields_;
  std::size_t at_ = 0;
  std::string name_;
  bool name_ended_ = false;  ///< A number may still follow, but a word starts another name.
  bool dated_ = false;
};

}  // namespace

std::string field_name(std::string_view text) {
  std::string name;
  append_words(name, text);
  return name;
}

void read_fields(std::string_view line, LineFields& fields) {
  fields.clear();
  FieldScanner(line.substr(0, kLongestRecord), fields).run();
}

bool is_time_stamp(const LineField& field) {
  if (!field.is_clock) return false;
  const std::string_view name = field.name;
  const std::string_view last_word = name.substr(name.rfind('_') + 1);
  return !name.starts_with("eta") && !contains(name, "remain") && !contains(name, "estimat") &&
         !is_one_of(last_word, {"eta", "left", "finish", "end", "takes", "took", "total"});
}

std::optional<LineField> stamp_in(std::string_view prefix) {
  if (std::ranges::count(prefix, ':') < 2) return std::nullopt;
  LineFields fields;
  read_fields(prefix, fields);
  const auto found = std::find_if(fields.rbegin(), fields.rend(), is_time_stamp);
  return found == fields.rend() ? std::nullopt : std::optional(*found);
}

}  // namespace ddpbench
