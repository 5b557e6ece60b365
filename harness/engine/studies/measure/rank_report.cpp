#include "engine/studies/measure/rank_report.hpp"

#include <fmt/format.h>

#include <cmath>
#include <map>

#include "engine/dist/job/message.hpp"
#include "ledger/statistics.hpp"
#include "results/io/json.hpp"
#include "results/schema/caveats.hpp"

namespace ddpbench {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CorruptImage, path, reason)

namespace {

constexpr std::size_t kMostNamedFiles = 100;
constexpr double kNotableSkippedShare = 0.05;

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

std::vector<RankReport> gather_reports(Rendezvous& rendezvous, const RankReport& own) {
  const nlohmann::json sent = {{"own", to_json_text(own.own)},
                               {"first_loss", own.first_loss},
                               {"last_loss", own.last_loss},
                               {"fingerprint", own.fingerprint},
                               {"corrupt", own.corrupt}};
  std::vector<RankReport> reports;
  for (const nlohmann::json& heard : all_gather_values(rendezvous, sent)) {
    reports.push_back(
        {.own = from_json_text<RankResult>(heard.at("own").get<std::string>(), "a rank's report"),
         .steps = own.steps,
         .first_loss = heard.at("first_loss").get<double>(),
         .last_loss = heard.at("last_loss").get<double>(),
         .skipped_updates = own.skipped_updates,
         .fingerprint = heard.at("fingerprint").get<std::string>(),
         .corrupt = heard.at("corrupt").get<std::vector<CorruptImage>>()});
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
