#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <limits>
#include <numeric>

#include "analysis/findings/causes/python_loader.hpp"
#include "analysis/findings/headroom.hpp"
#include "config/workload_spec.hpp"
#include "engine/data/feed/decoders.hpp"
#include "engine/data/feed/queue_depth.hpp"
#include "engine/data/loader/loader_trial.hpp"
#include "engine/data/sources/data_set_view.hpp"
#include "engine/data/sources/kinds/layout_copies.hpp"
#include "engine/data/sources/page_cache.hpp"
#include "engine/dist/job/message.hpp"
#include "engine/studies/measure/dataloader_rate.hpp"
#include "engine/studies/measure/preflight.hpp"
#include "engine/studies/measure/rank_report.hpp"
#include "engine/studies/probes/device_timing.hpp"
#include "engine/studies/probes/probes.hpp"
#include "results/schema/caveats.hpp"
#include "support/errors.hpp"

namespace ddpbench {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LoaderTimes, images, bytes, read_s, decode_s, augment_s, cpu_s,
                                   read_cpu_s, gpu_calls_s, by_hardware, by_cuda, by_cpu)

namespace {

constexpr double kWarmS = 1.5;
constexpr double kColdS = 5;
constexpr double kPrepareS = 5;  // For each of listing, evicting and caching the files.
constexpr std::size_t kMostColdFiles = 4096;
constexpr std::size_t kMostWarmFiles = 2048;
// With fewer, starting and stopping would make the cold rate look low.
constexpr std::size_t kLeastColdFilesPerWorker = 16;
constexpr int kMostTriedWorkers = 64;
constexpr std::size_t kShardPilotSamples = 512;
constexpr double kCopyS = 20;

bool on_one_file_system(const std::filesystem::path& one, const std::filesystem::path& other) {
  struct stat first {};
  struct stat second {};
  return stat(one.c_str(), &first) == 0 && stat(other.c_str(), &second) == 0 &&
         first.st_dev == second.st_dev;
}

class LoaderProbe {
 public:
  explicit LoaderProbe(Probe& probe)
      : probe_(probe),
        rendezvous_(probe.rendezvous),
        images_(probe.session.inputs().images(probe.config)) {}

  void run(Figure given_rate, const OptionalPath& scratch) {
    target_ = given_rate;
    probe_.edit([&](Result& result) {
      LoaderStudy& study = result.loader_study.emplace();
      for (int rank = 0; rank < rendezvous_.size(); ++rank) {
        study.usable_cores += probe_.survey.cpus_of(rank).usable_cores;
      }
      study.target_images_per_s = given_rate;
      if (given_rate) study.target_basis = "given";
    });
    const Device& device = probe_.session.device();
    require_decoder(probe_.config, device);
    if (device.gpu()) measure_gpu(!given_rate);
    if (device.gpu() && probe_.config.decoder != DecoderKind::reference) start_gpu_sink();
    probe_.stage("choosing files");
    Samples files = samples_to_time(*images_, rendezvous_.rank(), rendezvous_.size(),
                                    kMostColdFiles, kPrepareS);
    const std::vector<int> counts = worker_counts();
    const ColdReads cold = measure_cold(images_, files, counts.back());
    probe_.edit([&](Result& result) {
      result.loader_study.value().cold = cold.point;
      if (cold.point) return;
      result.warnings.push_back("Cold reads were not measured: " + cold.why_not);
      add_caveat(result, "data_in_page_cache");
    });
    if (files.empty()) files.push_back(0);  // There are more ranks than files.
    files.resize(std::min(files.size(), kMostWarmFiles));
    const LoaderInUse own = measure_warm(files, counts);
    edit([](LoaderStudy& study) {
      // Where threads share a core or memory, an image costs more as more workers run.
      const LoaderPoint& fastest = *std::max_element(
          study.warm.begin(), study.warm.end(),
          [](const auto& a, const auto& b) { return a.images_per_s < b.images_per_s; });
      if (study.target_images_per_s) {
        study.cores_needed = *study.target_images_per_s * fastest.cpu_ms / 1000;
      }
    });
    compare_with_dataloader(own);
    if (scratch) compare_layouts(*scratch, *own.images, counts.back());
  }

