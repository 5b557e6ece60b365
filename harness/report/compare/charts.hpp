#pragma once

#include <string>
#include <vector>

#include "report/compare/report.hpp"
#include "report/document/document.hpp"

// The charts of a report. One without data is empty, and a document leaves it out.
namespace ddpbench {

/// A run that is shown in detail.
struct Featured {
  std::string title;
  const Result* run = nullptr;
  std::size_t side = 0;
};

Chart throughput_chart(const Report& report);
Chart ratio_chart(const Report& report);
Chart ledger_chart(const Report& report);
/// One run's ledger, a bar per rank. Empty beyond 32 ranks, which the heat map serves.
Chart rank_ledger_chart(const Result& run);
Chart toggle_chart(const Report& report);
std::vector<Block> scaling_charts(const Report& report);
Chart bucket_chart(const std::vector<Featured>& featured);
Chart collective_chart(const Report& report);

}  // namespace ddpbench
