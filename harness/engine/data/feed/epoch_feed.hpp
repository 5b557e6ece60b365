#pragma once

#include <functional>
#include <map>
#include <memory>

#include "engine/data/feed/feed.hpp"

namespace ddpbench {

/// The feed of an image folder in a run of whole epochs. As a DataLoader does, it starts each epoch
/// with new workers and an empty queue.
class EpochFeed final : public Feed {
 public:
  using Maker = std::function<std::unique_ptr<Feed>(const Config&)>;

  EpochFeed(Config config, Maker make) : config_(std::move(config)), make_(std::move(make)) {}

  void end_epoch() override;
  Batch next() override;
  bool copies() const override { return feed_->copies(); }
  void await_copy() override { feed_->await_copy(); }
  std::vector<CorruptImage> corrupt() const override;
  LoaderTimes loader_times() const override;

 private:
  Config config_;
  Maker make_;
  std::unique_ptr<Feed> feed_;
  std::map<std::string, CorruptImage> earlier_corrupt_;
  LoaderTimes earlier_times_;
};

}  // namespace ddpbench
