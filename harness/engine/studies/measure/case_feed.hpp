#pragma once

#include <memory>

#include "engine/data/feed/feed.hpp"
#include "engine/studies/measure/training.hpp"

namespace ddpbench {

/// This rank's batches: from the workload's own data, from the loader, or synthetic. Every rank
/// calls this, as own data may first calibrate the model over all ranks.
std::unique_ptr<Feed> make_case_feed(const Training& training);

}  // namespace ddpbench
