#include "report/compare/cost_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "analysis/compare/conditions.hpp"
#include "report/document/wording.hpp"
#include "support/system.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

std::string money(const Figure& amount) {
  return amount < 1.0 || amount >= 1000.0 ? number(amount) : fixed(amount, 2);
}

/// "115 million images (90 epochs of ImageNet)"
std::string describe_size(const PlannedTraining& training) {
  const double count = training.figures.count;
  const std::string unit = training.figures.in_tokens ? "tokens" : training.group->unit();
  if (unit == "images" && count == TrainingSize{}.samples)
    return "115 million images (90 epochs of ImageNet)";
  for (const auto& [power, word] :
       {std::pair{1e12, "trillion"}, {1e9, "billion"}, {1e6, "million"}}) {
    if (count >= power) return fmt::format("{:.4g} {} {}", count / power, word, unit);
  }
  return fixed(count, 0) + " " + unit;
}

double speed_over(const PlannedTraining& baseline, const PlannedTraining& other) {
  return baseline.figures.hours / other.figures.hours;
}

/// The 95% interval of a's cost over b's. Null if either has a single run.
std::optional<Interval> cost_interval(const PlannedTraining& a, const PlannedTraining& b) {
  const auto speed = ratio_of(*a.group, *b.group, 1).value_or(Ratio{}).ci95;
  if (!speed) return std::nullopt;
  const double prices = a.side->price_per_hour.value_or(1) / b.side->price_per_hour.value_or(1);
  return Interval{(*speed)[0] * prices, (*speed)[1] * prices};
}

struct CostVerdict {
  std::string claim;
  std::string doubt;  ///< Sentences, each after a space.
};

/// Takes two trainings or more, the cheapest first.
CostVerdict cost_verdict(const std::vector<PlannedTraining>& priced) {
  constexpr double kAboutTheSame = 0.05;
  const PlannedTraining& best = priced[0];
  const std::string& name = best.side->name;
  const bool two = priced.size() == 2;
  const double saved = 1 - best.figures.cost.value_or(0) / priced[1].figures.cost.value_or(1);
  const std::string lead = two ? percent(saved) + " cheaper" : "the cheapest";
  bool tied = false;
  for (auto other = priced.begin() + 1; other != priced.end(); ++other) {
    const auto interval = cost_interval(best, *other);
    if (!interval) {
      return {name + " looks " + lead, " One run is too few to be sure. Measure more repeats."};
    }
    if ((*interval)[1] < 1) continue;
    if ((*interval)[0] < 1 - kAboutTheSame || (*interval)[1] > 1 + kAboutTheSame) {
      return {name + " looks " + lead, " The runs vary too much to be sure. Measure more repeats."};
    }
    tied = true;
  }
  if (!tied) return {name + " is " + lead};
  return {fmt::format("{} and {} cost about the same{}", name, priced[1].side->name,
                      two ? "" : ", and least")};
}

std::string break_even(const PlannedTraining& baseline, const PlannedTraining& other) {
  const double speed = speed_over(baseline, other);
  const std::string& name = other.side->name;
  const std::string& base = baseline.side->name;
  const auto interval = ratio_of(*baseline.group, *other.group, 1).value_or(Ratio{}).ci95;
  const Figure price = baseline.side->price_per_hour;
  const double scale = price.value_or(1);
  const std::string doubt =
      interval ? fmt::format(" (95% interval {} to {})", money((*interval)[0] * scale),
                             money((*interval)[1] * scale))
               : "";
  return fmt::format(
      "For this training, {} has {} the speed of {}. So it is cheaper only if {}{}.", name,
      times(speed), base,
      price ? fmt::format("its price is below {} per hour", money(speed * scale))
            : fmt::format("it costs less than {} times as much per hour", money(speed)),
      doubt);
}

/// Two runs on one machine have one price.
bool is_another_machine(const PlannedTraining& a, const PlannedTraining& b) {
  const Result& x = a.group->first();
  const Result& y = b.group->first();
  return a.side->price_per_hour || b.side->price_per_hour || hardware_of(x) != hardware_of(y) ||
         x.label != y.label;
}

std::string what_costs_rest_on(const Report& report, const std::vector<Contest>& contests) {
  std::vector<std::string> prices;
  for (const Side& side : report.sides) {
    if (side.price_per_hour)
      prices.push_back(fmt::format("{} for {}", money(side.price_per_hour), side.name));
  }
  std::set<std::string> days;
  bool energy = false;
  bool synthetic = false;
  for (const Contest& contest : contests) {
    for (const PlannedTraining& training : contest.trainings) {
      energy = energy || training.figures.gpu_kwh;
      synthetic = synthetic || training.group->kind_of_data() == "synthetic";
      for (const Result* run : training.group->runs) {
        if (run->started_at) days.insert(run->started_at->substr(0, 10));
      }
    }
  }
  std::string text = prices.empty()
                         ? "For costs, give each machine's price with --price NAME=PER_HOUR."
                         : fmt::format("Prices per hour, as given on {}: {}.", utc_now("%Y-%m-%d"),
                                       listed(prices, prices.size()));
  if (days.size() == 1) text += fmt::format(" Measured on {}.", *days.begin());
  if (days.size() > 1)
    text += fmt::format(" Measured from {} to {}.", *days.begin(), *days.rbegin());
  text += synthetic ? " Runs with no loader give a lower bound, and validation is not counted."
                    : " Validation and checkpoints are not counted.";
  return text + (energy ? " Energy counts only the GPUs." : "");
}

}  // namespace

