#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace ddpbench {

/// One drawing of a tqdm bar: "Epoch 0:  6%|#   | 60/1000 [00:25<04:00,  2.40it/s, loss=2.1]".
/// Its rate is not read, because it is smoothed or includes start-up.
struct ProgressBar {
  std::string title;  ///< Its last few words, without numbers: "epoch".
  std::optional<std::int64_t> epoch;
  std::int64_t step = 0;
  std::int64_t total = 0;  ///< 0 where it is not printed.
  double elapsed_s = 0;    ///< Cut to whole seconds.
  bool is_validation = false;
  bool counts_steps = true;  ///< False for a download, or a pass over files or examples.
  std::string_view rest;     ///< What another writer put after the bar.
};

std::optional<ProgressBar> parse_progress_bar(std::string_view line);

}  // namespace ddpbench
