#include "support/csv.hpp"

#include <gmock/gmock.h>

#include "tests/unit/scratch.hpp"

namespace ddpbench {
namespace {

using testing::ElementsAre;

TEST(Csv, SplitsQuotedAndPlainCells) {
  CsvSplitter splitter(',');
  EXPECT_THAT(splitter.split(" a ,,b,"), ElementsAre("a", "", "b", ""));
  EXPECT_THAT(splitter.split(R"("a,b", "c""d" ,"",e,)"), ElementsAre("a,b", "c\"d", "", "e", ""));
  EXPECT_THAT(splitter.split(R"(5" disk,"a"b,"open)"), ElementsAre("5\" disk", "\"a\"b", "\"open"));
}

TEST(Csv, TakesTheSeparatorFromTheHeader) {
  EXPECT_EQ(CsvSplitter::for_header("a").separator(), ',');
  EXPECT_EQ(CsvSplitter::for_header("\"a,b,c\";d").separator(), ';');
  EXPECT_EQ(CsvSplitter::for_header("a\tb, c\td").separator(), '\t');
}

TEST(Csv, ReadsADecimalCommaUnlessItCouldGroupThousands) {
  EXPECT_EQ(CsvSplitter(';').number("1,125"), 1.125);
  EXPECT_EQ(CsvSplitter(',').number("0,125"), 0.125);
  EXPECT_FALSE(CsvSplitter(',').number("1,125"));
  EXPECT_FALSE(CsvSplitter(';').number("1.234,5"));
}

TEST(Csv, ReadsBackWhatItWrote) {
  const std::string row = csv_row({"", "a;b", "say \"hi\", twice", csv_text("=1+1\n2"), "-1"});
  EXPECT_EQ(row, ",\"a;b\",\"say \"\"hi\"\", twice\",'=1+1 2,-1\n");
  const Scratch scratch;
  CsvReader csv(scratch.write("a.csv", "\n,,\n" + row));
  ASSERT_TRUE(csv.next());
  EXPECT_THAT(csv.cells(), ElementsAre("", "a;b", "say \"hi\", twice", "'=1+1 2", "-1"));
  EXPECT_EQ(csv.line().number, 3);
  EXPECT_FALSE(csv.next());
}

}  // namespace
}  // namespace ddpbench
