#include "report/compare/report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "report/document/wording.hpp"
#include "support/errors.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

constexpr std::size_t kLongestName = 100;

std::set<std::string> labels_in(const Input& input) {
  std::set<std::string> labels;
  for (const StoredResult& stored : input.set.results) {
    std::string label = stored.result.label;
    // The runs of one log go by the log's name.
    const auto run = stored.result.imported ? stored.result.imported->run : std::nullopt;
    const std::string suffix = fmt::format(" run {}", run.value_or(0));
    if (run && label.ends_with(suffix)) label.resize(label.size() - suffix.size());
    labels.insert(label);
  }
  return labels;
}

void make_names_unique(std::vector<Side>& sides) {
  std::map<std::string, int> uses;
  for (Side& side : sides) {
    side.name = shortened(side.name, kLongestName);
    if (trim(side.name).empty() || side.name == kUnknown) side.name = "unlabelled";
    if (const int use = ++uses[side.name]; use > 1) side.name += fmt::format(" #{}", use);
  }
}

void add_skipped(Report& report, const Input& input,
                 const std::map<std::string, std::size_t>& places) {
  const std::set<std::string> labels = labels_in(input);
  for (const SkippedCase& skipped : input.set.skipped) {
    if (labels.size() == 1 && places.contains(*labels.begin())) {
      report.sides[places.at(*labels.begin())].skipped.push_back(skipped);
    } else {
      report.notes.push_back(fmt::format("A sweep in {} skipped {}: {}", input.argument,
                                         skipped.case_name, skipped.reason));
    }
  }
}

}  // namespace

Report Report::by_label(const std::vector<Input>& inputs) {
  Report report;
  std::map<std::string, std::size_t> places;
  std::vector<std::vector<const Result*>> results;
  std::map<std::filesystem::path, const Input*> owners;
  for (const Input& input : inputs) {
    bool adds = false;
    for (const StoredResult& stored : input.set.results) {
      std::error_code error;
      const auto file = std::filesystem::canonical(stored.origin, error);
      if (owners.try_emplace(error ? stored.origin : file, &input).first->second != &input)
        continue;
      adds = true;
      if (places.try_emplace(stored.result.label, results.size()).second) {
        results.emplace_back();
        report.sides.push_back({.name = stored.result.label});
      }
      results[places[stored.result.label]].push_back(&stored.result);
      report.stored[&stored.result] = &stored;
    }
    if (!adds) continue;
    add_skipped(report, input, places);
    report.notes.insert(report.notes.end(), input.set.notes.begin(), input.set.notes.end());
  }
  for (std::size_t i = 0; i < results.size(); ++i)
    report.sides[i].cases = group_repeats(results[i]);
  make_names_unique(report.sides);
  name_cases(report.sides);
  return report;
}

Report Report::compare(const std::vector<Input>& inputs) {
  Report report;
  std::map<std::string, int> uses;
  for (const Input& input : inputs) {
    std::vector<const Result*> results;
    for (const StoredResult& stored : input.set.results) {
      results.push_back(&stored.result);
      report.stored[&stored.result] = &stored;
    }
    const std::set<std::string> labels = labels_in(input);
    report.sides.push_back({labels.size() == 1 ? *labels.begin() : input.argument,
                            group_repeats(results), input.set.skipped});
    ++uses[report.sides.back().name];
    report.notes.insert(report.notes.end(), input.set.notes.begin(), input.set.notes.end());
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    std::string& name = report.sides[i].name;
    if (uses[name] > 1) name += " (" + inputs[i].argument + ")";
  }
  make_names_unique(report.sides);
  name_cases(report.sides);
  report.comparisons = compare_sides(report.sides);
  return report;
}

void Report::set_price(const std::string& text) {
  const auto equals = text.rfind('=');
  const Figure price =
      equals == std::string::npos ? std::nullopt : parse_number(trim(text.substr(equals + 1)));
  if (price.value_or(0) <= 0) {
    throw InputError(
        fmt::format("--price {}: expected LABEL=PER_HOUR with a number above 0, such as "
                    "\"my machine=12.50\"",
                    in_quotes(text)));
  }
  const std::string label(trim(text.substr(0, equals)));
  bool found = false;
  std::vector<std::string> names;
  for (Side& side : sides) {
    names.push_back(in_quotes(side.name));
    const bool labelled = std::all_of(side.cases.begin(), side.cases.end(), [&](const Case& group) {
      return group.first().label == label;
    });
    if (side.name != label && !labelled) continue;
    side.price_per_hour = price;
    found = true;
  }
  if (found) return;
  throw InputError(fmt::format("--price: no machine has the label {}; the labels are {}",
                               in_quotes(label), listed(names, 20)));
}

void Report::check_slowdown(double percent, bool strict) {
  gate = ddpbench::check_slowdown(comparisons, percent, strict);
  gate->misses.insert(gate->misses.end(), notes.begin(), notes.end());
}

const Result* run_with_rates(const Side& side) {
  const Result* best = nullptr;
  for (const Case& group : side.cases) {
    const Result& run = group.first();
    if (run.rates && (best == nullptr || run.ranks.size() > best->ranks.size())) best = &run;
  }
  return best;
}

const Case* fastest_case(const Side& side) {
  const Case* fastest = nullptr;
  for (const Case& group : side.cases) {
    if (!group.comparable()) continue;
    if (fastest != nullptr && group.unit() != fastest->unit()) continue;
    if (fastest == nullptr || has_higher_rate(group, *fastest)) fastest = &group;
  }
  return fastest;
}

}  // namespace ddpbench
