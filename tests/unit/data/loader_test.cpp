#include "engine/data/loader/loader.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "engine/data/sources/data_set_kinds.hpp"
#include "engine/data/sources/sampler.hpp"
#include "support/errors.hpp"
#include "support/system.hpp"
#include "tests/unit/data/pictures.hpp"
#include "tests/unit/scratch.hpp"

namespace ddpbench {
namespace {

constexpr int kBatch = 5;
constexpr int kSize = 8;
constexpr std::ptrdiff_t kImageFloats = std::ptrdiff_t{3} * kSize * kSize;

struct Batch {
  std::vector<float> images = std::vector<float>(kBatch * kImageFloats);
  std::vector<std::int64_t> labels = std::vector<std::int64_t>(kBatch);
  bool operator==(const Batch&) const = default;
};

struct Plan {
  int workers = 3, slots = 3, rank = 0, world_size = 1;
  std::uint64_t seed = 0;
};

/// A loader with its memory.
struct Feed {
  std::vector<Batch> memory;
  Loader loader;

  explicit Feed(const Scratch& data, const Plan& plan = {})
      : memory(plan.slots),
        loader(open_data_set(data.path()),
               {kBatch, kSize, plan.workers, plan.rank, plan.world_size, plan.seed}, slots()) {}

  std::vector<BatchBuffer> slots() {
    std::vector<BatchBuffer> all;
    all.reserve(memory.size());
    for (auto& batch : memory) all.push_back({batch.images.data(), batch.labels.data()});
    return all;
  }

