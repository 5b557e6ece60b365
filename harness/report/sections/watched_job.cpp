#include <fmt/core.h>

#include <algorithm>

#include "report/document/wording.hpp"
#include "report/sections/section.hpp"
#include "results/schema/watched.hpp"
#include "support/shell.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

std::string describe_dataloader(const WatchedLoader& loader) {
  const auto python = [](bool on) { return on ? "True" : "False"; };
  return fmt::format("{} with num_workers={}, pin_memory={}, persistent_workers={}{}",
                     loader.dataset, loader.workers, python(loader.pin_memory),
                     python(loader.persistent_workers),
                     loader.made_at ? ", made at " + *loader.made_at : "");
}

Blocks watched_job_blocks(const Result& result) {
  const WatchedJob& job = *result.watched;
  Facts facts;
  facts.add("Command", as_shell_line(job.command));
  if (job.loader) facts.add("DataLoader", describe_dataloader(*job.loader));
  if (job.total_steps > 0) facts.add("Steps taken", whole(job.total_steps));
  Table outside{{text_column("outside the steps"), {"times"}, {"in all (s)"}}};
  for (const auto& [kind, seconds] : result.outside_steps_s.value_or(Phases{}).seconds) {
    std::string name = kind;
    std::ranges::replace(name, '_', kind == "start_up" ? '-' : ' ');
    const auto count = job.outside_counts.find(kind);
    outside.add(
        {name, whole(count == job.outside_counts.end() ? 1 : count->second), fixed(seconds, 2)});
  }
  return {facts, outside};
}

}  // namespace

const ResultSection kWatchedJobSection = {
    .title = "The watched job",
    .applies = [](const Result& result) { return result.watched != nullptr; },
    .blocks = watched_job_blocks};

}  // namespace ddpbench