 private:
  struct ColdReads {
    std::optional<LoaderPoint> point;
    std::string why_not;
  };

  /// Both layouts are written afresh, so that they hold the same images and are equally old.
  void compare_layouts(const std::filesystem::path& parent, const DataSet& images, int workers) {
    probe_.stage("writing the images as loose files and as a shard");
    const ScratchFolder folder(parent);
    const LayoutCopies copies = write_layout_copies(
        images, folder.path(), kCopyS, [&] { probe_.session.job().progress("writing copies"); });
    if (!on_every_rank(on_one_file_system(parent, images.info().root))) {
      warn("The folder of --compare-shards is on another file system than the data.");
    }
    for (const auto& [layout, copy] :
         {std::pair{"files", copies.files}, {"shards", copies.shards}}) {
      Samples all(copy->size());
      std::iota(all.begin(), all.end(), 0);
      const ColdReads cold = measure_cold(copy, all, workers);
      if (!cold.point) {
        warn(fmt::format("Cold reads of the copies as {} were not measured: {}", layout,
                         cold.why_not));
      }
      probe_.stage(fmt::format("timing the copies as {}", layout));
      const auto cached = subset_of(copy, cache_samples(*copy, all, kPrepareS));
      const LayoutRates rates{layout, gather_point(workers, time_warm(cached, workers)),
                              cold.point};
      edit([&](LoaderStudy& study) { study.layouts.push_back(rates); });
    }
  }

  void warn(const std::string& warning) {
    probe_.edit([&](Result& result) { result.warnings.push_back(warning); });
  }

  void compare_with_dataloader(const LoaderInUse& own) {
    const auto rate = find_dataloader_rate(probe_.session, rendezvous_, probe_.config, own);
    probe_.edit([&](Result& result) {
      result.loader_study.value().dataloader = rate;
      add_headroom(result);
      // If our own loader is too slow, the conclusion says so already.
      if (result.loader_study->headroom >= 1) result.findings = detect_python_loader(result);
    });
  }

  void edit(const std::function<void(LoaderStudy&)>& change) {
    probe_.edit([&](Result& result) { change(result.loader_study.value()); });
  }

  /// 1, 2, 4 and so on, up to `workers` or a worker for each of a rank's cores.
  std::vector<int> worker_counts() const {
    const auto cores = static_cast<int>(probe_.survey.cpus_of(0).usable_cores);
    const int most = probe_.config.workers.value_or(std::clamp(cores, 2, kMostTriedWorkers));
    std::vector<int> counts;
    for (int count = 1; count < most; count *= 2) counts.push_back(count);
    counts.push_back(most);
    return counts;
  }

  /// Each rank has files of its own, so its loader runs as rank 0 of 1.
  LoaderOptions options(int workers) const {
    LoaderOptions options = loader_options(probe_.config, workers, 0, 1);
    if (gpu_) options.gpu_takes = gpu_->gpu_takes;
    return options;
  }

  /// The first batches load kernels and size nvJPEG's buffers, which no trial should include.
  void start_gpu_sink() {
    probe_.stage("starting the decoder on the GPU");
    gpu_ = make_gpu_sink(probe_.config, probe_.session.device());
    Loader loader(images_, options(worker_counts().back()), gpu_->sink.slots);
    for (int batch = 0; batch < kHostBatches; ++batch) {
      gpu_->sink.finish(loader, loader.next().value());
    }
  }

  /// Says what the table's stages mean when the GPU does part of the work.
  void explain_stages(const LoaderTimes& own) {
    std::string note = "The rates include the GPU's work, which had the GPU to itself. ";
    if (probe_.config.decoder == DecoderKind::fast) {
      note += "Augment is the resize; the GPU flips and normalises.";
    } else {
      const auto total = static_cast<double>(own.by_hardware + own.by_cuda + own.by_cpu);
      const auto percent = [&](std::int64_t count) {
        return 100 * static_cast<double>(count) / total;
      };
      note += fmt::format(
          "Decode and augment are only the host's share. On rank 0 the JPEG unit decoded {:.0f}% "
          "of the images, CUDA kernels {:.0f}% and the CPU {:.0f}%.",
          percent(own.by_hardware), percent(own.by_cuda), percent(own.by_cpu));
    }
    warn(note);
  }

