#include "analysis/profile/profiles.hpp"

#include <gmock/gmock.h>

#include "analysis/profile/job_phases.hpp"
#include "analysis/profile/kernel_names.hpp"

namespace ddpbench {
namespace {

using Kind = TraceEvent::Kind;

constexpr std::int64_t kMs = 1'000'000;

TraceEvent host(Kind kind, const char* name, int begin, int end, std::uint64_t id,
                std::int64_t sequence = -1) {
  return {kind, name, begin * kMs, end * kMs, 1, id, 0, sequence};
}

TraceEvent caused(Kind kind, const char* name, int begin, int end, std::uint64_t caller) {
  return {kind, name, begin * kMs, end * kMs, 7, 0, caller};
}

/// The GPU runs behind the host, so no kernel lies within the range that launched it.
Profile one_step() {
  return summarise_trace(
      {host(Kind::step, "step", 0, 100, 1), host(Kind::phase, "forward", 0, 10, 2),
       host(Kind::layer, "pool", 0, 2, 3), host(Kind::op, "aten::view", 0, 1, 4, 5),
       host(Kind::layer, "conv", 2, 9, 5), host(Kind::op, "aten::conv2d", 3, 8, 6, 5),
       host(Kind::phase, "backward", 10, 20, 7),
       host(Kind::op, "autograd::engine::evaluate_function: ConvolutionBackward0", 11, 15, 8, 5),
       host(Kind::op, "aten::convolution_backward", 12, 14, 9),
       host(Kind::op, "nccl:all_reduce", 16, 17, 10),
       caused(Kind::kernel, "nchwToNhwcKernel", 19, 21, 6),
       host(Kind::phase, "optimizer", 20, 99, 11), host(Kind::op, "aten::item", 20, 90, 12),
       caused(Kind::runtime, "cudaStreamSynchronize", 21, 89, 12),
       caused(Kind::kernel, "sm90_xmma_fprop", 21, 31, 6),
       caused(Kind::memory, "the loader's copy", 30, 60, 0),
       caused(Kind::kernel, "wgrad_alg0_engine", 34, 64, 9),
       caused(Kind::kernel, "ncclDevKernel_AllReduce", 60, 88, 10)},
      0, /*on_gpu=*/true);
}

TEST(Profiles, AKernelBelongsToWhatLaunchedIt) {
  const Profile profile = one_step();
  const KernelTotals& step = profile.ranks.at(0).totals;
  EXPECT_EQ(step.kernels, 4);
  EXPECT_EQ(step.kernel_ms, 70);
  EXPECT_EQ(step.tensor_core_ms, 10);
  EXPECT_EQ(step.layout_ms, 2);
  EXPECT_EQ(step.communication_ms, 28);
  EXPECT_EQ(step.gap_ms, 3);
  EXPECT_EQ(profile.phases.at(0).totals.kernel_ms, 12);
  EXPECT_EQ(profile.phases.at(1).totals.gap_ms, 3);
  ASSERT_EQ(profile.layers.size(), 1);
  EXPECT_EQ(profile.layers[0].name, "conv");
  EXPECT_EQ(profile.layers[0].forward_ms, 12);
  EXPECT_EQ(profile.layers[0].backward_ms, 30);
  ASSERT_EQ(profile.host_syncs.size(), 1);
  EXPECT_EQ(profile.host_syncs[0].phase, "optimizer");
  EXPECT_EQ(profile.host_syncs[0].caller, "aten::item");
  EXPECT_EQ(profile.host_syncs[0].ms, 68);
}

TEST(Profiles, WaitingForDataIsNoLaunchGap) {
  const Profile profile =
      summarise_trace({host(Kind::step, "step", 0, 5, 1), host(Kind::phase, "forward", 0, 5, 2),
                       caused(Kind::kernel, "a", 1, 10, 2), host(Kind::step, "step", 5, 60, 3),
                       host(Kind::phase, "data", 5, 50, 4), host(Kind::phase, "forward", 50, 60, 5),
                       caused(Kind::kernel, "a", 52, 61, 5)},
                      0, /*on_gpu=*/true);
  EXPECT_EQ(profile.phases.at(0).totals.gap_ms, 1);
  EXPECT_EQ(profile.phases.at(1).totals.gap_ms, 20);
  EXPECT_EQ(profile.ranks.at(0).step_ms, 30.5);
}

TEST(Profiles, TheWaitForTheFirstBatchIsAGap) {
  const Profile profile = summarise_trace(
      {host(Kind::step, "step", 0, 50, 1), host(Kind::phase, "data", 0, 40, 2),
       host(Kind::phase, "forward", 40, 50, 3), caused(Kind::kernel, "a", 42, 50, 3)},
      0, /*on_gpu=*/true);
  EXPECT_EQ(profile.phases.at(0).totals.gap_ms, 40);
  EXPECT_EQ(profile.ranks.at(0).totals.gap_ms, 40);
}

TEST(Profiles, TheRankThatWaitsInACollectiveIsNotTheBusiest) {
  const auto rank = [](int number, double kernel_ms, double communication_ms) {
    const KernelTotals totals{.kernel_ms = kernel_ms, .communication_ms = communication_ms};
    return Profile{.ranks = {{number, 0, totals}}, .rank = number};
  };
  EXPECT_EQ(join_profiles({rank(0, 100, 60), rank(1, 90, 5)}).rank, 1);
}

TEST(Profiles, SlowerLayersAreRankedByAddedTime) {
  const Profile before{.layers = {{"tiny", 0.1}, {"large", 10, 20.0}, {"same", 50}, {"gone", 1}}};
  const Profile after{.layers = {{"tiny", 1}, {"large", 10, 25.0}, {"same", 52}, {"new", 99}}};
  const auto slower = slower_layers(before, after);
  ASSERT_EQ(slower.size(), 2);
  EXPECT_EQ(slower[0].other->name, "large");
  EXPECT_EQ(slower[1].other->name, "tiny");
}

TEST(Profiles, KernelKinds) {
  for (const char* own : {"fused_convolution", "stem_convolution_gradient", "centre_with_gram"}) {
    EXPECT_EQ(kernel_kind(std::string("void ddpbench::") + own), "tensor_core") << own;
  }
  EXPECT_EQ(kernel_kind("void ddpbench::(anonymous namespace)::fused_product<(ddpbench::HalfType)0>"
                        "(ddpbench::ProductArguments)"),
            "tensor_core");
  EXPECT_EQ(kernel_kind("void ddpbench::(anonymous namespace)::norm_add_relu<0>"), "other");
  EXPECT_EQ(kernel_kind("volta_fp16_s884cudnn_fp16_128x128_ldg8_relu_f2f_exp_small_nhwc_tn_v1"),
            "tensor_core");
  EXPECT_EQ(kernel_kind("volta_scudnn_128x64_relu_interior_nn_v1"), "other");
  EXPECT_EQ(kernel_kind("sm80_xmma_fprop_implicit_gemm_f32f32_f32f32_f32_nchwkcrs_ffma"), "other");
}

TEST(JobPhases, SetUpAndValidationComeOffTheTimeToAccuracy) {
  EpochReport report{.steps_per_epoch = 2,
                     .rows = {{.epoch = 1, .train_s = 9, .top1_percent = 50, .elapsed_s = 15},
                              {.epoch = 2, .train_s = 4, .top1_percent = 94, .elapsed_s = 20}}};
  const JobTimes times{.initialisation_s = 5,
                       .set_up_steps = 1,
                       .set_up_s = 8,
                       .steps = {{1, 0}, {3, 2}, {1, 0}},
                       .evaluation_s = {1, 1}};
  complete_epochs(report, times);
  const TimeToAccuracy target = time_to(94, report, times).value();
  EXPECT_EQ(target.epoch, 2);
  EXPECT_EQ(target.with_startup_s, 20);
  // Four updates, at the pace of the last three.
  EXPECT_DOUBLE_EQ(target.training_s.value(), 4 * 5.0 / 3);
  EXPECT_DOUBLE_EQ(target.without_startup_s.value(), 4 * 5.0 / 3 + 2);
  EXPECT_EQ(report.phases.at(2).name, "data_at_epoch_start");
  EXPECT_EQ(report.phases[2].share, 0.1);
  EXPECT_EQ(report.rows[1].data_wait_s, 2);
  EXPECT_EQ(report.phases.back().total_s, 0);
}

}  // namespace
}  // namespace ddpbench
