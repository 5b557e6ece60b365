// Shards that the webdataset package wrote are read in tests/peers/test_shards.py.

#include <gtest/gtest.h>

#include <numeric>

#include "engine/data/sources/data_set_kinds.hpp"
#include "engine/data/sources/data_set_view.hpp"
#include "engine/data/sources/kinds/layout_copies.hpp"
#include "engine/data/sources/shard_sampler.hpp"
#include "engine/data/sources/shards/shard_paths.hpp"
#include "engine/data/sources/shards/shard_scan.hpp"
#include "engine/data/sources/splits.hpp"
#include "support/errors.hpp"
#include "support/text.hpp"
#include "tests/unit/data/pictures.hpp"
#include "tests/unit/scratch.hpp"

namespace ddpbench {
namespace {
namespace fs = std::filesystem;

/// Sample i has the label i, and an "image" that starts with i.
std::string shard_of(int first, int count, std::size_t image_bytes = 700) {
  std::string shard;
  for (int i = first; i < first + count; ++i) {
    const std::string key = std::to_string(i);
    shard += tar_member(key + ".cls", key);
    shard += tar_member(key + ".jpg", key + std::string(image_bytes, ' '));
  }
  return shard + tar_end();
}

std::string content_of(const DataSet& images, std::size_t index) {
  Bytes bytes;
  images.read(index, bytes);
  return std::string(trim(as_text(bytes)));
}

std::string shards_named(const fs::path& data) {
  std::vector<std::string> names;
  for (const fs::path& shard : find_shards(data)) names.push_back(shard.filename());
  return join(names, " ");
}

ShardLayout layout_of(const std::vector<std::size_t>& shard_sizes, std::size_t block_size) {
  ShardLayout layout;
  std::size_t end = 0;
  for (std::size_t left : shard_sizes) {
    for (; left > 0; left -= std::min(left, block_size)) {
      layout.block_ends.push_back(end += std::min(left, block_size));
    }
    layout.shard_ends.push_back(end);
  }
  return layout;
}

TEST(ShardSampler, DealsEachSampleOnceAndRepeatsOnlyInTheLastTurn) {
  for (const auto& sizes : std::vector<std::vector<std::size_t>>{{1}, {2, 3}, {97}, {40, 1, 300}}) {
    const ShardLayout layout = layout_of(sizes, 7);
    const std::size_t size = layout.shard_ends.back();
    std::vector<std::size_t> all(size);
    std::iota(all.begin(), all.end(), 0);
    for (const std::size_t ranks : {1, 2, 3, 8}) {
      const std::size_t per_rank = (size + ranks - 1) / ranks;
      for (const std::size_t epoch : {0, 1, 5}) {
        std::vector<std::size_t> seen;
        for (std::size_t i = 0; i < size; ++i) {
          const ShardSampler sampler(layout, {size, i % ranks, ranks, 7});
          seen.push_back(sampler.at(epoch * per_rank + i / ranks));
        }
        std::sort(seen.begin(), seen.end());
        EXPECT_EQ(seen, all) << size << " samples on " << ranks << " ranks";
      }
    }
  }
}

TEST(ShardSampler, EachStreamReadsItsShardsFromFrontToBack) {
  const ShardLayout layout = layout_of(std::vector<std::size_t>(20, 400), 40);
  const ShardSampler sampler(layout, {8000, 1, 2, 7});
  std::size_t moves = 0;
  for (std::size_t position = kShardStreams; position < 4000; ++position) {
    const std::size_t from = sampler.at(position - kShardStreams) / 40;
    const std::size_t to = sampler.at(position) / 40;
    if (to == from) continue;
    ++moves;
    EXPECT_TRUE(from % 10 == 9 ? to % 10 == 0 : to == from + 1) << from << " to " << to;
  }
  EXPECT_NEAR(moves, 100, kShardStreams);
}

TEST(Shards, BlocksKeepEachImageWithItsLabelAndName) {
  const Scratch data;
  data.write("a.tar", shard_of(0, 7, kShardBlockBytes / 4));
  data.write("b.tar", shard_of(7, 2));
  const auto images = open_data_set(data.path());
  EXPECT_EQ(images->shard_layout()->block_ends, (std::vector<std::size_t>{3, 6, 7, 9}));
  EXPECT_EQ(images->info().classes.size(), 9);
  for (const int i : {8, 0, 6, 3, 3, 7, 2}) {
    EXPECT_EQ(content_of(*images, i), std::to_string(i));
    EXPECT_EQ(images->label(i), i);
    EXPECT_EQ(images->name(i), (i < 7 ? "a.tar/" : "b.tar/") + std::to_string(i) + ".jpg");
  }
  const auto part = subset_of(images, {2, 3, 4, 7});
  EXPECT_EQ(part->shard_layout()->block_ends, (std::vector<std::size_t>{1, 3, 4}));
  EXPECT_EQ(part->shard_layout()->shard_ends, (std::vector<std::size_t>{3, 4}));
}

TEST(Shards, AShardCutAnywhereIsNamedCountedAndSkipped) {
  const Scratch data;
  data.write("good.tar", shard_of(0, 2));
  const std::string whole = shard_of(2, 2);
  for (std::size_t size = 0; size < whole.size() - kTarBlock; size += kTarBlock / 2) {
    const auto cut = data.write("cut.tar", whole.substr(0, size));
    const auto images = open_data_set(data.path());
    EXPECT_EQ(images->size(), 2) << size;
    EXPECT_CONTAINS(images->info().warnings.at(0), "left out: 1 of 2, such as " + cut.string());
  }
}

TEST(Shards, OtherDamageHasItsReason) {
  const std::string whole = shard_of(0, 2);
  const std::map<std::string, std::string> reasons{
      {"<html>" + std::string(600, ' '), "it is not a tar file"},
      {"\x1F\x8B" + whole, "it is gzipped"},
      {std::string(whole).replace(1024, 1, "9"), "the header at byte 1024 is damaged"},
      {std::string(whole).replace(2560, 512, 512, '\0'), "its members end at byte 2560"}};
  for (const auto& [content, reason] : reasons) {
    const Scratch data;
    const auto shard = data.write("a.tar", content);
    EXPECT_CONTAINS(message_of<InputError>([&] { open_data_set(shard); }), reason);
  }
}

TEST(Shards, EachEpochReadsAgainAndNoticesAChange) {
  const Scratch data;
  const auto shard = data.write("a.tar", shard_of(0, 3));
  const auto images = open_data_set(shard);
  EXPECT_EQ(content_of(*images, 2), "2");
  fs::resize_file(shard, 3000);
  EXPECT_THROW(content_of(*images, 2), BadImageError);
  EXPECT_EQ(images->name(2), "a.tar/sample 2");
  fs::remove(shard);
  images->drop_buffers();
  EXPECT_CONTAINS(message_of<std::runtime_error>([&] { content_of(*images, 0); }),
                  "a.tar: the shard vanished");
}

TEST(Shards, ReadsLabelsAsPeopleWriteThemAndSaysWhatIsLeftOut) {
  const Scratch data;
  std::string shard;
  for (const auto& [name, content] :
       std::vector<std::pair<const char*, const char*>>{{"v1.0/a.JPEG", "a"},
                                                        {"v1.0/._a.JPEG", "x"},
                                                        {"v1.0/a.CLS", "\xEF\xBB\xBF 7\r\n"},
                                                        {"b.json", R"({"label": 5})"},
                                                        {"b.left.png", "b"},
                                                        {"b.right.png", "x"},
                                                        {"c.txt", "x"},
                                                        {"d.jpg", "d"},
                                                        {"d.cls", "-1"},
                                                        {"d.json", "{"}}) {
    shard += tar_member(name, content);
  }
  const auto images = open_data_set(data.write("a.tar", shard + tar_end()));
  std::string found;
  for (std::size_t i = 0; i < images->size(); ++i) {
    found += content_of(*images, i) + std::to_string(images->label(i));
  }
  EXPECT_EQ(found, "a7b5d0");
  const std::string warnings = join(images->info().warnings, "\n");
  EXPECT_CONTAINS(warnings, "samples without an image left out: 1");
  EXPECT_CONTAINS(warnings, "extra images left out: 1");
  EXPECT_CONTAINS(warnings, "Only each sample's first image is read");
  EXPECT_CONTAINS(warnings, "1 of 3 samples have no label");
}

TEST(Shards, PatternsExpandAsInAShell) {
  const Scratch data;
  for (const char* name : {"a-08.tar", "a-09.tar", "a-10.tar", "b-09.tar", "z.tar.gz"}) {
    data.write(name, "");
  }
  EXPECT_EQ(shards_named(data.path() / "a-{08..10}.tar"), "a-08.tar a-09.tar a-10.tar");
  EXPECT_EQ(shards_named(data.path() / "{a,b}-{09..09}.tar"), "a-09.tar b-09.tar");
  EXPECT_EQ(shards_named(data.path() / "*9.tar"), "a-09.tar b-09.tar");
  const std::map<std::string, std::string> errors{{"a-{08..11}.tar", "a-11.tar: there is no such"},
                                                  {"c*.tar", "no such shard"},
                                                  {"{0..99999999999}.tar", "limit of 1000000"},
                                                  {"z.tar.gz", "decompress it"},
                                                  {"s3://a.tar", "must be files"}};
  for (const auto& error : errors) {
    EXPECT_CONTAINS(message_of<InputError>([&] { open_data_set(data.path() / error.first); }),
                    error.second);
  }
}

TEST(Shards, SplitsAreToldByTheNameOfTheShardOrItsFolder) {
  const Scratch data;
  for (const char* name : {"flat/in-train-0.tar", "nested/train/0.tar"}) {
    data.write(name, shard_of(0, 3));
  }
  for (const char* name : {"flat/in-validation-0.tar", "flat/in-test-0.tar", "nested/val/0.tar"}) {
    data.write(name, shard_of(0, 2));
  }
  for (const char* name : {"flat", "flat/in-train-{0..0}.tar", "nested"}) {
    const auto images = open_data_set(data.path() / name);
    EXPECT_EQ(images->size(), 3) << name;
    EXPECT_TRUE(is_training_split(*images));
    const auto validation = open_data_set(validation_folder(*images).value());
    EXPECT_EQ(validation->size(), 2) << name;
    EXPECT_FALSE(is_training_split(*validation));
  }
}

TEST(Shards, AnImageFolderMayStillHoldItsArchives) {
  const Scratch data;
  data.write("ILSVRC2012_img_train.tar", shard_of(0, 3));
  data.write("logs/download.txt", "");
  EXPECT_TRUE(names_shards(data.path()));
  data.write("train/n01/1.JPEG", "x");
  data.write("train/n01.tar", shard_of(0, 3));
  EXPECT_EQ(open_data_set(data.path())->name(0), "n01/1.JPEG");
}

TEST(LayoutCopies, HoldTheSameImagesAndAreRemoved) {
  const Scratch data;
  const auto images = open_data_set(data.write("a.tar", shard_of(0, 3)));
  fs::path written;
  {
    const ScratchFolder folder(data.path());
    const LayoutCopies copies = write_layout_copies(*images, written = folder.path(), 1e9, [] {});
    EXPECT_EQ(copies.files->size(), kMostCopiedImages);
    EXPECT_EQ(copies.shards->size(), kMostCopiedImages);
    EXPECT_EQ(content_of(*copies.files, 2045) + content_of(*copies.shards, 2045), "22");
  }
  EXPECT_FALSE(fs::exists(written));
}

}  // namespace
}  // namespace ddpbench