  void measure_gpu(bool with_rate) {
    Session& session = probe_.session;
    Config& config = probe_.config;
    if (with_rate) {
      probe_.stage("measuring the GPU's own rate");
      session.device().limit_memory(config.memory_limit_mib);
      if (const auto refusal = preflight(session, rendezvous_, config, /*try_memory=*/false)) {
        session.job().fail(*refusal);
      }
      const auto rates = all_gather_values(rendezvous_, device_images_per_s(session, config));
      session.device().release_memory();
      target_ = std::accumulate(rates.begin(), rates.end(), 0.0);
      probe_.edit([&](Result& result) {
        result.loader_study.value().target_images_per_s = target_;
        result.loader_study->target_basis = "measured";
        if (config.spec().traits.sleeps) add_caveat(result, "timed_workload");
        if (config.inject.ms > 0) add_caveat(result, "injected");
      });
    }
    if (config.decoder == DecoderKind::gpu) return;  // nvJPEG's copies are part of its decoding.
    probe_.stage("timing the copy to the GPU");
    const int value_bytes = config.decoder == DecoderKind::fast ? 1 : 4;
    const std::int64_t bytes =
        std::int64_t{3} * config.image_size * config.image_size * value_bytes;
    const auto gb_per_s = all_gather_values(
        rendezvous_, host_to_device_gb_per_s(session.device(), bytes * config.batch_size.value(),
                                             [&] { rendezvous_.barrier(); }));
    edit([&](LoaderStudy& study) {
      study.copy_ms =
          static_cast<double>(bytes) / *std::min_element(gb_per_s.begin(), gb_per_s.end()) / 1e6;
    });
  }

  LoaderPoint gather_point(int workers, const LoaderTrial& trial) {
    LoaderPoint point{.workers = workers};
    const auto seconds_by_rank = all_gather_values(rendezvous_, trial.seconds);
    const auto times_by_rank = all_gather_values(rendezvous_, trial.times);
    for (std::size_t rank = 0; rank < times_by_rank.size(); ++rank) {
      const LoaderTimes& times = times_by_rank[rank];
      const double seconds = seconds_by_rank[rank];
      const auto images = static_cast<double>(times.images);
      // Training takes as many images from each rank, so the ranks weigh the same.
      const auto per_image_ms = [&](double sum) {
        return 1000 * sum / images / rendezvous_.size();
      };
      point.images += times.images;
      point.images_per_s += point.rank_images_per_s.emplace_back(images / seconds);
      point.read_mb_per_s += static_cast<double>(times.bytes) / seconds / 1e6;
      point.read_ms += per_image_ms(times.read_s);
      point.decode_ms += per_image_ms(times.decode_s + times.gpu_calls_s);
      point.augment_ms += per_image_ms(times.augment_s);
      point.cpu_ms += per_image_ms(times.cpu_s);
    }
    if (!on_every_rank(trial.corrupt.empty())) {
      probe_.edit([](Result& result) { add_caveat(result, "corrupt_images"); });
    }
    return point;
  }

  bool on_every_rank(bool holds) {
    const std::vector<bool> votes = all_gather_values(rendezvous_, holds);
    return std::count(votes.begin(), votes.end(), false) == 0;
  }

