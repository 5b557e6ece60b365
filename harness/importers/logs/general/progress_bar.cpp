#include "importers/logs/general/progress_bar.hpp"

#include <algorithm>

#include "importers/logs/general/field_roles.hpp"
#include "importers/logs/scanner.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

constexpr std::size_t kLongestTitle = 80;
constexpr std::size_t kTitleWords = 3;

/// "01:02" or "1:02:03"
bool read_elapsed(Scanner& scan, double& seconds) {
  int parts = 0;
  seconds = 0;
  for (std::int64_t part = 0; parts < 3 && (parts == 0 || scan.skip(":")) && scan.integer(part);
       ++parts) {
    seconds = 60 * seconds + static_cast<double>(part);
  }
  return parts >= 2 && (scan.skip("<") || scan.skip(","));
}

void read_title(std::string_view text, ProgressBar& bar) {
  text = text.substr(0, text.find("%|"));
  text.remove_prefix(text.size() - std::min(text.size(), kLongestTitle));
  bar.is_validation = is_validation_label(text);
  const std::string name = field_name(text);
  std::vector<std::string> words;
  bool after_epoch = false;
  const auto all_words = split(name, '_');
  for (const std::string_view& word : all_words) {
    // The last number is the percentage.
    if (after_epoch && &word != &all_words.back()) bar.epoch = parse_integer(word);
    after_epoch = word == "epoch";
    if (word.size() > 2 && word.find_first_of("0123456789") == std::string_view::npos)
      words.emplace_back(word);
    if (is_one_of(word, {"loading", "downloading", "fetching", "resolving", "generating",
                         "tokenizing", "scanning", "extracting", "caching", "processing",
                         "preprocessing", "map", "filter", "saving", "writing"})) {
      bar.counts_steps = false;
    }
  }
  words.erase(words.begin(),
              words.end() - static_cast<std::ptrdiff_t>(std::min(words.size(), kTitleWords)));
  bar.title = join(words, "_");
}

std::optional<ProgressBar> parse_bar_at(std::string_view line, std::size_t opening) {
  ProgressBar bar;
  Scanner times(line.substr(opening + 2));
  if (!read_elapsed(times, bar.elapsed_s)) return std::nullopt;
  const std::size_t closing = line.find(']', opening);
  const std::string_view rates = line.substr(opening, closing - opening);
  if (!contains(rates, "/s") && !contains(rates, "s/")) return std::nullopt;
  if (closing != std::string_view::npos) bar.rest = trim(line.substr(closing + 1));

  const std::size_t count_at = line.find_last_of(" |", opening - 1) + 1;
  Scanner count(line.substr(count_at, opening - count_at));
  const bool counted =
      count.integer(bar.step) && (count.skip("/") ? count.integer(bar.total) : count.skip("it"));
  read_title(line.substr(0, count_at), bar);
  const std::string_view rate = rates.substr(0, rates.find(',', rates.find(',') + 1));
  const auto has_unit = [&](const char* unit) { return contains(rate, unit); };
  bar.counts_steps =
      bar.counts_steps && counted &&
      (has_unit("it") || has_unit("batch") || has_unit("step") || has_unit("update"));
  return bar;
}

}  // namespace

std::optional<ProgressBar> parse_progress_bar(std::string_view line) {
  for (std::size_t at = line.find(" [", 1); at != std::string_view::npos;
       at = line.find(" [", at + 1)) {
    if (auto bar = parse_bar_at(line, at)) return bar;
  }
  return std::nullopt;
}

}  // namespace ddpbench
