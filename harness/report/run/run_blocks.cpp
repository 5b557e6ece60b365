#include "report/run/run_blocks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "analysis/compare/data_words.hpp"
#include "analysis/compare/efficiency.hpp"
#include "analysis/findings/headroom.hpp"
#include "analysis/findings/run_facts.hpp"
#include "report/document/wording.hpp"
#include "report/run/engine_text.hpp"
#include "report/run/rank_tables.hpp"
#include "report/run/units.hpp"
#include "results/schema/caveats.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

Figure highest(const Result& result, Figure RankResult::*member) {
  Figure most;
  for (const RankResult& rank : result.ranks) most = std::max(most, rank.*member);
  return most;
}

std::string on_ranks(const std::vector<int>& ranks) {
  return (ranks.size() == 1 ? "rank " : "ranks ") + ranges_of(ranks);
}

std::string throughput(const Summary& summary) {
  std::string text = quantity(summary.samples_per_s, summary.unit_name() + "/s");
  if (summary.samples_per_s_ci95) {
    const std::string basis = summary.ci_basis.value_or(kUnknown);
    text += fmt::format(" (95% interval {}, from {})", span_of(summary.samples_per_s_ci95),
                        basis == "blocks" ? "blocks of steps within this one run" : basis);
  }
  if (summary.tokens_per_s) text += "; " + quantity(summary.tokens_per_s, "tokens/s");
  return text;
}

void add_allreduce(Facts& facts, const Result& result) {
  if (!result.allreduce) return;
  const AllReduce& cost = *result.allreduce;
  facts.add(
      "All-reduce",
      fmt::format("{} per step over {}: {} in total, {} exposed; bus bandwidth {}",
                  mebibytes(cost.bytes_per_step) + " MiB", cost.transport, in_ms(cost.total_ms),
                  in_ms(cost.exposed_ms), quantity(cost.bus_gb_per_s, "GB/s")));
  if (!cost.sync_bn_collectives) return;
  facts.add(
      "SyncBatchNorm",
      fmt::format("{} collectives per step, {}; queued behind gradient buckets {} (worst rank)",
                  *cost.sync_bn_collectives, in_ms(mean_ledger(result)[Part::sync_bn]),
                  in_ms(highest(result, &RankResult::sync_bn_queued_ms))));
}

void add_data_wait(Facts& facts, const Result& result, const Summary& summary) {
  if (summary.data_wait_ms.mean && !has_caveat(result, "synthetic_data")) {
    std::string text = in_ms(summary.data_wait_ms.mean) + " per step";
    if (summary.data_wait_ms.worst_rank && summary.world_size != 1)
      text += "; worst rank " + in_ms(summary.data_wait_ms.worst_rank);
    if (const Figure copy = highest(result, &RankResult::data_copy_ms)) {
      text += "; the copy to the GPU is up to " + in_ms(copy) + " of it";
    }
    facts.add("Data wait", text);
  }
  if (!result.loader) return;
  const LoaderReport& loader = *result.loader;
  std::string share = percent(loader.stall_share) + " of the time";
  // One stalled rank holds up all of them, which the mean over ranks hides.
  if (summary.world_size > 1 && summary.data_wait_ms.worst_rank && summary.step_ms.mean > 0) {
    share = fmt::format("{} of the time on the worst rank, {} averaged over ranks",
                        percent(*summary.data_wait_ms.worst_rank / *summary.step_ms.mean),
                        percent(loader.stall_share));
  }
  if (loader.stalled_steps > 0)
    facts.add("Loader stalls",
              fmt::format("{}; {} of {} steps hit; longest {}", share, whole(loader.stalled_steps),
                          whole(summary.steps), in_ms(loader.longest_stall_ms)));
  if (loader.corrupt_images > 0) {
    facts.add("Corrupt images", fmt::format("{} skipped: {}", whole(loader.corrupt_images),
                                            listed(loader.corrupt_files, 5)));
  }
}

/// Only the loader of `run` knows its data set.
void add_data_set(Facts& facts, const Result& result) {
  if (!result.loader || !is_own_run(result)) return;
  const LoaderReport& loader = *result.loader;
  facts.add("Data set",
            fmt::format("{} images in {} classes, {}; {} on rank 0", whole(loader.images),
                        whole(loader.classes), quantity(loader.size_mib, "MiB"),
                        counted(static_cast<std::size_t>(loader.workers), "worker")));
}

std::string step_times(const Summary& summary) {
  const StepTimes& ms = summary.step_ms;
  std::vector<std::string> figures;
  for (const auto& [name, value] :
       {std::pair{"mean", ms.mean}, {"p50", ms.p50}, {"p95", ms.p95}, {"p99", ms.p99}}) {
    if (value) figures.push_back(fmt::format("{} {}", name, in_ms(value)));
  }
  if (figures.empty()) return "";
  return fmt::format("{}; {} measured", join(figures, ", "),
                     counted(static_cast<std::size_t>(summary.steps), "step"));
}

