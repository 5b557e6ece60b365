#include "engine/tuned/graph/buckets.hpp"

#include <gmock/gmock.h>

namespace ddpbench {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

FlatBuckets five_parameters() { return {{0, 8, 40, 64, 96}, 104, 16, 50}; }

TEST(FlatBuckets, CloseFromTheEndOnReachingTheirLimit) {
  EXPECT_THAT(five_parameters().finish(),
              ElementsAre(FlatRange{64, 40}, FlatRange{8, 56}, FlatRange{0, 8}));
}

TEST(FlatBuckets, CompleteInOrderWhateverOrderTheGradientsHave) {
  FlatBuckets buckets = five_parameters();
  for (int pass = 0; pass < 2; ++pass) {
    for (const int offset : {8, 96, 40}) EXPECT_THAT(buckets.ready(offset), IsEmpty());
    EXPECT_THAT(buckets.ready(64), ElementsAre(FlatRange{64, 40}, FlatRange{8, 56}));
    EXPECT_THAT(buckets.finish(), ElementsAre(FlatRange{0, 8}));
  }
}

}  // namespace
}  // namespace ddpbench
