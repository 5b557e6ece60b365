#pragma once

#include <limits>
#include <memory>
#include <optional>

#include "config/config.hpp"
#include "engine/data/sources/data_set.hpp"
#include "engine/studies/session/session.hpp"
#include "results/schema/result.hpp"

namespace ddpbench {

/// What one rank knows of its own loader, which is idle by now.
struct LoaderInUse {
  std::shared_ptr<const DataSet> images;
  std::optional<RankLoader> times;
  double cores = 0;
  Figure needed_images_per_s;  ///< By this rank.
  /// What is left of a time budget.
  double spare_s = std::numeric_limits<double>::infinity();
};

/// What PyTorch's DataLoader would deliver in place of the ranks' loaders. It is measured, on all
/// ranks at once, if it may be too slow and the launch has not tried yet. Otherwise, or if that
/// fails, it is estimated. Every rank calls this, and rank 0 gets the answer. There is none if some
/// loader made no image.
std::optional<DataLoaderRate> find_dataloader_rate(Session& session, Rendezvous& rendezvous,
                                                   const Config& config, const LoaderInUse& own);

}  // namespace ddpbench
