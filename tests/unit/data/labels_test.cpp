#include <gmock/gmock.h>

#include "engine/data/sources/class_map.hpp"
#include "support/errors.hpp"
#include "support/text.hpp"
#include "tests/unit/scratch.hpp"

namespace ddpbench {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;
using testing::ThrowsMessage;
using testing::UnorderedElementsAre;

TEST(ClassMap, ReadsEveryLayout) {
  const Scratch scratch;
  const std::map<std::string, int> expected = {{"cat", 0}, {"hot dog", 1}};
  for (const char* text :
       {"wnid,index,name\nhot dog,1,\"a, \"\"b\"\"\"\ncat,0,x\n", "cat,0\nhot dog,1",
        "name,index,wnid\nx,0,cat\ny,1,hot dog",
        "\xEF\xBB\xBF\"Index\";\"Folder\"\r\n\r\n1;\"hot dog\"\r\n0; cat \r\n;\r\n",
        "name\tnote\tINDEX\ncat\t\t0\nhot dog\t\t1\n", "cat\r\nhot dog\r\n\r\n",
        "wnid\n# mine\ncat\nhot dog", "WNID\ncat\nhot dog", "# mine, sorted\ncat\nhot dog"}) {
    EXPECT_EQ(read_class_map(scratch.write("map", text), {"cat"}).indices, expected) << text;
  }
}

TEST(ClassMap, ATitleDoesNotShiftTheLabels) {
  const Scratch scratch;
  const auto expect_from_0 = [&](const std::string& title, const std::vector<std::string>& names) {
    const auto file = scratch.write("map", title + "\r\n" + join(names, "\r\n"));
    const ClassMap map = read_class_map(file, names);
    EXPECT_THAT(map.indices, UnorderedElementsAre(Pair(names[0], 0), Pair(names[1], 1))) << title;
    EXPECT_THAT(map.warnings, IsEmpty()) << title;
  };
  for (const char* title : {"", "wnid", "class", "Synset", "\"Label\"", "0"}) {
    expect_from_0(title, {"n01440764", "n01443537"});
    expect_from_0(title, {"cat", "dog"});
    expect_from_0(title, {"0", "1"});
    expect_from_0(title, {"class", "folder"});
  }
}

TEST(ClassMap, ReadsTheListsThatSpreadsheetsAndPandasWrite) {
  const auto folder = std::filesystem::path(DDPBENCH_SOURCE_DIR) / "../shared/data/cases/class_map";
  if (!std::filesystem::exists(folder)) GTEST_SKIP() << "needs the sample data in " << folder;
  const std::map<std::string, int> expected = {
      {"n01443537", 0}, {"n01770393", 1}, {"n01882714", 2}};
  for (const char* name :
       {"pandas_series.csv", "title_class.csv", "title_synset.csv", "title_wnid.csv"}) {
    EXPECT_EQ(read_class_map(folder / name, {"n01443537"}).indices, expected) << name;
  }
}

TEST(ClassMap, AFirstClassThatTheDataLacksKeepsItsIndex) {
  const Scratch scratch;
  const auto read = [&](const std::string& first, const std::string& second) {
    const auto map = read_class_map(scratch.write("map", first + "\n" + second), {second});
    EXPECT_EQ(map.indices.at(second), 1) << first;
    return join(map.warnings, "");
  };
  EXPECT_EQ(read("n01440764", "n01443537"), "");
  EXPECT_EQ(read("background", "n01443537"), "");
  EXPECT_THAT(read("cat", "dog"), HasSubstr("'cat' counts as class 0"));
  EXPECT_THAT(read("0", "1"), HasSubstr("'0' counts as class 0"));
}

TEST(ClassMap, AnUnusualTitleIsSkippedWithAWarning) {
  const Scratch scratch;
  const auto warnings = [&](const std::string& title) {
    const std::vector<std::string> ids = {"n01440764", "n01443537"};
    const auto map = read_class_map(scratch.write("map", title + "\r\n" + join(ids, "\r\n")), ids);
    EXPECT_THAT(map.indices, UnorderedElementsAre(Pair(ids[0], 0), Pair(ids[1], 1))) << title;
    return join(map.warnings, "");
  };
  EXPECT_EQ(warnings("wnid"), "");
  EXPECT_THAT(warnings("unknown"), HasSubstr("'unknown' was skipped as a title"));
  EXPECT_THAT(warnings("my own title"), HasSubstr("skipped as a title"));
}

TEST(ClassMap, ErrorsNameTheLine) {
  const Scratch scratch;
  const std::map<std::string, std::string> causes = {{"a,1\n\na,2", "map:3: 'a' is listed twice"},
                                                     {"a,1\nb", "map:2: has too few cells"},
                                                     {"a,-1", "map:1: an index must be from 0"},
                                                     {"wnid,id\na,1", "map:1: 'id' is no index"},
                                                     {"wnid,index\n", "lists no class"}};
  for (const auto& entry : causes) {
    EXPECT_THAT([&] { read_class_map(scratch.write("map", entry.first), {"a"}); },
                ThrowsMessage<InputError>(HasSubstr(entry.second)));
  }
}

}  // namespace
}  // namespace ddpbench
