#include "engine/studies/measure/dataloader_rate.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "analysis/findings/headroom.hpp"
#include "engine/data/loader/loader_trial.hpp"
#include "engine/data/sources/sampler.hpp"
#include "engine/dist/job/message.hpp"
#include "engine/studies/measure/rank_report.hpp"
#include "support/errors.hpp"
#include "support/log.hpp"
#include "support/system.hpp"
#include "support/text.hpp"
#include "watch/dataloader_process.hpp"

namespace ddpbench {
namespace {

/// An estimated headroom that would still be 1 if the DataLoader were three times slower than
/// usual. Importing torch takes seconds, so nothing is measured above it.
constexpr double kAmpleHeadroom = 3;
constexpr double kReferenceTrialS = 0.25;
constexpr double kDataLoaderWindowS = 2;
constexpr double kDataLoaderPollMs = 200;
constexpr double kDataLoaderDeadlineS = 45;
/// It may take a quarter of what is left of a budget, and is not started with less than this.
constexpr double kShortestDeadlineS = 10;
constexpr double kDataLoaderBudgetShare = 0.25;
constexpr std::size_t kMostDataLoaderFiles = 16384;
/// Batches shrink until a worker makes one in about this time, so that a window holds several.
constexpr double kLongestBatchS = 1;
constexpr int kLargestDataLoaderBatch = 128;

/// A Python job does the reference decoder's work, so a run on another decoder times that briefly.
std::optional<RankLoader> reference_times(const Config& config, const LoaderInUse& own) {
  if (!own.times || config.decoder == DecoderKind::reference) return own.times;
  const LoaderOptions one_worker{1, config.image_size, 1, 0, 1, config.seed};
  try {
    LoaderTimes spent = first_read_trial(own.images, one_worker, kReferenceTrialS).times;
    // Shards are read far ahead of the few images that this decodes.
    if (own.images->shard_layout() != nullptr) spent.cpu_s -= spent.read_cpu_s;
    auto times = describe_loader(own.times->workers, spent);
    if (times) times->read_ms = own.times->read_ms;
    return times;
  } catch (const InputError&) {
    return std::nullopt;  // The files have gone since the steps were measured.
  }
}

/// Empty for a data set whose samples are not files of their own.
std::vector<std::string> dataloader_files(const DataSet& images, int rank) {
  std::vector<std::string> files;
  for (std::size_t place = 0; place < std::min(images.size(), kMostDataLoaderFiles); ++place) {
    const std::size_t sample = shuffled(place, images.size(), ~static_cast<std::uint64_t>(rank));
    if (images.file(sample) != images.info().root / images.name(sample)) return {};
    files.push_back(images.file(sample).string());
  }
  return files;
}

const char* why_no_files(const DataSet& images) {
  return images.shard_layout() != nullptr ? "the data is in tar shards"
                                          : "the images are not in separate files";
}

/// The ranks take each decision together, so that none waits for another that has given up.
class DataLoaderCheck {
 public:
  DataLoaderCheck(Session& session, Rendezvous& rendezvous, const Config& config,
                  const LoaderInUse& own)
      : session_(session),
        rendezvous_(rendezvous),
        config_(config),
        own_(own),
        deadline_s_(std::min(kDataLoaderDeadlineS, kDataLoaderBudgetShare * own.spare_s)) {}

  std::optional<DataLoaderRate> run() {
    session_.job().progress("estimating the rate of PyTorch's DataLoader");
    const auto times = reference_times(config_, own_);
    if (times) {
      estimate_ = deliverable_images_per_s(*times, own_.cores, kDataLoaderSlowdown).value_or(0);
    }
    const double estimate = at_slowest_pace(estimate_);
    if (!times || estimate <= 0) return std::nullopt;
    workers_ = times->workers;
    const MeasuredDataLoader now{{workers_, rendezvous_.size(), config_.image_size}, estimate};

    // Only rank 0 takes part in every case, so only its memory counts.
    auto& earlier = session_.measured_dataloaders();
    const bool tried = all_gather_values(rendezvous_, earlier.contains(config_.data)).front();
    if (!tried) {
      if (auto reason = reason_to_skip(estimate)) return estimated(now, std::move(reason));
      earlier[config_.data] = measure(now);
    }
    return rendezvous_.rank() == 0 ? std::optional(rate_from(earlier.at(config_.data), now))
                                   : std::nullopt;
  }

