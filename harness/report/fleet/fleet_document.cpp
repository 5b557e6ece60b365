#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <set>

#include "analysis/compare/configuration.hpp"
#include "analysis/compare/data_words.hpp"
#include "report/compare/probe_comparison.hpp"
#include "report/document/wording.hpp"
#include "report/fleet/fleet_report.hpp"

namespace ddpbench {
namespace {

constexpr std::size_t kFaultsOnAScreen = 6;
constexpr std::size_t kNotesOnAScreen = 3;

/// In the order of HostCheck.
constexpr std::array<const char*, kHostCheckNames.size()> kCheckTitles = {
    "rate",      "slowest GPU",    "all-reduce inside the host",
    "loader",    "matrix rate",    "memory bandwidth",
    "GPU clock", "GPU temperature"};

std::string check_title(HostCheck check) { return kCheckTitles[static_cast<std::size_t>(check)]; }

/// Failed runs and dead links first, then by the rate lost, then the rest.
double fault_weight(const FleetVerdict& verdict, const HostVerdict& host) {
  double weight = host.bad_in_pairs || !host.broken_runs.empty() ? 1 : 0;
  for (const HostReading& reading : host.readings) {
    if (reading.bad && verdict.norms[reading.norm].check < HostCheck::clock)
      weight = std::max(weight, verdict.shortfall(reading));
  }
  return weight;
}

struct FaultGroup {
  std::string fault;  ///< Of the first host.
  std::vector<std::string> names;
  bool same = true;  ///< False if the others' figures differ from the first one's.
};

/// The worst comes first. With `by_kind`, hosts whose faults differ only in figures form one group.
std::vector<FaultGroup> fault_groups(const FleetVerdict& verdict, HostStatus status, bool by_kind) {
  std::vector<std::pair<double, const HostVerdict*>> hosts;
  for (const HostVerdict& host : verdict.hosts) {
    if (host.status == status) hosts.emplace_back(-fault_weight(verdict, host), &host);
  }
  std::sort(hosts.begin(), hosts.end());
  std::vector<FaultGroup> groups;
  std::map<std::string, std::size_t> positions;
  for (const auto& [weight, host] : hosts) {
    const std::string fault = describe_host_faults(verdict, *host);
    std::string key = fault;
    if (by_kind)
      std::erase_if(key,
                    [](unsigned char c) { return std::isdigit(c) != 0 || c == '.' || c == ','; });
    const auto [position, added] = positions.try_emplace(key, groups.size());
    FaultGroup& group = added ? groups.emplace_back(FaultGroup{fault}) : groups[position->second];
    group.names.push_back(host->name);
    group.same = group.same && fault == group.fault;
  }
  return groups;
}

std::string describe_fault_group(const FaultGroup& group, std::size_t most_names) {
  std::string text = fmt::format("{} {}.", group.names.front(), group.fault);
  if (group.names.size() == 1) return text;
  return fmt::format("{} {} {}.", text, group.same ? "The same goes for" : "It is similar for",
                     listed({group.names.begin() + 1, group.names.end()}, most_names));
}

/// Unless they are `whole`, they fit on a screen however many hosts are bad.
std::vector<std::string> fault_sentences(const FleetVerdict& verdict, bool whole) {
  std::vector<std::string> sentences;
  for (const HostStatus status : {HostStatus::bad, HostStatus::missing, HostStatus::undecided}) {
    const std::size_t most = status == HostStatus::bad ? kFaultsOnAScreen : kFaultsOnAScreen / 3;
    std::vector<FaultGroup> groups = fault_groups(verdict, status, false);
    if (!whole && groups.size() > most) groups = fault_groups(verdict, status, true);
    // One more group takes no more room than the line that would stand for it.
    const std::size_t shown = whole || groups.size() <= most + 1 ? groups.size() : most;
    std::vector<std::string> left;
    for (std::size_t i = 0; i < groups.size(); ++i) {
      const std::vector<std::string>& names = groups[i].names;
      if (i < shown) {
        sentences.push_back(describe_fault_group(groups[i], whole ? names.size() : 4));
      } else {
        left.insert(left.end(), names.begin(), names.end());
      }
    }
    if (left.empty()) continue;
    sentences.push_back(fmt::format("{} are {}: {}.", counted(left.size(), "more host"),
                                    kHostStatusNames[static_cast<std::size_t>(status)],
                                    listed(left)));
  }
  return sentences;
}

Sentences fleet_warnings(const FleetReport& report, bool whole) {
  const FleetVerdict& verdict = report.verdict;
  Sentences warnings{.tone = Tone::warning};
  const auto fastest = std::ranges::max_element(verdict.norms, {}, &FleetNorm::far_better);
  if (fastest != verdict.norms.end() && fastest->far_better > 0) {
    warnings.items.push_back(fmt::format(
        "{} did over {} better than the median in {}. If that is the normal speed, most "
        "hosts are slow.",
        counted(fastest->far_better, "host"),
        percent(fastest->far_better_from / fastest->median - 1), check_title(fastest->check)));
  }
  const std::size_t shown =
      whole ? report.notes.size() : std::min(kNotesOnAScreen, report.notes.size());
  for (std::size_t i = 0; i < shown; ++i)
    warnings.items.push_back("The input is incomplete. " + report.notes[i]);
  if (shown < report.notes.size()) {
    warnings.items.push_back(
        fmt::format("--verbose also lists {}.", counted(report.notes.size() - shown, "more gap")));
  }
  return warnings;
}

/// The rate that most hosts have, if any.
const FleetNorm* main_norm(const FleetVerdict& verdict) {
  const FleetNorm* rate = nullptr;
  for (const FleetNorm& norm : verdict.norms) {
    if (norm.check == HostCheck::rate && (rate == nullptr || norm.hosts > rate->hosts))
      rate = &norm;
  }
  return rate;
}

std::string describe_fleet_case(const FleetVerdict& verdict, const Settings& settings) {
  const FleetNorm* rate = main_norm(verdict);
  return describe_settings(with_plain_data(settings, rate != nullptr && rate->unit == "images/s"));
}

/// The slow hosts and the next one, beside the median.
Bars fleet_chart(const FleetVerdict& verdict) {
  const FleetNorm* norm = main_norm(verdict);
  if (norm == nullptr) return {};
  std::vector<std::pair<double, std::string>> rates;
  for (const HostVerdict& host : verdict.hosts) {
    for (const HostReading& reading : host.readings) {
      if (&verdict.norms[reading.norm] == norm) rates.emplace_back(reading.value, host.name);
    }
  }
  std::sort(rates.begin(), rates.end());
  const std::string settings =
      describe_fleet_case(verdict, only(norm->configuration, kHeadlineKeys));
  Bars bars{"The slowest hosts, in " + norm->unit +
            (settings.empty() ? "." : ", for " + settings + ".")};
  for (std::size_t i = 0; i < std::min(kFaultsOnAScreen, rates.size()); ++i) {
    const auto& [rate, name] = rates[i];
    const bool slow = rate < norm->limit;
    bars.items.push_back({.label = name,
                          .value = rate,
                          .note = number(rate) + " (" + change(rate / norm->median) + ")",
                          .series = slow ? 5U : 0U});
    if (!slow) break;
  }
  bars.items.push_back({.label = "median", .value = norm->median, .note = number(norm->median)});
  return bars;
}

std::string what_was_checked(const FleetVerdict& verdict) {
  std::vector<std::string> checks;
  std::set<std::string> models;
  const FleetNorm* rate = main_norm(verdict);
  for (const FleetNorm& norm : verdict.norms) {
    if (checks.empty() || checks.back() != check_title(norm.check))
      checks.push_back(check_title(norm.check));
    models.insert(norm.gpu);
  }
  if (!verdict.pairs.pairs.empty()) checks.emplace_back("links between hosts");
  if (verdict.inventory_checked) checks.emplace_back("inventory");
  if (checks.empty()) return "";
  std::string text = fmt::format("Checked: {}.", listed(checks, checks.size()));
  const auto rates = std::ranges::count(verdict.norms, HostCheck::rate, &FleetNorm::check);
  if (rate != nullptr && rates == 1) {
    text +=
        fmt::format(" The median rate is {}, and a host counts as slow from {} below it.",
                    quantity(rate->median, rate->unit), percent(1 - rate->limit / rate->median));
  }
  if (models.size() > 1) text += " Hosts are compared only with those of the same GPU model.";
  if (verdict.count(HostStatus::pass) == verdict.hosts.size())
    text += " A fault that all hosts share does not show here.";
  if (verdict.named_by_label) text += " The results do not tell hosts apart, so labels name them.";
  return text;
}

/// Each norm's title, with its case and GPU model where those vary.
std::vector<std::string> norm_titles(const FleetVerdict& verdict) {
  const std::vector<FleetNorm>& norms = verdict.norms;
  Keys varied;
  bool one_model = true;
  for (const FleetNorm& norm : norms) {
    const auto& first = *std::ranges::find(norms, norm.check, &FleetNorm::check);
    varied.merge(differing_keys(first.configuration, norm.configuration));
    one_model = one_model && norm.gpu == norms.front().gpu;
  }
  std::vector<std::string> titles;
  for (const FleetNorm& norm : norms) {
    const std::string settings = describe_fleet_case(verdict, only(norm.configuration, varied));
    titles.push_back(check_title(norm.check) + (settings.empty() ? "" : ", " + settings) +
                     (one_model ? "" : ", " + norm.gpu));
  }
  return titles;
}

Table norm_table(const FleetVerdict& verdict) {
  Table table{{text_column("check"), {"hosts"}, {"median"}, {"bad beyond"}, text_column("unit")}};
  const std::vector<std::string> titles = norm_titles(verdict);
  for (std::size_t i = 0; i < titles.size(); ++i) {
    const FleetNorm& norm = verdict.norms[i];
    table.add({titles[i], std::to_string(norm.hosts), number(norm.median), number(norm.limit),
               norm.unit});
  }
  return table;
}

/// Of several cases, each cell shows the host's worst.
Table host_table(const FleetVerdict& verdict) {
  Table table{{text_column("host"), text_column("verdict")}};
  for (const char* title : kCheckTitles) table.columns.push_back({title});
  for (const HostVerdict& host : verdict.hosts) {
    std::vector<std::string> cells(table.columns.size(), kUnknown);
    cells[0] = host.name;
    cells[1] = kHostStatusNames[static_cast<std::size_t>(host.status)];
    std::vector<HostReading> readings = host.readings;
    std::ranges::stable_sort(readings, {},
                             [&](const HostReading& each) { return verdict.shortfall(each); });
    for (const HostReading& reading : readings) {
      const FleetNorm& norm = verdict.norms[reading.norm];
      cells[2 + static_cast<std::size_t>(norm.check)] = norm.check >= HostCheck::clock
                                                            ? quantity(reading.value, norm.unit)
                                                            : change(reading.value / norm.median);
    }
    table.add(std::move(cells), host.status != HostStatus::pass);
  }
  return table;
}

}  // namespace

Document fleet_document(const FleetReport& report, bool whole) {
  const FleetVerdict& verdict = report.verdict;
  Document document{whole ? fleet_headline(report) : ""};
  if (!whole) document.add(Paragraph{fleet_headline(report)});
  const Sentences brief{fault_sentences(verdict, false), Tone::conclusion};
  const Sentences all{fault_sentences(verdict, true)};
  document.add(brief);
  document.add(fleet_warnings(report, whole));
  const bool shortened_list = brief.items != all.items;
  document.add(Paragraph{what_was_checked(verdict) +
                         (shortened_list && !whole ? " --verbose names every host." : "")});
  if (!whole) return document;
  document.add(fleet_chart(verdict));
  document.folded_from = document.blocks.size();
  if (shortened_list) document.add_section({"Every fault"}, {all});
  document.add_section({"Limits"}, {norm_table(verdict)});
  document.add_section(
      {"Hosts"}, {Paragraph{"Percentages are against the median. For the slowest GPU they compare "
                            "times, so + is slower. Of several cases, the host's worst is shown."},
                  host_table(verdict)});
  document.add_section({"Pairs of hosts"}, {host_pair_table(verdict.pairs)});
  return document;
}

}  // namespace ddpbench
