#include "engine/studies/measure/rank_report.hpp"

#include <fmt/format.h>

#include <cmath>
#include <map>

#include "engine/dist/job/rendezvous.hpp"
#include "ledger/statistics.hpp"
#include "results/io/json.hpp"
#include "results/schema/caveats.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

constexpr std::size_t kMostNamedFiles = 100;
constexpr double kNotableSkippedShare = 0.05;
// No path or JSON text holds this byte.
constexpr std::string_view kSeparator("\0", 1);

std::string encode(const RankReport& report) {
  std::vector<std::string> fields = {to_json_text(report.own), fmt::format("{}", report.first_loss),
                                     fmt::format("{}", report.last_loss), report.fingerprint};
  for (const CorruptImage& image : report.corrupt) {
    fields.insert(fields.end(), {image.path, image.reason});
  }
  return join(fields, kSeparator);
}

void decode(const std::string& text, RankReport& report) {
  const auto fields = split(text, kSeparator[0]);
  report.own = from_json_text<RankResult>(fields.at(0), "a rank's report");
  report.first_loss = parse_number(fields.at(1)).value_or(NAN);
  report.last_loss = parse_number(fields.at(2)).value_or(NAN);
  report.fingerprint = fields.at(3);
  for (std::size_t i = 4; i + 1 < fields.size(); i += 2) {
    report.corrupt.push_back({std::string(fields[i]), std::string(fields[i + 1])});
  }
}

Figure mean_loss(const std::vector<RankReport>& reports, double RankReport::*loss) {
  double sum = 0;
  for (const RankReport& report : reports) sum += report.*loss;
  return std::isfinite(sum) ? Figure(sum / static_cast<double>(reports.size())) : std::nullopt;
}

void add_corrupt_images(Result& result, const std::vector<RankReport>& reports) {
  std::map<std::string, std::string> reasons;
  for (const RankReport& report : reports) {
    for (const CorruptImage& image : report.corrupt) reasons.emplace(image.path, image.reason);
  }
  if (reasons.empty()) return;
  add_caveat(result, "corrupt_images");
  LoaderReport& loader = result.loader.value();
  loader.corrupt_images = static_cast<std::int64_t>(reasons.size());
  for (const auto& [path, reason] : reasons) {
    if (loader.corrupt_files.size() == kMostNamedFiles) break;
    loader.corrupt_files.push_back(fmt::format("{}: {}", path, reason));
  }
}

}  // namespace

std::optional<RankLoader> describe_loader(int workers, const LoaderTimes& times) {
  if (times.images == 0) return std::nullopt;
  const auto images = static_cast<double>(times.images);
  std::optional<DecodedBy> decoded_by;
  if (times.by_hardware + times.by_cuda + times.by_cpu > 0) {
    decoded_by = {times.by_hardware, times.by_cuda, times.by_cpu};
  }
  return RankLoader{.workers = workers,
                    .read_ms = 1000 * times.read_s / images,
                    .decode_ms = 1000 * times.decode_s / images,
                    .augment_ms = 1000 * times.augment_s / images,
                    .cpu_ms = 1000 * times.cpu_s / images,
                    .file_kib = static_cast<double>(times.bytes) / 1024 / images,
                    .decoded_by = decoded_by};
}

std::vector<double> medians_by_fifth(const std::vector<double>& step_ms) {
  constexpr std::size_t kParts = 5;
  constexpr std::size_t kFewestInEach = 3;
  std::vector<double> medians;
  for (std::size_t i = 0; i < kParts && step_ms.size() >= kParts * kFewestInEach; ++i) {
    const auto part =
        std::span(step_ms).subspan(i * step_ms.size() / kParts, step_ms.size() / kParts);
    medians.push_back(describe_steps(part).p50.value_or(0));
  }
  return medians;
}

std::vector<RankReport> gather_reports(Rendezvous& rendezvous, const RankReport& own) {
  std::vector<RankReport> reports;
  for (const std::string& text : rendezvous.all_gather(encode(own))) {
    reports.push_back({.steps = own.steps, .skipped_updates = own.skipped_updates});
    decode(text, reports.back());
  }
  return reports;
}

std::optional<std::size_t> first_diverged_replica(const std::vector<RankReport>& reports) {
  for (std::size_t rank = 1; rank < reports.size(); ++rank) {
    if (reports[rank].fingerprint != reports[0].fingerprint) return rank;
  }
  return std::nullopt;
}

void add_reports(Result& result, const std::vector<RankReport>& reports) {
  for (std::size_t rank = 0; rank < reports.size(); ++rank) {
    const RankResult& own = reports[rank].own;
    RankResult& out = result.ranks.at(rank);
    out.host_clock_step_ms = own.host_clock_step_ms;
    out.peak_allocated_mib = own.peak_allocated_mib;
    out.peak_reserved_mib = own.peak_reserved_mib;
    out.peak_host_mib = own.peak_host_mib;
    out.telemetry = own.telemetry;
    out.loader = own.loader;
    out.paused_ms = own.paused_ms;
    out.step_ms_by_fifth = own.step_ms_by_fifth;
  }
  Summary& summary = result.summary.value();
  summary.loss = {mean_loss(reports, &RankReport::first_loss),
                  mean_loss(reports, &RankReport::last_loss)};
  if (!summary.loss.last) add_caveat(result, "diverged");
  if (reports.size() > 1) summary.replicas_agree = !first_diverged_replica(reports);
  summary.skipped_updates = reports[0].skipped_updates;
  if (static_cast<double>(summary.skipped_updates.value_or(0)) >
      kNotableSkippedShare * static_cast<double>(reports[0].steps)) {
    add_caveat(result, "skipped_updates");
  }
  add_corrupt_images(result, reports);
}

}  // namespace ddpbench
