#include "analysis/fleet/host_list.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "support/errors.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

constexpr std::size_t kMostListedHosts = 100000;
constexpr std::size_t kLongestHostName = 255;

void check_host_count(std::size_t count) {
  if (count > kMostListedHosts)
    throw InputError(fmt::format("the list has more than the limit of {} hosts", kMostListedHosts));
}

/// "08-10,12" gives 08, 09, 10 and 12.
std::vector<std::string> numbers_in_brackets(std::string_view ranges) {
  std::vector<std::string> numbers;
  for (const std::string_view range : split(ranges, ',')) {
    const auto ends = split(range, '-');
    const auto first = ends.empty() ? -1 : parse_integer(ends.front()).value_or(-1);
    const auto last = ends.empty() ? -1 : parse_integer(ends.back()).value_or(-1);
    if (ends.size() > 2 || first < 0 || last < first)
      throw InputError(in_quotes(range) + " is not a number or a rising range such as 01-32");
    const auto count = static_cast<std::size_t>(last - first) + 1;
    check_host_count(numbers.size() + count);
    for (std::size_t i = 0; i < count; ++i) {
      numbers.push_back(
          fmt::format("{:0{}}", static_cast<std::size_t>(first) + i, ends.front().size()));
    }
  }
  if (numbers.empty()) throw InputError("the brackets hold no number");
  return numbers;
}

std::vector<std::string> with_each_ending(const std::vector<std::string>& starts,
                                          const std::vector<std::string>& endings) {
  check_host_count(starts.size() * endings.size());
  std::vector<std::string> names;
  for (const std::string& start : starts) {
    for (const std::string& ending : endings) {
      if (names.emplace_back(start + ending).size() > kLongestHostName)
        throw InputError(fmt::format("a name is longer than {} characters", kLongestHostName));
    }
  }
  return names;
}

}  // namespace

std::vector<std::string> expand_host_list(std::string_view list) {
  std::vector<std::string> hosts;
  std::vector<std::string> names = {""};
  const std::string ended = std::string(list) + ",";
  for (std::string_view rest = ended; !rest.empty();) {
    std::size_t end = rest.find_first_of("[], \t\r\n");
    names = with_each_ending(names, {std::string(rest.substr(0, end))});
    if (rest[end] == ']') throw InputError("a ] has no [");
    if (rest[end] == '[') {
      rest.remove_prefix(end + 1);
      end = rest.find(']');
      if (end == std::string_view::npos) throw InputError("a [ has no ]");
      names = with_each_ending(names, numbers_in_brackets(rest.substr(0, end)));
    } else {
      if (!names.front().empty()) hosts.insert(hosts.end(), names.begin(), names.end());
      check_host_count(hosts.size());
      names = {""};
    }
    rest.remove_prefix(end + 1);
  }
  if (hosts.empty()) throw InputError("the list names no host");
  return hosts;
}

}  // namespace ddpbench
