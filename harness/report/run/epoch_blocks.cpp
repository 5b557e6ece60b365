#include "report/run/epoch_blocks.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "report/document/wording.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

std::string accuracy_of(const EpochRow& row) {
  return fmt::format("top-1 {}% and top-5 {}% on {} images", fixed(row.top1_percent, 2),
                     fixed(row.top5_percent, 2), whole(row.validated_images));
}

std::string describe_target(const TimeToAccuracy& target) {
  if (!target.epoch) return fmt::format("No epoch reached {:g}%.", target.top1_percent);
  return fmt::format(
      "It reached {:g}% in epoch {}, after {} with start-up, {} without, and {} of training alone.",
      target.top1_percent, *target.epoch, quantity(target.with_startup_s, "s"),
      quantity(target.without_startup_s, "s"), quantity(target.training_s, "s"));
}

}  // namespace

std::string describe_epoch(const EpochRow& row, int epochs) {
  std::vector<std::string> parts;
  if (row.train_s) parts.push_back(quantity(row.train_s, "s") + ", loss " + fixed(row.loss, 3));
  if (row.top1_percent) parts.push_back(accuracy_of(row));
  if (parts.empty()) parts.push_back(whole(row.validated_images) + " images");
  return (epochs > 0 ? fmt::format("epoch {}/{}: ", row.epoch, epochs) : "validated: ") +
         join(parts, ", ");
}

std::string describe_accuracy(const EpochReport& report) {
  if (report.rows.empty() || !report.rows.back().top1_percent) return "";
  const EpochRow& last = report.rows.back();
  return fmt::format("Validation{} gave {}.{}",
                     last.epoch > 0 ? fmt::format(" after epoch {}", last.epoch) : "",
                     accuracy_of(last), report.target ? " " + describe_target(*report.target) : "");
}

std::vector<Block> epoch_blocks(const EpochReport& report) {
  Table table{{{"epoch"},
               {"training (s)"},
               {"images/s"},
               {"data wait (s)"},
               {"loss"},
               {"last rate"},
               {"validation (s)"},
               {"top-1 (%)"},
               {"top-5 (%)"},
               {"since the start (s)"}}};
  for (const EpochRow& row : report.rows) {
    table.add({std::to_string(row.epoch), number(row.train_s), number(row.images_per_s),
               number(row.data_wait_s), fixed(row.loss, 3),
               row.lr ? fmt::format("{:.3g}", *row.lr) : kUnknown, number(row.validation_s),
               fixed(row.top1_percent, 2), fixed(row.top5_percent, 2), number(row.elapsed_s)});
  }
  std::vector<Block> blocks = {table};
  const auto is_set_up = [](const JobPhase& phase) { return phase.name == "set_up_updates"; };
  if (std::any_of(report.phases.begin(), report.phases.end(), is_set_up)) {
    blocks.emplace_back(
        Paragraph{"Epoch 1's training includes the set-up updates, and its data wait does not."});
  }
  if (const std::string text = describe_accuracy(report); !text.empty()) {
    blocks.emplace_back(Paragraph{text});
  }
  return blocks;
}

std::vector<Block> job_phase_blocks(const EpochReport& report) {
  Table table{{text_column("phase"),
               {"calls"},
               {"mean (ms)"},
               {"deviation (ms)"},
               {"total (s)"},
               {"share"}}};
  for (const JobPhase& phase : report.phases) {
    table.add({phase.name, whole(phase.calls), number(1000 * phase.mean_s),
               phase.deviation_s ? number(1000 * *phase.deviation_s) : kUnknown,
               number(phase.total_s), percent(phase.share)});
  }
  return {table};
}

}  // namespace ddpbench
