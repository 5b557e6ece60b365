#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "analysis/findings/headroom.hpp"
#include "report/document/plots.hpp"
#include "report/document/wording.hpp"
#include "report/probes/probe_parts.hpp"

namespace ddpbench {
namespace {

// Rates that differ by less than this share count as the same.
constexpr double kNotableShare = 0.2;
// A worker that waits this share of its time for reads is held up by the storage.
constexpr double kReadBoundShare = 0.25;

std::size_t slowest_rank(const LoaderPoint& point) {
  const auto& rates = point.rank_images_per_s;
  return static_cast<std::size_t>(std::min_element(rates.begin(), rates.end()) - rates.begin());
}

std::string with_workers(const LoaderPoint& point) {
  return "with " + counted(static_cast<std::size_t>(point.workers), "worker") + " per rank";
}

bool waits_for_reads(const LoaderPoint& point) {
  return point.read_ms > kReadBoundShare * (point.read_ms + point.decode_ms + point.augment_ms);
}

std::string describe_target(const LoaderStudy& study) {
  if (!study.target_images_per_s || !study.cores_needed) {
    return "Give the rate to feed with --images-per-s to learn how many cores it needs.";
  }
  const double target = *study.target_images_per_s;
  const auto enough = std::find_if(study.warm.begin(), study.warm.end(), [&](const LoaderPoint& p) {
    return fed_images_per_s(p) >= target;
  });
  return fmt::format(
      "{} {} images/s, which needs about {} cores for the workers, and one more per rank for "
      "training; the ranks may use {}. {}",
      study.target_basis == "measured" ? "The GPUs take" : "The given rate is", number(target),
      fixed(study.cores_needed, 1), fixed(study.usable_cores, 1),
      enough == study.warm.end() ? "No worker count that was tried keeps up."
                                 : "From the page cache, ddpbench's own loader is fast enough " +
                                       with_workers(*enough) + ".");
}

/// For the most workers that were tried.
void add_headroom_sentences(std::vector<std::string>& all, const LoaderStudy& study) {
  if (study.headroom) {
    all.push_back(fmt::format("The loader's headroom is {} the rate to feed, {}.",
                              times(study.headroom), with_workers(study.warm.back())));
  }
  if (!study.dataloader) return;
  all.push_back(fmt::format("PyTorch's DataLoader delivers {} images/s {}{} ({}).",
                            number(study.dataloader->images_per_s), with_workers(study.warm.back()),
                            study.dataloader_headroom
                                ? ", or " + times(study.dataloader_headroom) + " the rate to feed"
                                : "",
                            describe_basis(*study.dataloader)));
}

std::string describe_cold(const LoaderPoint& cold, const LoaderPoint& warm, const Figure& target) {
  std::string verdict = "the storage keeps up with these workers";
  if (waits_for_reads(cold) && cold.images_per_s < (1 - kNotableShare) * warm.images_per_s) {
    verdict = target && fed_images_per_s(cold) >= *target
                  ? "the storage slows it, but it still keeps up"
                  : "the storage is the limit for a data set that is not in the page cache";
  } else if (cold.images_per_s < (1 - kNotableShare) * warm.images_per_s) {
    verdict = "that is slower, though little of its time goes to reading";
  }
  return fmt::format("On first reads it delivers {} images/s ({} MB/s) {}: {}.",
                     number(cold.images_per_s), number(cold.read_mb_per_s), with_workers(cold),
                     verdict);
}

const LayoutRates* find_layout(const LoaderStudy& study, const std::string& layout) {
  const auto found = std::ranges::find(study.layouts, layout, &LayoutRates::layout);
  return found == study.layouts.end() ? nullptr : &*found;
}

void add_layout_sentences(std::vector<std::string>& all, const LoaderStudy& study) {
  const LayoutRates* files = find_layout(study, "files");
  const LayoutRates* shards = find_layout(study, "shards");
  if (files == nullptr || shards == nullptr) return;
  const bool cold = files->cold && shards->cold;
  const LoaderPoint& loose = cold ? *files->cold : files->warm;
  const LoaderPoint& packed = cold ? *shards->cold : shards->warm;
  const auto loses_to = [](const LoaderPoint& one, const LoaderPoint& other) {
    return one.images_per_s < (1 - kNotableShare) * other.images_per_s && waits_for_reads(one) &&
           one.read_ms > other.read_ms;
  };
  all.push_back(
      fmt::format("{}, tar shards deliver {} images/s and the same images as loose files {}: {}.",
                  cold ? "On first reads" : "From the page cache", number(packed.images_per_s),
                  number(loose.images_per_s),
                  loses_to(loose, packed)   ? "this storage is faster with shards"
                  : loses_to(packed, loose) ? "this storage is faster with loose files"
                  : cold                    ? "the storage makes no clear difference between them"
                                            : "that says nothing about the disk"));
  if (cold) {
    all.emplace_back(
        "Both copies were just written, so a file server may have served them from its memory. A "
        "large set of loose files can be slower, because its names are not cached.");
  }
}

void add_point(Table& table, const std::string& cache, const LoaderPoint& point,
               const Figure& copy_ms) {
  const auto& rates = point.rank_images_per_s;
  const std::size_t slowest = slowest_rank(point);
  table.add(
      {cache, std::to_string(point.workers), number(point.images_per_s),
       rates.size() > 1 ? fmt::format("{} (rank {})", number(rates[slowest]), slowest) : kUnknown,
       number(point.read_ms), number(point.decode_ms), number(point.augment_ms),
       number(point.cpu_ms), number(copy_ms), number(point.read_mb_per_s)});
}

Chart worker_chart(const LoaderStudy& study) {
  const auto mark = [](const LoaderPoint& point, double rate) {
    return LinePoint{static_cast<double>(std::max(1, point.workers)), std::to_string(point.workers),
                     rate, quantity(rate, "images/s")};
  };
  Line warm{{"from the page cache", series_colour(0)}};
  Line target{{"rate to feed", series_colour(1)}};
  for (const LoaderPoint& point : study.warm) {
    warm.points.push_back(mark(point, point.images_per_s));
    if (study.target_images_per_s) target.points.push_back(mark(point, *study.target_images_per_s));
  }
  LinePlot plot{"workers per rank", "images/s, all ranks", {warm}};
  if (study.target_images_per_s) plot.lines.push_back(target);
  if (study.cold) {
    plot.lines.push_back(
        {{"first reads", series_colour(2)}, {mark(*study.cold, study.cold->images_per_s)}});
  }
  return {"The curve flattens where the cores run out.", draw(plot)};
}

}  // namespace

std::vector<std::string> loader_conclusions(const LoaderStudy& study) {
  if (study.warm.empty()) return {};
  const LoaderPoint& best = *std::max_element(
      study.warm.begin(), study.warm.end(),
      [](const LoaderPoint& a, const LoaderPoint& b) { return a.images_per_s < b.images_per_s; });
  std::vector<std::string> all = {
      fmt::format("From the page cache the loader delivers up to {} images/s, {}. An image costs "
                  "{} of a core.",
                  number(best.images_per_s), with_workers(best), quantity(best.cpu_ms, "ms")),
      describe_target(study)};
  if (waits_for_reads(best)) {
    all.push_back(
        fmt::format("Even a file that was just read takes {} to read again: the storage "
                    "is slow, and the page cache does not hide it.",
                    quantity(best.read_ms, "ms")));
  } else if (study.cold) {
    all.push_back(describe_cold(*study.cold, study.warm.back(), study.target_images_per_s));
  }
  if (fed_images_per_s(best) < (1 - kNotableShare) * best.images_per_s) {
    all.push_back(fmt::format("Rank {} is slower than the rest, and would hold all to {} images/s.",
                              slowest_rank(best), number(fed_images_per_s(best))));
  }
  add_layout_sentences(all, study);
  add_headroom_sentences(all, study);
  return all;
}

ProbeSection loader_section(const LoaderStudy& study) {
  Table table{{text_column("files"),
               {"workers"},
               {"images/s"},
               {"slowest rank"},
               {"read (ms)"},
               {"decode (ms)"},
               {"augment (ms)"},
               {"on a core (ms)"},
               {"copy (ms)"},
               {"MB/s"}}};
  for (const LoaderPoint& point : study.warm) add_point(table, "warm", point, study.copy_ms);
  if (study.cold) add_point(table, "cold", *study.cold, study.copy_ms);
  for (const LayoutRates& copy : study.layouts) {
    const std::string name = copy.layout == "files" ? "loose copy" : "shard copy";
    add_point(table, name + ", warm", copy.warm, study.copy_ms);
    if (copy.cold) add_point(table, name + ", cold", *copy.cold, study.copy_ms);
  }
  return {"The input pipeline alone",
          {Paragraph{"Workers are per rank, rates for all ranks together, and times per image. "
                     "Read, decode and augment include waiting for a core."},
           worker_chart(study), table}};
}

}  // namespace ddpbench