std::string cheapest_sentence(const Report& report, const Contest& contest) {
  if (std::ranges::none_of(report.sides, [](const Side& side) { return side.price_per_hour > 0; }))
    return "";
  std::vector<PlannedTraining> priced;
  std::vector<std::string> unpriced;
  for (const PlannedTraining& training : contest.trainings) {
    if (training.figures.cost) priced.push_back(training);
  }
  for (const Side& side : report.sides) {
    if (std::ranges::count(priced, &side, &PlannedTraining::side) == 0)
      unpriced.push_back(side.name);
  }
  if (contest.trainings.size() < 2)
    return "No costs are compared, because the runs are not real training of one model.";
  if (priced.size() < 2) return "To compare costs, give a price for " + listed(unpriced) + " too.";
  std::ranges::stable_sort(priced, {}, [](const auto& each) { return each.figures.cost; });
  const std::string& first = priced[0].side->name;
  const std::string& second = priced[1].side->name;
  const CostVerdict verdict = cost_verdict(priced);
  return fmt::format("{}: training on {} costs {} on {} and {} on {}.{}{}", verdict.claim,
                     describe_size(priced[0]), money(priced[0].figures.cost), first,
                     money(priced[1].figures.cost), second, verdict.doubt,
                     unpriced.empty() ? "" : " There is no cost for " + listed(unpriced) + ".");
}

std::string buying_sentence(const Report& report, const Contest& contest) {
  if (std::string priced = cheapest_sentence(report, contest); !priced.empty()) return priced;
  if (contest.trainings.size() != 2) return "";
  const PlannedTraining& baseline = contest.trainings[0];
  const PlannedTraining& other = contest.trainings[1];
  if (hardware_of(baseline.group->first()) == hardware_of(other.group->first())) return "";
  return fmt::format(
      "{}{} is cheaper only if it costs less than {} times as much per hour as {}.",
      contest.matchups.front().main.pairs.size() > 1 ? "With the fastest settings, " : "",
      other.side->name, money(speed_over(baseline, other)), baseline.side->name);
}

std::vector<std::string> idle_gpu_sentences(const std::vector<Contest>& contests) {
  std::set<std::string> lines;
  for (const Contest& contest : contests) {
    for (const PlannedTraining& training : contest.trainings) {
      const Result& run = training.group->first();
      std::size_t gpus = 0;
      for (const HostInfo& host : run.machine.hosts) gpus += host.gpus.size();
      if (!training.figures.cost || !gpu_of(run) || run.ranks.size() >= gpus) continue;
      lines.insert(fmt::format(
          "{} used only {} of its {} GPUs. Its cost is right only if its price is for that part.",
          training.side->name, run.ranks.size(), gpus));
    }
  }
  return {lines.begin(), lines.end()};
}

Blocks cost_blocks(const Report& report, const std::vector<Contest>& contests) {
  constexpr std::size_t kMostBreakEvenSentences = 3;
  Table table{{text_column("training run"),
               text_column("machine"),
               {"hours"},
               {"cost"},
               {"kWh"},
               {"break-even price"},
               text_column("its fastest case")},
              {},
              true};
  Sentences break_evens;
  for (const Contest& contest : contests) {
    const std::string model = contest.model.empty() ? "" : contest.model + ": ";
    for (const PlannedTraining& training : contest.trainings) {
      const PlannedTraining& baseline = contest.trainings.front();
      const bool other = &training != &baseline && is_another_machine(baseline, training);
      const double speed = speed_over(baseline, training);
      const Figure price = baseline.side->price_per_hour;
      if (other) break_evens.items.push_back(model + break_even(baseline, training));
      table.add({model + describe_size(training), training.side->name,
                 number(training.figures.hours), money(training.figures.cost),
                 number(training.figures.gpu_kwh),
                 other ? (price ? money(*price * speed) : times(speed)) : kUnknown,
                 training.side->cases.size() > contests.size() ? training.group->name : ""});
    }
  }
  if (table.rows.empty()) return {};
  if (break_evens.items.size() > kMostBreakEvenSentences) {
    break_evens.items = {fmt::format("Below its break-even price, a machine is cheaper than {}.",
                                     report.sides.front().name)};
  }
  return {table, break_evens, Paragraph{what_costs_rest_on(report, contests)}};
}

}  // namespace ddpbench
