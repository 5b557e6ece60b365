#include <gmock/gmock.h>

#include "engine/runtime/gpu_support.hpp"
#include "engine/runtime/watchdog.hpp"
#include "support/errors.hpp"

namespace ddpbench {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

const Gpu kV100{.name = "Tesla V100-SXM2-16GB", .major = 7, .minor = 0};
const Gpu kA40{.name = "NVIDIA A40", .major = 8, .minor = 6};
constexpr const char* kCuda13 =
    "-gencode;arch=compute_75,code=sm_75;-gencode;arch=compute_80,code=sm_80;"
    "-gencode;arch=compute_120,code=sm_120";

TEST(GpuSupport, ABuildWithoutCodeForTheGpuNamesTheRemedy) {
  EXPECT_THAT([] { require_code_for(kV100, kCuda13); },
              ThrowsMessage<UnsupportedError>(
                  testing::AllOf(HasSubstr("Tesla V100"), HasSubstr("DDPBENCH_TORCH=cu128"))));
  EXPECT_NO_THROW(require_code_for(kV100, "arch=compute_70,code=sm_70"));
  EXPECT_NO_THROW(require_code_for(kA40, kCuda13));
  EXPECT_NO_THROW(require_code_for(kA40, "arch=compute_70,code=compute_70"));
  EXPECT_THROW(require_code_for(kA40, "arch=compute_70,code=sm_70"), UnsupportedError);
}

TEST(GpuSupport, AnOldDriverNamesTheRemedy) {
  EXPECT_THAT([] { require_driver(12040, 13000); },
              ThrowsMessage<UnsupportedError>(HasSubstr("12.4")));
  EXPECT_NO_THROW(require_driver(12000, 12060));
}

TEST(GpuSupport, AV100HasNeitherBf16NorTf32) {
  const Config bf16{.precision = Precision::bf16};
  EXPECT_THROW(require_precision(bf16, kV100), UnsupportedError);
  EXPECT_THROW(require_precision({.world_size = 2, .compression = Compression::bf16}, kV100),
               UnsupportedError);
  EXPECT_NO_THROW(require_precision(bf16, kA40));
  EXPECT_EQ(effective_precision(Precision::fp32, kV100), "fp32");
  EXPECT_EQ(effective_precision(Precision::fp32, kA40), "tf32");
  EXPECT_EQ(effective_precision(Precision::fp32_strict, kA40), "fp32");
  EXPECT_EQ(effective_precision(Precision::fp32, std::nullopt), "fp32");
}

TEST(Watchdog, NamesThePhaseThatOutlastsTheTimeout) {
  Watchdog watchdog(2);
  watchdog.progress("first", 0);
  watchdog.progress("second", 1500);
  EXPECT_FALSE(watchdog.overdue(3400));
  EXPECT_EQ(watchdog.overdue(3600), "second");
  watchdog.idle();
  EXPECT_FALSE(watchdog.overdue(1e9));
}

TEST(Watchdog, EndsAFirstContactSoonOrWarnsOfItOnce) {
  Watchdog watchdog(300);
  watchdog.progress("greeting", 0, FirstContact{.advice = "Try this"});
  EXPECT_FALSE(watchdog.overdue(19'000));
  EXPECT_EQ(watchdog.overdue(21'000), "greeting");
  watchdog.progress("connecting", 0, FirstContact{.advice = "Try that", .may_be_slow = true});
  EXPECT_FALSE(watchdog.take_warning(19'000));
  EXPECT_EQ(watchdog.take_warning(21'000), "connecting. Try that");
  EXPECT_FALSE(watchdog.take_warning(22'000) || watchdog.overdue(299'000));
  EXPECT_TRUE(watchdog.overdue(301'000));
  watchdog.progress("training", 0);
  EXPECT_FALSE(watchdog.take_warning(21'000) || watchdog.overdue(21'000) || watchdog.contact());
}

}  // namespace
}  // namespace ddpbench