std::string batch_and_ranks(const Summary& summary) {
  std::vector<std::string> known;
  if (summary.global_batch) known.push_back(whole(summary.global_batch) + " per step");
  if (summary.batch_size) known.push_back(whole(summary.batch_size) + " per rank");
  if (summary.world_size)
    known.push_back(counted(static_cast<std::size_t>(*summary.world_size), "rank"));
  return join(known, ", ");
}

std::string peak_memory(const Result& result) {
  std::vector<std::string> figures;
  if (const Figure mib = highest(result, &RankResult::peak_allocated_mib))
    figures.push_back(quantity(mib, "MiB") + " allocated on the GPU");
  if (const Figure mib = highest(result, &RankResult::peak_host_mib))
    figures.push_back(quantity(mib, "MiB") + " on the host");
  if (figures.empty()) return "";
  return join(figures, ", ") + (result.ranks.size() > 1 ? " (the highest of any rank)" : "");
}

std::string host_bound(const Result& result) {
  std::map<std::string, std::vector<int>> ranks;
  for (const RankResult& rank : result.ranks) {
    for (const std::string& phase : rank.host_bound) ranks[phase].push_back(rank.rank);
  }
  std::vector<std::string> phases;
  phases.reserve(ranks.size());
  for (const auto& [phase, where] : ranks) phases.push_back(phase + " on " + on_ranks(where));
  return phases.empty() ? "" : join(phases, "; ") + ": the GPU waited for the host";
}

std::string throttling(const Result& result) {
  std::map<std::string, std::pair<double, std::vector<int>>> reasons;
  bool sampled = false;
  for (const RankResult& rank : result.ranks) {
    if (!rank.telemetry || !rank.telemetry->throttled) continue;
    sampled = true;
    for (const auto& [reason, share] : *rank.telemetry->throttled) {
      reasons[reason].first = std::max(reasons[reason].first, share);
      reasons[reason].second.push_back(rank.rank);
    }
  }
  std::vector<std::string> items;
  items.reserve(reasons.size());
  for (const auto& [reason, seen] : reasons) {
    items.push_back(fmt::format("{} in up to {} of the samples on {}", reason, percent(seen.first),
                                on_ranks(seen.second)));
  }
  return sampled && items.empty() ? "none seen" : join(items, "; ");
}

void add_training(Facts& facts, const Summary& summary) {
  if (summary.loss.first || summary.loss.last) {
    facts.add("Loss", fmt::format("{} at the first step, {} at the last",
                                  fixed(summary.loss.first, 3), fixed(summary.loss.last, 3)));
  }
  if (summary.skipped_updates > 0) {
    facts.add("Loss scaling", fmt::format("skipped {} of {} updates",
                                          whole(summary.skipped_updates), whole(summary.steps)));
  }
  if (summary.replicas_agree) {
    facts.add("Replicas", *summary.replicas_agree ? "identical" : "DIFFERENT");
  }
}

void add_startup(Facts& facts, const Result& result) {
  if (const auto& warmup = result.warmup) {
    std::string text = counted(static_cast<std::size_t>(warmup->steps), "step") + " in " +
                       quantity(warmup->seconds, "s");
    if (warmup->settled) text += *warmup->settled ? ", settled" : ", not settled";
    facts.add("Warm-up", text);
  }
  std::vector<std::string> phases;
  phases.reserve(result.startup_s.seconds.size());
  for (const auto& [name, seconds] : result.startup_s.seconds) {
    phases.push_back(fmt::format("{} {} s", name, fixed(seconds, 2)));
  }
  facts.add("Start-up", join(phases, ", "));
}

std::string describe_published(const PublishedComparison& published) {
  return fmt::format("{}, published in {}, not measured here. That run had: {}.",
                     quantity(published.rate.images_per_s, "images/s"), published.rate.source,
                     join(published.differences, "; "));
}

Efficiency efficiency_of_run(const Result& result) {
  return efficiency_of(group_repeats({&result}).front());
}

void add_share_of_peak(Facts& facts, const Result& result, const Efficiency& efficiency) {
  if (efficiency.share_of_peak) {
    facts.add("Share of peak", fmt::format("{} of the datasheet's {} per GPU (dense {})",
                                           percent(efficiency.share_of_peak),
                                           quantity(efficiency.peak_tflops, "TFLOP/s"),
                                           result.precision_effective.value_or(kUnknown)));
  }
}

void add_efficiency(Facts& facts, const Result& result) {
  const Efficiency efficiency = efficiency_of_run(result);
  if (efficiency.samples_per_joule) {
    facts.add("Energy",
              quantity(efficiency.samples_per_joule, unit_of(result) + "/J") + " (GPUs only)");
  }
  if (!is_transformer(result)) add_share_of_peak(facts, result, efficiency);
  if (efficiency.published) facts.add("Published rate", describe_published(*efficiency.published));
}

Facts further_figures(const Result& result) {
  Facts facts;
  if (const auto& summary = result.summary) {
    facts.add("Batch", batch_and_ranks(*summary));
    add_data_set(facts, result);
    facts.add("Host-bound", host_bound(result));
    add_training(facts, *summary);
  }
  add_startup(facts, result);
  facts.add("Throttling", throttling(result));
  add_efficiency(facts, result);
  facts.add("Caveats", join(result.caveats, ", "));
  return facts;
}

