// Every way to compute a product, against ATen in float64 on the same 16-bit inputs.

#include "engine/tuned/layers/flat.hpp"
#include "engine/tuned/layers/products.hpp"
#include "kernel_fixture.hpp"

namespace ddpbench {
namespace {

using at::Tensor;

/// Runs all ways in place of the fastest, and checks after each.
struct EveryWay final : FusedBackend {
  void aside(Work work) override { work(); }
  void join() override {}
  void run_fastest(const std::string& task, const std::vector<Work>& ways,
                   const Work& undo) override {
    // A way may have a task within it.
    if (std::exchange(busy, true)) return ways.front()();
    for (std::size_t i = 0; i < ways.size(); ++i) {
      SCOPED_TRACE(c10::str(task, ", way ", i));
      out.fill_(NAN);
      ways[i]();
      check();
      undo();
    }
    busy = false;
  }
  void sum_outer_products(const Tensor& left, const Tensor& right, Tensor result) override {
    real->sum_outer_products(left, right, result);
  }

  Tensor out;
  Work check;
  bool busy = false;
  std::unique_ptr<FusedBackend> real = make_test_backend();
};

struct ProductKernels : KernelTest {
  /// The A100's and the A40's plans are among those of any larger GPU.
  void in_every_way(ProductArguments arguments, const Work& check) const {
    arguments.shape = pixels_of(out);
    arguments.out = out.data_ptr();
    EveryWay backend;
    backend.out = out;
    backend.check = check;
    for (const GpuKind gpu : {this_gpu(), GpuKind{MatrixUnit::volta, this_gpu().shared_kib}}) {
      multiply(FusedContext({}, at::empty({0}, out.options().dtype(at::kFloat)), type, backend,
                            {.act_as = gpu}),
               arguments);
    }
  }

  Tensor weights(std::int64_t depth) const {
    return random_values({size.channels, depth}, type).div_(8);
  }
  static ProductTerm term(const Tensor& left, const Tensor& right, const Tensor& bias = {}) {
    return {left.data_ptr(), right.data_ptr(), static_cast<int>(right.size(1)),
            address_of<float>(bias)};
  }