  ColdReads measure_cold(const std::shared_ptr<const DataSet>& images, const Samples& files,
                         int workers) {
    const std::size_t least = kLeastColdFilesPerWorker * static_cast<std::size_t>(workers);
    if (!on_every_rank(files.size() >= least)) {
      return {.why_not = fmt::format("they need {} different files for each rank.", least)};
    }
    probe_.stage("dropping files from the page cache");
    const Samples cold = evict_samples(*images, files, kPrepareS);
    if (!on_every_rank(cold.size() >= least)) {
      return {.why_not = "the files could not be shown to leave the page cache, as on tmpfs."};
    }
    probe_.stage("timing cold reads");
    const auto time = [&](Samples samples, double seconds) {
      const auto subset = subset_of(images, std::move(samples));
      return gpu_ ? first_read_trial(subset, options(workers), gpu_->sink, seconds)
                  : first_read_trial(subset, options(workers), seconds);
    };
    if (images->shard_layout() == nullptr) return {gather_point(workers, time(cold, kColdS))};

    // Shards are read ahead, so a trial that stopped on time would pay for images that it does not
    // count. Each trial runs to its end, and a short one shows whether there is time for a long
    // one.
    const std::size_t few = std::max(least, kShardPilotSamples);
    const auto split = on_every_rank(cold.size() >= 3 * few)
                           ? cold.begin() + static_cast<std::ptrdiff_t>(few)
                           : cold.end();
    const double no_limit = std::numeric_limits<double>::infinity();
    LoaderTrial trial = time({cold.begin(), split}, no_limit);
    const double rest_s = trial.seconds * static_cast<double>(cold.end() - split) /
                          static_cast<double>(split - cold.begin());
    if (on_every_rank(split != cold.end() && rest_s < 2 * kColdS)) {
      trial = time({split, cold.end()}, no_limit);
    }
    return {gather_point(workers, trial)};
  }

  LoaderTrial time_warm(const std::shared_ptr<const DataSet>& images, int workers) {
    const SlotMemory memory(options(1), gpu_ ? 0 : kHostBatches);
    const TrialSink sink = gpu_ ? gpu_->sink : TrialSink{memory.slots()};
    rendezvous_.barrier();
    return steady_trial(images, options(workers), sink, kWarmS, [&] { rendezvous_.barrier(); });
  }

  /// Returns this rank's loader with the most workers.
  LoaderInUse measure_warm(const Samples& files, const std::vector<int>& counts) {
    probe_.stage("reading files into the page cache");
    const auto warm = subset_of(images_, cache_samples(*images_, files, kPrepareS));
    LoaderInUse own{.images = warm,
                    .cores = probe_.survey.cpus_of(rendezvous_.rank()).usable_cores};
    if (target_) own.needed_images_per_s = *target_ / rendezvous_.size();
    for (const int workers : counts) {
      probe_.stage(fmt::format("timing {} worker(s) per rank", workers));
      const LoaderTrial trial = time_warm(warm, workers);
      if (gpu_ && workers == counts.back()) explain_stages(trial.times);
      const LoaderPoint point = gather_point(workers, trial);
      edit([&](LoaderStudy& study) { study.warm.push_back(point); });
      own.times = describe_loader(workers, trial.times);
    }
    return own;
  }

  Probe& probe_;
  Rendezvous& rendezvous_;
  std::shared_ptr<const DataSet> images_;
  std::optional<GpuSink> gpu_;
  Figure target_;  ///< The images/s that all ranks together must deliver.
};

}  // namespace

int loader_study(const Launch& launch, const StudyConfig& study, const OptionalPath& out,
                 Figure target_images_per_s, const OptionalPath& scratch) {
  const auto check = [&](const Probe& probe) {
    if (probe.config.spec().traits.own_data) {
      throw InputError(probe.config.workload + " reads its data itself, and has no loader");
    }
    if (!probe.config.uses_loader()) {
      throw InputError("data is synthetic, which has no loader: use generated, or an image folder");
    }
    if (!probe.config.batch_size && (target_images_per_s || !probe.session.device().gpu())) {
      throw InputError("batch_size max needs the GPU's rate to be measured; give a number");
    }
    if (scratch) const ScratchFolder trial(*scratch);  // It refuses a folder that is read-only.
  };
  const std::string own_flags =
      std::to_string(target_images_per_s.value_or(0)) + (scratch ? " --compare-shards" : "");
  return run_probe("loader", own_flags, launch, study, out, check,
                   [&](Probe& probe) { LoaderProbe(probe).run(target_images_per_s, scratch); });
}

}  // namespace ddpbench
