#include "engine/dist/job/message.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "engine/data/sources/data_set_kinds.hpp"
#include "tests/unit/scratch.hpp"

namespace ddpbench {
namespace {

TEST(Message, KeepsEveryNumberExactly) {
  const std::vector<double> numbers = {0.1, 1e-320, INFINITY, -INFINITY};
  EXPECT_EQ(from_message<std::vector<double>>(to_message(numbers)), numbers);
  EXPECT_TRUE(std::isnan(from_message<double>(to_message(std::nan("")))));
  constexpr std::int64_t kNanoseconds = 1'798'525'587'000'000'001;
  EXPECT_EQ(from_message<std::int64_t>(to_message(kNanoseconds)), kNanoseconds);
}

TEST(Message, CarriesAnIndexWhoseNamesAreNotUtf8) {
  const Scratch data;
  const auto file = data.write("d\xE4ten/caf\xE9/\xFF\n.jpg", "x");
  const std::string root = data.path() / "d\xE4ten";
  const DataSetIndex sent = list_data_set(root, [] {});
  const auto images = open_data_set(root, from_message<DataSetIndex>(to_message(sent)));
  ASSERT_EQ(images->size(), 1);
  EXPECT_EQ(images->file(0), file);
  EXPECT_EQ(images->info().classes.at(0), "caf\xE9");
  EXPECT_EQ(images->info().digest, sent.info.digest);
}

}  // namespace
}  // namespace ddpbench
