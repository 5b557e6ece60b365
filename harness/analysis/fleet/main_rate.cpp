#include "analysis/fleet/main_rate.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "analysis/compare/probe_ratios.hpp"
#include "results/schema/caveats.hpp"
#include "support/files.hpp"

namespace ddpbench {
namespace {

MainRate stated_rate(const Result& result) {
  if (result.collectives && !result.collectives->rows.empty()) {
    const auto& rows = result.collectives->rows;
    const CollectiveRow* near = row_near_bucket(rows);
    const CollectiveRow& row = near != nullptr ? *near : rows.back();
    return {row.bus_gb_per_s,
            fmt::format("GB/s at {:g} MiB", static_cast<double>(row.bytes) / kMiB),
            MainRate::Of::link};
  }
  if (result.loader_study && !result.loader_study->warm.empty()) {
    return {
        std::ranges::max(result.loader_study->warm, {}, &LoaderPoint::images_per_s).images_per_s,
        "images/s from the loader", MainRate::Of::loader};
  }
  if (!result.summary) return {};
  return {result.summary->samples_per_s.value_or(0), result.summary->unit_name() + "/s"};
}

}  // namespace

std::optional<MainRate> main_rate_of(const Result& result) {
  if (!is_complete(result) || has_caveat(result, "shared_gpu")) return std::nullopt;
  const MainRate rate = stated_rate(result);
  return rate.value > 0 && std::isfinite(rate.value) ? std::optional(rate) : std::nullopt;
}

}  // namespace ddpbench
