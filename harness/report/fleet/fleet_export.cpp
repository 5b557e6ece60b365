#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "analysis/compare/configuration.hpp"
#include "report/fleet/fleet_report.hpp"
#include "support/csv.hpp"
#include "support/text.hpp"
#include "support/utf8.hpp"

namespace ddpbench {
namespace {

using Json = nlohmann::ordered_json;

std::string status_name(const HostVerdict& host) {
  return std::string(kHostStatusNames[static_cast<std::size_t>(host.status)]);
}

std::string check_name(const FleetNorm& norm) {
  return std::string(kHostCheckNames[static_cast<std::size_t>(norm.check)]);
}

std::string case_name(const FleetNorm& norm) {
  return describe_settings(only(norm.configuration, kHeadlineKeys));
}

Json host_json(const FleetVerdict& verdict, const HostVerdict& host) {
  Json readings = Json::array();
  for (const HostReading& reading : host.readings) {
    const FleetNorm& norm = verdict.norms[reading.norm];
    readings.push_back({{"check", check_name(norm)},
                        {"case", case_name(norm)},
                        {"value", reading.value},
                        {"median", norm.median},
                        {"limit", norm.limit},
                        {"unit", norm.unit},
                        {"device", reading.device.empty() ? Json() : Json(reading.device)},
                        {"bad", reading.bad}});
  }
  Json parts = Json::array();
  for (const OddPart& part : host.odd_parts)
    parts.push_back({{"what", part.what}, {"value", part.value}, {"usual", part.usual}});
  const std::string reason = describe_host_faults(verdict, host);
  return {{"name", host.name},
          {"status", status_name(host)},
          {"reason", reason.empty() ? Json() : Json(reason)},
          {"readings", readings},
          {"odd_parts", parts},
          {"bad_in_pairs", host.bad_in_pairs}};
}

}  // namespace

std::string fleet_json(const FleetReport& report) {
  const FleetVerdict& verdict = report.verdict;
  Json json = {
      {"fleet_version", 1}, {"conclusion", fleet_headline(report)}, {"notes", report.notes}};
  for (const char* list : {"bad_hosts", "missing_hosts", "undecided_hosts", "hosts"})
    json[list] = Json::array();
  for (const HostVerdict& host : verdict.hosts) {
    if (host.status != HostStatus::pass) json[status_name(host) + "_hosts"].push_back(host.name);
    json["hosts"].push_back(host_json(verdict, host));
  }
  // As ASCII, so that no control character reaches a terminal.
  return json.dump(2, ' ', true, Json::error_handler_t::replace) + "\n";
}

std::string fleet_csv(const FleetReport& report) {
  const FleetVerdict& verdict = report.verdict;
  std::string text = csv_row({"host", "status", "reason", "check", "case", "value", "median",
                              "limit", "unit", "device", "bad"});
  const auto figure = [](double value) { return fmt::format("{:.6g}", value); };
  for (const HostVerdict& host : verdict.hosts) {
    const std::string name = csv_text(host.name);
    const std::string reason = csv_text(describe_host_faults(verdict, host));
    if (host.readings.empty())
      text += csv_row({name, status_name(host), reason, "", "", "", "", "", "", "", ""});
    for (const HostReading& reading : host.readings) {
      const FleetNorm& norm = verdict.norms[reading.norm];
      text +=
          csv_row({name, status_name(host), reason, check_name(norm), csv_text(case_name(norm)),
                   figure(reading.value), figure(norm.median), figure(norm.limit),
                   csv_text(norm.unit), csv_text(reading.device), reading.bad ? "true" : "false"});
    }
  }
  return text;
}

std::string bad_host_list(const FleetVerdict& verdict) {
  std::vector<std::string> names;
  for (const HostVerdict& host : verdict.hosts) {
    if (host.status <= HostStatus::missing) names.push_back(printable(host.name));
  }
  return names.empty() ? "" : join(names, ",") + "\n";
}

}  // namespace ddpbench