  Tensor out = values();
};

TEST_P(ProductKernels, WithBiasAddendAndRelu) {
  for (const int depth : {64, 128, 320}) {
    const Tensor left = values(mean, 1, depth);
    const Tensor right = weights(depth);
    const Tensor bias =
        (random_values({size.channels}, at::kDouble) - mean * exact(right).sum(1)).to(at::kFloat);
    const Tensor addend = values();
    const Tensor mask = random_mask(out);
    const Tensor sum = at::linear(exact(left), exact(right), exact(bias)) + exact(addend);
    in_every_way({.first = term(left, right, bias),
                  .addend = {addend.data_ptr()},
                  .relu_mask = address_of<std::uint8_t>(mask)},
                 [&] {
                   EXPECT_LT(error_of(out, sum.relu()), rounding);
                   EXPECT_TRUE(bits_of(mask, out).equal((out > 0).to(at::kByte)));
                   mask.random_(256);
                 });
  }
}

TEST_P(ProductKernels, WithGateSumsAndPartners) {
  for (const int stride : {0, 1, 2}) {
    const Tensor left = values(mean, 1, 128);
    const Tensor right = weights(128);
    const Tensor addend = stride > 0 ? values(0, stride) : Tensor();
    // Hopper's kernel takes two narrow partners or a wide one.
    const int count = stride == 1 ? 2 : 1;
    const Tensor partners =
        random_values({count, pixels_of(out).rows, stride == 2 && mean > 0 ? 128 : 64}, type);
    const Tensor outer = poisoned({count, size.channels, partners.size(2)}, at::kFloat);
    const auto partner = [&](int i) {
      return i < count ? Partner{partners[i].data_ptr(), static_cast<int>(partners.size(2)),
                                 address_of<float>(outer[i])}
                       : Partner{};
    };
    const Tensor gate = random_mask(out);
    const Tensor sums = zero_sums(size.channels);
    Tensor sum = at::linear(exact(left), exact(right));
    if (stride > 0) sum += spread_out(addend, sum, stride);
    in_every_way({.first = term(left, right),
                  .addend = {address_of(addend), std::max(stride, 1)},
                  .gate = address_of<std::uint8_t>(gate),
                  .out_sums = address_of<double>(sums),
                  .extras = {.partners = {partner(0), partner(1)}}},
                 [&] {
                   EXPECT_LT(error_of(out, sum * bits_of(gate, out)), rounding);
                   EXPECT_LT(error_of(sums, channel_sums(out)), kFloatError);
                   EXPECT_LT(error_of(outer, exact(as_matrix(out)).t().matmul(exact(partners))),
                             kFloatError);
                   outer.fill_(NAN);
                 });
  }
}

TEST_P(ProductKernels, OfTwoTermsWithGateAndSums) {
  for (const int stride : {0, 1, 2}) {
    const std::array<Tensor, 2> left = {values(mean, 1, 64), values(0, 1, 192)};
    const std::array<Tensor, 2> right = {weights(64) * 8, weights(192)};
    const Tensor bias = random_values({size.channels}, at::kFloat);
    const Tensor addend = stride > 0 ? values(0, stride) : Tensor();
    const Tensor gate = random_mask(out);
    const Tensor sums = zero_sums(size.channels);
    Tensor sum = at::linear(exact(left[0]), exact(right[0])) / 8 +
                 at::linear(exact(left[1]), exact(right[1]), exact(bias));
    if (stride > 0) sum += spread_out(addend, sum, stride);
    in_every_way({.first = term(left[0], right[0]),
                  .first_scale = 0.125,
                  .second = term(left[1], right[1], bias),
                  .addend = {address_of(addend), std::max(stride, 1)},
                  .gate = address_of<std::uint8_t>(gate),
                  .out_sums = address_of<double>(sums)},
                 [&] {
                   EXPECT_LT(error_of(out, sum * bits_of(gate, out)), rounding);
                   EXPECT_LT(error_of(sums, channel_sums(out)), kFloatError);
                 });
  }
}

TEST_P(ProductKernels, OfTwoTermsWithANormsSums) {
  const std::array<Tensor, 2> left = {values(0, 1, 64), values(0, 1, 192)};
  const std::array<Tensor, 2> right = {weights(64) * 8, weights(192)};
  const Tensor bias = random_values({size.channels}, at::kFloat);
  const Tensor sum = at::linear(exact(left[0]), exact(right[0])) / 8 +
                     at::linear(exact(left[1]), exact(right[1]), exact(bias));
  const Tensor x = values(mean);
  const TwinNorm norm(x);
  norm.measure(x);
  in_every_way({.first = term(left[0], right[0]),
                .first_scale = 0.125,
                .second = term(left[1], right[1], bias),
                .extras = {.x = x.data_ptr(), .norm = norm.view}},
               [&] {
                 EXPECT_LT(error_of(out, sum), rounding);
                 expect_gradient_sums(norm, x, out);
               });
}

TEST_P(ProductKernels, WithMoments) {
  const Tensor left = values(mean, 1, 256);
  const Tensor right = weights(256);
  const Tensor moments = zero_sums(2 * size.channels);
  in_every_way({.first = term(left, right), .extras = {.moments = address_of<double>(moments)}},
               [&] {
                 EXPECT_LT(error_of(out, at::linear(exact(left), exact(right))), rounding);
                 expect_moments(moments, out);
               });
}

/// With 256 channels, Hopper makes both in one kernel.
TEST_P(ProductKernels, WithTheNextProduct) {
  for (const int channels : {64, 128}) {
    const std::array<Tensor, 2> left = {values(0, 1, 64),
                                        values(0, 1, channels == 64 ? 64 : size.channels)};
    const std::array<Tensor, 2> right = {weights(64), weights(64)};
    const Tensor bias = random_values({size.channels}, at::kFloat, mean);
    const Tensor mask = random_mask(out);
    const Tensor next_right = random_values({channels, size.channels}, type).div_(8);
    const Tensor next = values(0, 1, channels);
    const Tensor moments = zero_sums(2 * channels);
    ProductArguments arguments = {
        .first = term(left[0], right[0], bias),
        .relu_mask = address_of<std::uint8_t>(mask),
        .extras = {.next = {next_right.data_ptr(), channels, next.data_ptr(),
                            address_of<double>(moments)}}};
    if (channels == 64) arguments.second = term(left[1], right[1]);
    if (channels == 128) arguments.addend = {left[1].data_ptr()};
    const Tensor sum =
        at::linear(exact(left[0]), exact(right[0]), exact(bias)) +
        (channels == 64 ? at::linear(exact(left[1]), exact(right[1])) : exact(left[1]));
    in_every_way(arguments, [&] {
      EXPECT_LT(error_of(out, sum.relu()), rounding);
      EXPECT_TRUE(bits_of(mask, out).equal((out > 0).to(at::kByte)));
      EXPECT_LT(error_of(next, at::linear(exact(out), exact(next_right))), rounding);
      expect_moments(moments, next);
      next.fill_(NAN);
      mask.random_(256);
    });
  }
}

TEST(ProductPlans, PutTwoBlocksOnAMultiprocessorOfEachGpu) {
  const auto shapes = [](GpuKind gpu) {
    std::vector<std::pair<int, int>> found;
    const ProductArguments arguments = {.shape = {HalfType::fp16, 1000, 256},
                                        .first = {.depth = 64}};
    for (const ProductPlan& plan : plans_for(arguments, gpu)) {
      EXPECT_EQ(plan.unit, gpu.unit);
      found.emplace_back(plan.width, plan.stages);
    }
    return found;
  };
  // A stage of 128 channels takes 32 KiB and one of 64 takes 24, or an eighth more on a V100.
  EXPECT_EQ(shapes(kA100), (std::vector<std::pair<int, int>>{{128, 2}, {64, 3}, {64, 2}}));
  EXPECT_EQ(shapes(kA40), (std::vector<std::pair<int, int>>{{64, 2}}));
  const GpuKind t4 = {MatrixUnit::volta, 64};
  EXPECT_EQ(shapes(t4), (std::vector<std::pair<int, int>>{{64, 1}}));
  EXPECT_EQ(shapes(kV100), (std::vector<std::pair<int, int>>{{128, 1}, {64, 1}}));
}

// In the emulator each way takes its time, so it has fewer cases.
INSTANTIATE_TEST_SUITE_P(Sizes, ProductKernels,
                         testing::Values(std::tuple{at::kHalf, Size{3, 3, 64}, 0.0},
                                         std::tuple{at::kBFloat16, Size{2, 9, 192}, 100.0},
                                         std::tuple{at::kBFloat16, Size{1, 7, 256}, 0.0},
                                         std::tuple{at::kHalf, Size{3, 9, 128}, 100.0}));
/// Enough rows that a block of Hopper's kernel takes several tiles, and its ring goes round.
INSTANTIATE_TEST_SUITE_P(FullSize, ProductKernels,
                         testing::Values(test_device().is_cpu()
                                             ? std::tuple{at::kHalf, Size{2, 13, 256}, 0.0}
                                             : std::tuple{at::kHalf, Size{131, 27, 256}, 100.0}));

}  // namespace
}  // namespace ddpbench