Table bucket_table(const Result& result) {
  Table table{{{"bucket"}, {"size (MiB)"}, {"ready after (ms)"}, {"transfer (ms)"}}};
  for (const Bucket& bucket : result.allreduce.value_or(AllReduce{}).buckets) {
    table.add({std::to_string(table.rows.size()), mebibytes(bucket.bytes), number(bucket.ready_ms),
               number(bucket.transfer_ms)});
  }
  return table;
}

}  // namespace

std::string describe_caveat(const std::string& caveat) {
  const std::string_view meaning = explain_caveat(caveat);
  return meaning.empty() ? caveat : fmt::format("{}: {}", caveat, meaning);
}

std::string describe_reachable_rate(const Stalls& stalls, const std::string& unit) {
  return fmt::format("about {}{}{}", roughly(stalls.reachable_samples_per_s.value()),
                     unit.empty() ? "" : " " + unit, stalls.may_reach_more ? " or more" : "");
}

std::string describe_stalls(const std::string& subject, const Stalls& stalls, const Result& run) {
  std::string text =
      fmt::format("{} loses {} of its time to stalls", subject, percent(stalls.lost_share));
  if (stalls.reachable_samples_per_s) {
    text += fmt::format(", and could reach {} without them",
                        describe_reachable_rate(stalls, rate_unit(run)));
  }
  return text + ".";
}

Facts headroom_facts(const Result& result) {
  const LoaderReport loader = result.loader.value_or(LoaderReport{});
  Facts facts;
  if (loader.headroom) {
    facts.add("Loader headroom",
              fmt::format("it can deliver {} the training's rate{}", times(loader.headroom),
                          setting_of(result, "decoder") == "gpu"
                              ? ", not counting the GPU's share of the decoding"
                              : ""));
  }
  if (loader.dataloader && loader.dataloader_headroom) {
    facts.add("PyTorch's DataLoader",
              fmt::format("{} the training's rate, with as many workers ({})",
                          times(loader.dataloader_headroom), describe_basis(*loader.dataloader)));
  }
  return facts;
}

Facts key_figures(const Result& result) {
  Facts facts;
  if (!result.summary) return facts;
  const Summary& summary = *result.summary;
  if (summary.samples_per_s) {
    facts.add(result.status == Status::complete ? "Throughput" : "Throughput so far",
              throughput(summary));
  }
  if (is_transformer(result)) add_share_of_peak(facts, result, efficiency_of_run(result));
  facts.add("Step time", step_times(summary));
  add_allreduce(facts, result);
  add_data_wait(facts, result, summary);
  for (const auto& [name, text] : headroom_facts(result).items) facts.add(name, text);
  facts.add("Peak memory", peak_memory(result));
  return facts;
}

Facts run_identity(const Result& result) {
  const Settings configuration = configuration_of(result);
  Settings headline = with_plain_data(only(configuration, kHeadlineKeys), result);
  for (const char* key : {"engine", "sync_bn"}) {
    if (is_default_setting(key, setting_of(headline, key))) headline.erase(key);
  }
  std::vector<std::string> others;
  for (const auto& [key, value] : configuration) {
    if (kHeadlineKeys.contains(key) || key == "device" || is_default_setting(key, value)) continue;
    others.push_back(key + "=" + to_text(value));
  }
  Facts facts;
  // A link test trains nothing.
  if (!result.collectives) {
    facts.add("Configuration", describe_settings(headline));
    if (result.precision_effective != setting_of(result, "precision"))
      facts.add("Effective precision", result.precision_effective.value_or(""));
    add_engine_facts(facts, result);
    facts.add("Other settings", join(others, ", "));
  }
  facts.add("GPU", gpu_of(result).value_or(""));
  if (result.source == Source::measured && result.status != Status::complete && !result.summary) {
    facts.add("Started", result.started_at.value_or(""));
  } else {
    facts.add("Source", std::string(name_of(result.source)) +
                            (result.started_at ? ", " + *result.started_at : ""));
  }
  return facts;
}

Sentences run_warnings(const Result& result, bool with_names) {
  Sentences sentences{.tone = Tone::warning};
  if (result.summary && result.summary->replicas_agree == false) {
    sentences.items.emplace_back("The ranks ended with different parameters: training was wrong.");
  }
  for (const std::string& caveat : result.caveats) {
    const std::string_view meaning = explain_caveat(caveat);
    sentences.items.push_back(with_names || meaning.empty() ? describe_caveat(caveat)
                                                            : std::string(meaning));
  }
  sentences.items.insert(sentences.items.end(), result.warnings.begin(), result.warnings.end());
  return sentences;
}

void add_run_figures(Document& document, const Result& result) {
  add_rank_tables(document, result);
  document.add_section({"Gradient buckets, from the start of backward", 3}, {bucket_table(result)});
  document.add(further_figures(result));
}

}  // namespace ddpbench
