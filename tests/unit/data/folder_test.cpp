#include <gtest/gtest.h>
#include <sys/stat.h>

#include <cmath>
#include <future>
#include <map>

#include "engine/data/codecs/formats.hpp"
#include "engine/data/sources/data_set_kinds.hpp"
#include "engine/data/sources/data_set_view.hpp"
#include "engine/data/sources/kinds/generated.hpp"
#include "engine/data/sources/page_cache.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/text.hpp"
#include "tests/unit/data/pictures.hpp"
#include "tests/unit/scratch.hpp"

namespace ddpbench {
namespace {
namespace fs = std::filesystem;

void touch(const Scratch& data, std::initializer_list<const char*> names) {
  for (const char* name : names) data.write(name, "x");
}

std::string listing(const std::shared_ptr<const DataSet>& images) {
  std::vector<std::string> entries;
  for (std::size_t i = 0; i < images->size(); ++i) {
    entries.push_back(std::to_string(images->label(i)) + ":" + images->name(i));
  }
  return join(entries, " ");
}

TEST(Index, SortsClassesThenDirectoriesThenFiles) {
  const Scratch data;
  touch(data, {"b/z.JPEG", "b/a/x/1.Png", "b/a-2/1.jpg", "B/2.jpg", "B/10.jpg", "b/notes.txt"});
  const auto images = open_data_set(data.path());
  EXPECT_EQ(listing(images), "0:B/10.jpg 0:B/2.jpg 1:b/z.JPEG 1:b/a-2/1.jpg 1:b/a/x/1.Png");
  EXPECT_EQ(images->info().classes, (std::vector<std::string>{"B", "b"}));
  EXPECT_EQ(images->info().size_mib * kMiB, 5);
  EXPECT_TRUE(images->info().warnings.empty());
}

TEST(Index, TellsATrainSplitFromAClassNamedTrain) {
  const Scratch data;
  touch(data, {"set/Train/bus/1.jpg", "set/Train/train/1.jpg", "set/val/bus/2.jpg"});
  for (const char* folder : {"set", "set/", "set/Train"}) {
    EXPECT_EQ(listing(open_data_set(data.path() / folder)), "0:bus/1.jpg 1:train/1.jpg");
  }
}

TEST(Index, SaysWhatItLeavesOut) {
  const Scratch data;
  touch(data, {"a/1.bmp", "a/2.PGM", "b/1.jpg", "b/._1.jpg", ".ipynb_checkpoints/1.jpg",
               ".DS_Store", "annotations/1.xml", "cover.jpg"});
  ASSERT_EQ(mkfifo((data.path() / "b/pipe.jpg").c_str(), 0600), 0);
  const auto images = open_data_set(data.path());
  EXPECT_EQ(listing(images), "0:a/1.bmp 0:a/2.PGM 1:b/1.jpg");
  const auto warnings = join(images->info().warnings, "\n");
  EXPECT_CONTAINS(warnings, "hidden images and folders left out: 2");
  EXPECT_CONTAINS(warnings, "folders without images left out: 1");
  EXPECT_CONTAINS(warnings, "outside a class folder left out: 1");
}

TEST(Index, ListsTheFormatsOfThisBuildAndNamesTheLibraryThatIsMissing) {
  const Scratch data;
  touch(data, {"a/1.WEBP", "b/1.jpg", "b/2.gif"});
  const auto images = open_data_set(data.path());
  if (format_named_by("1.webp")->decode != nullptr) {
    EXPECT_EQ(listing(images), "0:a/1.WEBP 1:b/1.jpg");
  } else {
    EXPECT_EQ(listing(images), "1:b/1.jpg");
    EXPECT_CONTAINS(images->info().warnings.at(0), "(this build lacks libwebp) left out: 1");
  }
}

TEST(Index, FollowsLinksButNotLoops) {
  const Scratch data;
  touch(data, {"set/a/1.jpg", "store/b/2.jpg"});
  const std::map<std::string, std::string> links{
      {"set/b", "../store/b"}, {"set/a/3.jpg", "1.jpg"},     {"set/a/self", "."},
      {"set/a/up", "../.."},   {"set/a/gone.jpg", "absent"}, {"set/a/knot.jpg", "knot.jpg"},
      {"set/again", "."}};
  for (const auto& [link, target] : links) fs::create_symlink(target, data.path() / link);
  const auto images = open_data_set(data.path() / "set");
  EXPECT_EQ(listing(images), "0:a/1.jpg 0:a/3.jpg 1:b/2.jpg");
  EXPECT_CONTAINS(images->info().warnings.at(0), "broken links left out: 2");
  EXPECT_CONTAINS(images->info().warnings.at(1), "loop left out: 3");
}

TEST(Index, ErrorsNameTheFolderAndTheCause) {
  const Scratch data;
  touch(data, {"flat/1.jpg"});
  fs::create_directory(data.path() / "empty");
  const std::map<std::string, std::string> causes{{"absent", "No such file"},
                                                  {"flat/1.jpg", "Not a directory"},
                                                  {"empty", "found no images"},
                                                  {"flat", "outside a class folder"}};
  for (const auto& [name, cause] : causes) {
    const auto folder = data.path() / name;
    const auto message = message_of<InputError>([&] { open_data_set(folder); });
    EXPECT_CONTAINS(message, folder.string() + ": ");
    EXPECT_CONTAINS(message, cause);
  }
}

TEST(Index, EstimatesTheSizeOfALargeSet) {
  const Scratch data;
  const std::array files{data.write("small", std::string(100, 'x')),
                         data.write("large", std::string(300, 'x'))};
  fs::create_directory(data.path() / "a");
  for (int i = 0; i < 4000; ++i) {
    fs::create_hard_link(files.at(i % 2), data.path() / "a" / (std::to_string(1000 + i) + ".jpg"));
  }
  EXPECT_NEAR(open_data_set(data.path())->info().size_mib * kMiB, 4000 * 200, 4000 * 10);
}

TEST(Index, TheDigestFollowsTheFileNamesButNotTheRoot) {
  const Scratch data;
  touch(data, {"one/a/1.jpg", "copy/a/1.jpg", "file/a/2.jpg", "class/b/1.jpg"});
  const auto digest = [&](const char* name) {
    return open_data_set(data.path() / name)->info().digest;
  };
  EXPECT_EQ(digest("one"), digest("copy"));
  EXPECT_NE(digest("one"), digest("file"));
  EXPECT_NE(digest("one"), digest("class"));
}

TEST(DataSetView, ShowsOtherLabelsAndFewerSamples) {
  const Scratch data;
  touch(data, {"a/1.jpg", "a/2.jpg"});
  const auto last = data.write("b/3.jpg", "yz");
  const auto view = subset_of(with_labels(open_data_set(data.path()), {7, 4}), {2, 0});
  EXPECT_EQ(listing(view), "4:b/3.jpg 7:a/1.jpg");
  EXPECT_EQ(view->file(0), last);
  Bytes bytes;
  view->read(0, bytes);
  EXPECT_EQ(bytes, (Bytes{'y', 'z'}));
}

TEST(PageCache, HoldsASmallSetButNotAHugeOne) {
  const Scratch data;
  touch(data, {"a/1.jpg"});
  DataSetIndex index = list_data_set(data.path(), [] {});
  EXPECT_TRUE(fits_page_cache(*open_data_set(data.path(), index)));
  index.info.size_mib = 1e12;
  EXPECT_FALSE(fits_page_cache(*open_data_set(data.path(), index)));
}

class Generated : public testing::Test {
 protected:
  Generated() { setenv("DDPBENCH_CACHE", cache.path().c_str(), 1); }
  ~Generated() override { unsetenv("DDPBENCH_CACHE"); }
  Scratch cache;
};

TEST_F(Generated, ConcurrentCallersSeeTheWholeSetAndGapsAreRefilled) {
  std::array<std::future<std::shared_ptr<const DataSet>>, 4> callers;
  for (auto& caller : callers) {
    caller = std::async(std::launch::async, [] { return open_data_set("generated"); });
  }
  std::shared_ptr<const DataSet> images;
  for (auto& caller : callers) {
    images = caller.get();
    ASSERT_EQ(images->size(), 300);
  }
  EXPECT_NEAR(images->info().size_mib * kMiB / 300, 110e3, 8e3);

  const auto content = read_file(images->file(7), kMiB);
  const auto untouched = fs::last_write_time(images->file(8));
  fs::rename(images->file(7),
             images->file(7).string() + ".123.tmp");  // as a killed writer leaves it
  const auto again = open_data_set("generated");
  EXPECT_EQ(listing(again), listing(images));
  EXPECT_TRUE(again->info().warnings.empty());
  EXPECT_TRUE(read_file(images->file(7), kMiB) == content);
  EXPECT_EQ(fs::last_write_time(images->file(8)), untouched);
}

TEST_F(Generated, AnUnwritableCacheNamesTheRemedy) {
  setenv("DDPBENCH_CACHE", cache.write("file", "").c_str(), 1);
  EXPECT_CONTAINS(message_of<InputError>(generated_image_folder), "set DDPBENCH_CACHE");
}

}  // namespace
}  // namespace ddpbench