 private:
  double at_slowest_pace(double own_rate) {
    return std::ranges::min(all_gather_values(rendezvous_, own_rate)) * rendezvous_.size();
  }

  /// The first rank's that has one.
  std::optional<std::string> any_reason(const std::string& own) {
    for (const std::string& reason : rendezvous_.all_gather(own)) {
      if (!reason.empty()) return reason;
    }
    return std::nullopt;
  }

  std::optional<std::string> reason_to_skip(double estimate) {
    const double needed = at_slowest_pace(own_.needed_images_per_s.value_or(0));
    if (lower(environment(kDataLoaderPythonVariable).value_or("")) == "none") {
      return any_reason(fmt::format("{} is none", kDataLoaderPythonVariable));
    }
    if (needed > 0 && estimate >= kAmpleHeadroom * needed) {
      return any_reason("a measurement is not needed with this much headroom");
    }
    if (deadline_s_ < kShortestDeadlineS) return any_reason("the budget had no room to measure it");
    files_ = dataloader_files(*own_.images, rendezvous_.rank());
    return any_reason(files_.empty() ? why_no_files(*own_.images) : "");
  }

  /// Polls until `ready` holds on every rank. Returns the reason if a rank gives up before that.
  std::optional<std::string> await_all(DataLoaderProcess& process, double until_ms,
                                       const std::function<bool()>& ready) {
    for (;;) {
      session_.job().progress("measuring PyTorch's DataLoader");
      sleep_ms(kDataLoaderPollMs);
      process.poll();
      const std::vector<bool> votes = all_gather_values(rendezvous_, ready());
      if (std::count(votes.begin(), votes.end(), false) == 0) return std::nullopt;
      const std::string late = fmt::format("measuring it took over {:.0f} s", deadline_s_);
      if (auto reason = any_reason(process.failure().value_or(host_ms() > until_ms ? late : ""))) {
        return reason;
      }
    }
  }

  MeasuredDataLoader measure(MeasuredDataLoader attempt) {
    log::info(fmt::format("measuring PyTorch's DataLoader; {}=none turns this off",
                          kDataLoaderPythonVariable));
    const double until_ms = host_ms() + 1000 * deadline_s_;
    const double largest = std::min(config_.batch_size.value(), kLargestDataLoaderBatch);
    const double batch = std::clamp(kLongestBatchS * estimate_ / workers_, 1.0, largest);
    DataLoaderProcess process({files_, workers_, static_cast<int>(batch), config_.image_size});
    // The ranks of a host compete for its cores, so the window opens when all of them are loading.
    attempt.failure = await_all(process, until_ms, [&] { return process.is_loading(); });
    if (attempt.failure) return attempt;
    const double from_ms = host_ms();
    const auto rate = [&] { return process.images_per_s(from_ms, kDataLoaderWindowS); };
    attempt.failure = await_all(process, until_ms, [&] { return rate().has_value(); });
    if (!attempt.failure) attempt.images_per_s = at_slowest_pace(rate().value_or(0));
    return attempt;
  }

  DataLoaderRate estimated(const MeasuredDataLoader& now, std::optional<std::string> reason) const {
    return {workers_, now.estimated_images_per_s, "estimated", std::move(reason)};
  }

  DataLoaderRate rate_from(const MeasuredDataLoader& attempt, const MeasuredDataLoader& now) const {
    if (attempt.failure) return estimated(now, attempt.failure);
    if (attempt.settings == now.settings) return {workers_, attempt.images_per_s, "measured"};
    const double correction = attempt.images_per_s / attempt.estimated_images_per_s;
    return {workers_, correction * now.estimated_images_per_s, "scaled"};
  }

  Session& session_;
  Rendezvous& rendezvous_;
  const Config& config_;
  const LoaderInUse& own_;
  double deadline_s_;
  int workers_ = 0;
  double estimate_ = 0;  ///< This rank's, in images/s.
  std::vector<std::string> files_;
};

}  // namespace

std::optional<DataLoaderRate> find_dataloader_rate(Session& session, Rendezvous& rendezvous,
                                                   const Config& config, const LoaderInUse& own) {
  return DataLoaderCheck(session, rendezvous, config, own).run();
}

}  // namespace ddpbench
