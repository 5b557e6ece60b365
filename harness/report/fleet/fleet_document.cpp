#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "analysis/compare/configuration.hpp"
#include "report/compare/probe_comparison.hpp"
#include "report/document/wording.hpp"
#include "report/fleet/fleet_report.hpp"

namespace ddpbench {
namespace {

constexpr std::size_t kFaultsOnAScreen = 8;
constexpr std::size_t kNotesOnAScreen = 3;

/// In the order of HostCheck.
constexpr std::array<const char*, kHostCheckNames.size()> kCheckTitles = {
    "rate", "slowest GPU", "all-reduce inside the host", "loader", "GPU clock", "GPU temperature"};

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

/// Hosts with the same fault share a sentence.
std::vector<std::string> fault_sentences(const FleetVerdict& verdict, HostStatus status,
                                         bool whole) {
  std::vector<std::pair<double, const HostVerdict*>> hosts;
  for (const HostVerdict& host : verdict.hosts) {
    if (host.status == status) hosts.emplace_back(-fault_weight(verdict, host), &host);
  }
  std::sort(hosts.begin(), hosts.end());
  std::vector<std::string> faults;
  std::map<std::string, std::vector<std::string>> names;
  for (const auto& [weight, host] : hosts) {
    const std::string fault = describe_host_faults(verdict, *host);
    if (names[fault].empty()) faults.push_back(fault);
    names[fault].push_back(host->name);
  }
  std::vector<std::string> sentences;
  std::size_t left = hosts.size();
  for (const std::string& fault : faults) {
    if (!whole && sentences.size() == kFaultsOnAScreen) {
      sentences.push_back(fmt::format("--verbose also lists {}.", counted(left, "more bad host")));
      break;
    }
    const std::vector<std::string>& all = names[fault];
    sentences.push_back(fmt::format("{}{} {}.", all.size() > 1 ? "Each of " : "",
                                    listed(all, whole ? all.size() : 6), fault));
    left -= all.size();
  }
  return sentences;
}

Sentences fleet_warnings(const FleetReport& report, bool whole) {
  const FleetVerdict& verdict = report.verdict;
  Sentences warnings{.tone = Tone::warning};
  const auto fastest = std::ranges::max_element(verdict.norms, {}, &FleetNorm::far_better);
  if (fastest != verdict.norms.end() && fastest->far_better > 0) {
    warnings.items.push_back(
        fmt::format("{} did much better than the median ({}). If that is the normal speed, most "
                    "hosts are slow.",
                    counted(fastest->far_better, "host"), check_title(fastest->check)));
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

std::string what_was_checked(const FleetVerdict& verdict) {
  std::vector<std::string> checks;
  std::set<std::string> models;
  const FleetNorm* rate = nullptr;
  for (const FleetNorm& norm : verdict.norms) {
    if (checks.empty() || checks.back() != check_title(norm.check))
      checks.push_back(check_title(norm.check));
    models.insert(norm.gpu);
    if (norm.check == HostCheck::rate && (rate == nullptr || norm.hosts > rate->hosts))
      rate = &norm;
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
  if (verdict.named_by_label) text += " The results do not tell hosts apart, so labels name them.";
  return text;
}

/// Each norm's title, with its case and GPU model where those vary.
std::vector<std::string> norm_titles(const std::vector<FleetNorm>& norms) {
  Keys varied;
  bool one_model = true;
  for (const FleetNorm& norm : norms) {
    const auto& first = *std::ranges::find(norms, norm.check, &FleetNorm::check);
    varied.merge(differing_keys(first.configuration, norm.configuration));
    one_model = one_model && norm.gpu == norms.front().gpu;
  }
  std::vector<std::string> titles;
  for (const FleetNorm& norm : norms) {
    const std::string settings = describe_settings(only(norm.configuration, varied));
    titles.push_back(check_title(norm.check) + (settings.empty() ? "" : ", " + settings) +
                     (one_model ? "" : ", " + norm.gpu));
  }
  return titles;
}

Table norm_table(const FleetVerdict& verdict) {
  Table table{{text_column("check"), {"hosts"}, {"median"}, {"bad beyond"}, text_column("unit")}};
  const std::vector<std::string> titles = norm_titles(verdict.norms);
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
  Document document{whole ? "Fleet check" : ""};
  document.add(Paragraph{fleet_headline(report)});
  Sentences faults{.tone = Tone::conclusion};
  for (const HostStatus status : {HostStatus::bad, HostStatus::missing, HostStatus::undecided}) {
    for (std::string& sentence : fault_sentences(verdict, status, whole))
      faults.items.push_back(std::move(sentence));
  }
  document.add(faults);
  document.add(fleet_warnings(report, whole));
  document.add(Paragraph{what_was_checked(verdict)});
  if (!whole) return document;
  document.add_section({"Limits"}, {norm_table(verdict)});
  document.add_section(
      {"Hosts"}, {Paragraph{"Percentages are against the median. For the slowest GPU they compare "
                            "times, so + is slower. Of several cases, the host's worst is shown."},
                  host_table(verdict)});
  document.add_section({"Pairs of hosts"}, {host_pair_table(verdict.pairs)});
  return document;
}

}  // namespace ddpbench