  std::vector<Batch> take(int count) {
    std::vector<Batch> batches;
    for (int i = 0; i < count; ++i) {
      const auto slot = loader.next().value();
      batches.push_back(memory[slot]);
      loader.release(slot);
    }
    return batches;
  }
};

/// One class for each image, so that a label names its file.
void write_noise(const Scratch& data, int count) {
  for (int i = 0; i < count; ++i) data.write(std::to_string(10 + i) + "/a.jpg", noise_jpeg(i));
}

std::vector<std::size_t> epoch_of(std::size_t size, std::size_t ranks, std::size_t epoch) {
  const std::size_t per_rank = (size + ranks - 1) / ranks;
  std::vector<std::size_t> order;
  for (std::size_t i = 0; i < per_rank * ranks; ++i) {
    order.push_back(Sampler{size, i % ranks, ranks, 7}.at(epoch * per_rank + i / ranks));
  }
  return order;
}

TEST(Sampler, DealsEachImageOncePerEpochAndPadsFromTheFront) {
  for (const std::size_t size : {1, 2, 3, 63, 64, 65, 1000, 4097}) {
    for (const std::size_t ranks : {1, 3, 8}) {
      auto order = epoch_of(size, ranks, 2);
      for (std::size_t i = size; i < order.size(); ++i) EXPECT_EQ(order[i], order[i - size]);
      order.resize(size);
      std::sort(order.begin(), order.end());
      std::vector<std::size_t> all(size);
      std::iota(all.begin(), all.end(), 0);
      EXPECT_EQ(order, all) << size << " images on " << ranks << " ranks";
    }
  }
}

TEST(Sampler, ReshufflesEachEpochAndFavoursNoOrder) {
  std::map<std::vector<std::size_t>, int> seen;
  for (std::size_t epoch = 0; epoch < 4800; ++epoch) ++seen[epoch_of(4, 1, epoch)];
  ASSERT_EQ(seen.size(), 24);
  for (const auto& entry : seen) EXPECT_NEAR(entry.second, 200, 60);  // 4.3 deviations
}

TEST(Loader, BatchesDoNotDependOnWorkersOrSlots) {
  const Scratch data;
  write_noise(data, 13);
  data.write("12/bad.jpg", "text");
  const auto expected = Feed(data, {.workers = 1, .slots = 1}).take(30);
  EXPECT_EQ(Feed(data, {.workers = 3, .slots = 2}).take(30), expected);
  EXPECT_EQ(Feed(data, {.workers = 24, .slots = 3}).take(30), expected);
  EXPECT_NE(Feed(data, {.seed = 1}).take(30), expected);
}

TEST(Loader, FollowsItsRanksShardAndPairsLabelsWithPixels) {
  const Scratch data;
  for (int i = 0; i < 7; ++i) data.write(std::to_string(i) + "/a.jpg", grey_jpeg(30 * i));
  std::uint64_t position = 0;
  for (const auto& batch : Feed(data, {.rank = 1, .world_size = 2, .seed = 3}).take(6)) {
    for (int row = 0; row < kBatch; ++row) {
      EXPECT_EQ(batch.labels[row], (Sampler{7, 1, 2, 3}.at(position++)));
      const double level = 30.0 * static_cast<double>(batch.labels[row]) / 255;
      EXPECT_NEAR(batch.images[row * kImageFloats], (level - 0.485) / 0.229, 1e-5);
      EXPECT_NEAR(batch.images[(row + 1) * kImageFloats - 1], (level - 0.406) / 0.225, 1e-5);
    }
  }
}

TEST(Loader, TilesOneImageWithFreshCropsOnEveryRank) {
  const Scratch data;
  write_noise(data, 1);
  std::set<std::vector<float>> samples;
  for (const int rank : {0, 7}) {
    for (const auto& batch : Feed(data, {.rank = rank, .world_size = 8}).take(2)) {
      for (auto at = batch.images.begin(); at != batch.images.end(); at += kImageFloats) {
        samples.emplace(at, at + kImageFloats);
      }
    }
  }
  EXPECT_EQ(samples.size(), 4 * kBatch);
}

TEST(Loader, LeavesAHeldSlotAlone) {
  const Scratch data;
  write_noise(data, 4);
  Feed feed(data);
  const auto held = feed.loader.next().value();
  const Batch before = feed.memory[held];
  feed.take(10);
  EXPECT_EQ(feed.memory[held], before);
  feed.loader.release(held);
  EXPECT_THROW(feed.loader.release(held), std::logic_error);
}

TEST(Loader, SkipsCorruptImagesAndNamesEachOnce) {
  const Scratch data;
  write_noise(data, 2);
  const auto cut = data.write("bad/cut.jpg", noise_jpeg(0).substr(0, 1000));
  const auto empty = data.write("bad/empty.jpg", "");
  Feed feed(data);
  for (const auto& batch : feed.take(10)) {
    for (const auto label : batch.labels) EXPECT_LT(label, 2);
  }
  const auto corrupt = feed.loader.corrupt();
  ASSERT_EQ(corrupt.size(), 2);
  EXPECT_EQ(corrupt[0].path, cut);
  EXPECT_EQ(corrupt[1].path, empty);
  EXPECT_EQ(corrupt[1].reason, "the file is empty");
}

TEST(Loader, RefusesASetWithNothingToDecode) {
  const Scratch data;
  const auto file = data.write("a/1.jpg", "text");
  data.write("a/2.jpg", "");
  Feed feed(data);
  EXPECT_CONTAINS(message_of<InputError>([&] { feed.take(1); }), file.string() + ": not an image");
}

TEST(Loader, ReadsTheFileEachTimeAndFailsWhenItVanishes) {
  const Scratch data;
  const auto file = data.write("a/1.jpg", grey_jpeg(0));
  Feed feed(data, {.slots = 1});
  const auto slot = feed.loader.next().value();
  EXPECT_LT(feed.memory[slot].images[0], 0);
  data.write("a/1.jpg", grey_jpeg(255));
  feed.loader.release(slot);
  ASSERT_EQ(feed.loader.next(), slot);
  EXPECT_GT(feed.memory[slot].images[0], 0);

  std::filesystem::remove(file);
  feed.loader.release(slot);
  EXPECT_CONTAINS(message_of<std::runtime_error>([&] { feed.take(1); }),
                  file.string() + ": the image vanished");
}

TEST(Loader, StopWakesAWaitingCaller) {
  const Scratch data;
  write_noise(data, 1);
  Feed feed(data, {.slots = 1});
  ASSERT_TRUE(feed.loader.next());
  const std::jthread stopper([&] {
    sleep_ms(20);
    feed.loader.stop();
  });
  EXPECT_FALSE(feed.loader.next());
  EXPECT_FALSE(feed.loader.next());
}

TEST(Loader, RefusesOptionsThatWouldHang) {
  const Scratch data;
  write_noise(data, 1);
  EXPECT_THROW(Feed(data, {.workers = 0}), std::invalid_argument);
  EXPECT_THROW(Feed(data, {.slots = 0}), std::invalid_argument);
  EXPECT_THROW(Feed(data, {.world_size = 0}), std::invalid_argument);
}

}  // namespace
}  // namespace ddpbench
