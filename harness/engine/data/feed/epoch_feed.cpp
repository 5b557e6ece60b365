#include "engine/data/feed/epoch_feed.hpp"

#include "engine/data/transforms/random.hpp"

namespace ddpbench {

void EpochFeed::end_epoch() {
  for (const CorruptImage& image : feed_->corrupt()) earlier_corrupt_[image.path] = image;
  earlier_times_ = loader_times();
  feed_.reset();
  config_.seed = Random({config_.seed}).bits();
}

Batch EpochFeed::next() {
  if (!feed_) feed_ = make_(config_);
  return feed_->next();
}

std::vector<CorruptImage> EpochFeed::corrupt() const {
  std::vector<CorruptImage> all = feed_ ? feed_->corrupt() : std::vector<CorruptImage>{};
  for (const auto& entry : earlier_corrupt_) all.push_back(entry.second);
  return all;
}

LoaderTimes EpochFeed::loader_times() const {
  LoaderTimes times = earlier_times_;
  if (feed_) times += feed_->loader_times();
  return times;
}

}  // namespace ddpbench
