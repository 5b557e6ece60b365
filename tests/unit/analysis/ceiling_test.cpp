#include <gmock/gmock.h>

#include "analysis/diagnose/candidates.hpp"
#include "results/schema/workload.hpp"
#include "runs.hpp"

namespace ddpbench {
namespace {

TEST(Ceiling, IsNotMeasuredWithoutFusedLayers) {
  Result run = healthy_run();
  EXPECT_FALSE(ceiling_for(run).pointless);
  run.workload = std::make_shared<WorkloadRecord>(WorkloadRecord{.fused_layers = false});
  EXPECT_THAT(ceiling_for(run).pointless.value_or(""), testing::HasSubstr("cannot fuse"));
}

}  // namespace
}  // namespace ddpbench
