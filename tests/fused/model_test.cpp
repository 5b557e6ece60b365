// Blocks and whole ResNets in the fused layers. They must be as close to float64 as the stock
// engine's layers are in the same precision.

#include <gmock/gmock.h>

#include <condition_variable>
#include <future>

#include "bench.hpp"
#include "engine/runtime/precision.hpp"
#include "engine/stock/engine.hpp"
#include "engine/tuned/layers/block.hpp"
#include "engine/tuned/layers/flat.hpp"
#include "engine/tuned/layers/passes.hpp"

namespace ddpbench {
namespace {

using at::Tensor;
using Tensors = std::map<std::string, Tensor>;

constexpr std::int64_t kClasses = 10;

struct Variant {
  const char* name;
  const char* workload;
  Precision precision;
  bool folded;
  bool whole_on_cpu = false;
  std::optional<GpuKind> act_as;

  at::ScalarType type() const { return precision == Precision::fp16 ? at::kHalf : at::kBFloat16; }
  FusedOptions options() const {
    return {.fold_from_pixels = folded ? 0 : INT64_MAX, .convolve_from_side = 0, .act_as = act_as};
  }
};

/// A fresh ResNet is chaotic. With small weights on each block's last BatchNorm it is not.
std::shared_ptr<Model> steady_model(const Variant& variant, Precision precision) {
  const Config config = {.workload = variant.workload,
                         .image_size = 64,
                         .precision = precision,
                         .channels_last = true,
                         .cudnn_benchmark = false};
  auto model = make_model(config, kClasses, test_device());
  const std::string last = model->named_parameters().contains("layer1.0.bn3.bias") ? "bn3" : "bn2";
  const at::NoGradGuard no_grad;
  at::manual_seed(2);
  for (const auto& item : model->named_parameters()) {
    const Tensor& values = item.value();
    if (item.key().ends_with("weight") && values.dim() == 1) {
      values.copy_((at::rand(values.sizes()) / 5 + 0.9) *
                   (item.key().ends_with(last + ".weight") ? 0.1 : 1));
    } else if (values.dim() == 1) {
      values.copy_(at::randn(values.sizes()) / 20);
    } else {
      values.copy_(values.to(at::kFloat));
    }
  }
  return model;
}

void add_state(Tensors& out, const torch::nn::Module& model) {
  for (const auto& item : model.named_parameters()) {
    if (item.value().grad().defined()) out["gradient." + item.key()] = item.value().grad();
  }
  for (const auto& item : model.named_buffers()) out["buffer." + item.key()] = item.value();
}

/// The error of all tensors with that prefix, taken as one vector.
double distance(const Tensors& ours, const Tensors& right, const std::string& prefix) {
  std::vector<Tensor> own;
  std::vector<Tensor> wanted;
  for (const auto& [name, tensor] : right) {
    if (!name.starts_with(prefix)) continue;
    own.push_back(exact(ours.at(name)).flatten());
    wanted.push_back(exact(tensor).flatten());
  }
  return error_of(at::cat(own), at::cat(wanted));
}

/// A gradient's error comes from the ReLUs that flip. At the emulator's sizes about ten do, which
/// makes an error near 0.013 that is a third or three times that by luck.
std::vector<std::string> misfits(const Tensors& ours, const Tensors& stock, const Tensors& right,
                                 const std::vector<std::string>& prefixes) {
  std::vector<std::string> wrong;
  double worst = 0;
  for (const std::string& prefix : prefixes) {
    const double own = distance(ours, right, prefix);
    const double peer = distance(stock, right, prefix);
    const bool by_luck = test_device().is_cpu() && prefix.find("gradient") != std::string::npos;
    if (!(own <= 1.25 * peer + (by_luck ? 0.04 : 1e-6))) {
      wrong.push_back(c10::str(prefix, ": ", own, ", stock ", peer));
    }
    if (peer > 0) worst = std::max(worst, own / peer);
  }
  // A fault in one small tensor would vanish in its group.
  for (const auto& [name, tensor] : right) {
    const double own = error_of(ours.at(name), tensor);
    if (tensor.any().item<bool>() && tensor.is_floating_point() &&
        !(own < 3 * error_of(stock.at(name), tensor) + 0.05)) {
      wrong.push_back(c10::str(name, ": ", own));
    }
  }
  std::cout << "worst error over stock's: " << worst << '\n';
  return wrong;
}

struct BlockCase {
  std::string name;
  int stride;
  Tensor input;  ///< NHWC, as is the gradient.
  Tensor gradient;
};

std::vector<BlockCase> block_cases(const Variant& variant, const Model& model) {
  at::manual_seed(3);
  std::vector<BlockCase> cases;
  const auto parameters = model.named_parameters();
  const bool emulated = test_device().is_cpu();
  const std::int64_t images = emulated ? 6 : 32;
  std::int64_t side = emulated ? 13 : 55;
  for (const auto& item : parameters) {
    if (!item.key().ends_with(".conv1.weight")) continue;
    const std::string name = item.key().substr(0, item.key().find(".conv1"));
    // The emulator is slow, and these two blocks have every kind of layer.
    if (emulated && name != "layer1.1" && name != "layer2.0") continue;
    const int stride = name.ends_with(".0") && name != "layer1.0" ? 2 : 1;
    const Tensor* last = parameters.find(name + ".bn3.bias");
    const std::int64_t channels =
        (last != nullptr ? *last : parameters[name + ".bn2.bias"]).numel();
    const Tensor input = random_values({images, side, side, item.value().size(1)}, variant.type());
    side = (side + stride - 1) / stride;
    cases.push_back({name, stride, input.relu(),
                     random_values({images, side, side, channels}, variant.type())});
  }
  return cases;
}

Tensors blocks_by_autograd(const Variant& variant, Precision precision) {
  const auto model = steady_model(variant, precision);
  const auto modules = model->named_modules("", /*include_self=*/false);
  Tensors out;
  for (const BlockCase& given : block_cases(variant, *model)) {
    const auto type = precision == Precision::fp64 ? at::kDouble : variant.type();
    const Tensor input = given.input.to(type).permute({0, 3, 1, 2}).requires_grad_();
    Tensor output;
    {
      const Autocast autocast(precision, test_device().type());
      output = modules[given.name]->as<Layer>()->forward(input).permute({0, 2, 3, 1});
    }
    output.backward(given.gradient.to(type));
    out["output." + given.name] = output;
    out["input_gradient." + given.name] = input.grad().permute({0, 2, 3, 1});
  }
  add_state(out, *model);
  return out;
}

Tensors fused_blocks(const Variant& variant, FusedBackend& backend) {
  const auto model = steady_model(variant, variant.precision);
  const at::NoGradGuard no_grad;
  FusedContext context(*model, flatten_parameters(model->parameters()), variant.type(), backend,
                       variant.options());
  Tensors out;
  for (const BlockCase& given : block_cases(variant, *model)) {
    FusedBlock block(context, given.name, given.stride);
    context.begin_pass();
    out["output." + given.name] = block.forward(given.input);
    const Tensor open = empty_mask(given.input).fill_(0xff);
    const BlockGradient dx = block.backward({given.gradient}, {address_of<std::uint8_t>(open)});
    const Tensor sum = exact(dx.main);
    if (!dx.merged) sum.slice(1, 0, {}, given.stride).slice(2, 0, {}, given.stride).add_(dx.addend);
    out["input_gradient." + given.name] = sum;
  }
  add_state(out, *model);
  return out;
}

std::vector<std::string> block_prefixes(const Tensors& tensors) {
  std::vector<std::string> prefixes;
  for (const auto& [name, tensor] : tensors) {
    if (!name.starts_with("output.")) continue;
    const std::string block = name.substr(name.find('.') + 1);
    prefixes.insert(prefixes.end(),
                    {name, "input_gradient." + block, "gradient." + block + ".conv",
                     "gradient." + block + ".bn", "buffer." + block + ".bn2.running"});
    if (tensors.contains("gradient." + block + ".downsample.0.weight")) {
      prefixes.insert(prefixes.end(), {"gradient." + block + ".downsample",
                                       "buffer." + block + ".downsample.1.running"});
    }
  }
  return prefixes;
}

/// Two ranks' halves differ in mean and spread, as SyncBatchNorm must notice.
struct WholeBatch {
  WholeBatch() {
    at::manual_seed(4);
    const std::int64_t side = test_device().is_cpu() ? 61 : 157;
    images = random_values({2 * half, 3, side, side}, at::kFloat);
    images.narrow(0, half, half).mul_(1.5).add_(0.25);
    gradient = random_values({2 * half, kClasses}, at::kBFloat16);
  }
  std::int64_t half = test_device().is_cpu() ? 2 : 16;
  Tensor images;
  Tensor gradient;  ///< Of the logits.
};

Tensors model_by_autograd(const Variant& variant, Precision precision) {
  const auto model = steady_model(variant, precision);
  const WholeBatch batch;
  Tensors out;
  {
    const Autocast autocast(precision, test_device().type());
    out["logits"] =
        model->forward(as_input(batch.images, {.precision = precision, .channels_last = true}));
  }
  out["logits"].backward(batch.gradient.to(out["logits"].scalar_type()));
  add_state(out, *model);
  return out;
}

Tensors fused_model(const Variant& variant, const Model& model, const FusedOptions& options,
                    const Tensor& images, const Tensor& gradient) {
  const auto backend = make_test_backend();
  const auto passes = make_fused_resnet(model, flatten_parameters(model.parameters()),
                                        variant.type(), *backend, options);
  passes->take(images);
  Tensors out = {{"logits", passes->forward()}};
  std::size_t ready = 0;
  passes->backward(gradient.to(variant.type()), [&](const Tensor& /*parameter*/) { ++ready; });
  EXPECT_EQ(ready, model.parameters().size());
  add_state(out, model);
  return out;
}

/// Two threads as two ranks with SyncBatchNorm. They skip the collective with that number.
Tensors fused_on_two_ranks(const Variant& variant, int& collectives, int skipped = -1) {
  const WholeBatch batch;
  Tensor waiting;
  std::mutex turn;  // The ranks share the backend's second stream.
  std::condition_variable met;
  const auto run_rank = [&](std::int64_t rank, const std::shared_ptr<Model>& model) {
    std::unique_lock lock(turn);
    FusedOptions options = variant.options();
    options.ranks = 2;
    options.sum_over_ranks = [&](const Tensor& sums) {
      if (!waiting.defined()) {
        waiting = sums;
        const int number = collectives;
        TORCH_CHECK(
            met.wait_for(lock, std::chrono::minutes(5), [&] { return collectives > number; }),
            "the other rank never came");
        return;
      }
      if (collectives++ != skipped) sums.copy_(waiting.add_(sums));
      waiting.reset();
      met.notify_all();
    };
    return fused_model(variant, *model, options, batch.images.chunk(2).at(rank),
                       batch.gradient.chunk(2).at(rank));
  };
  auto second =
      std::async(std::launch::async, run_rank, 1, steady_model(variant, variant.precision));
  Tensors out = run_rank(0, steady_model(variant, variant.precision));
  for (const auto& [name, tensor] : second.get()) {
    if (name.starts_with("gradient.")) out[name] = out[name] + tensor;
    if (name == "logits") out[name] = at::cat({out[name], tensor});
  }
  return out;
}

const std::vector<std::string> kModelPrefixes = {
    "logits",          "gradient.",    "gradient.conv1", "gradient.layer1",
    "gradient.layer3", "gradient.fc.", "buffer.bn1.",    "buffer.layer4"};

struct FusedLayers : testing::TestWithParam<Variant> {
  void SetUp() override {
    if (gpu_lacks(variant.type())) GTEST_SKIP() << "this GPU has no bf16";
    if (variant.act_as && !this_gpu().can_act_as(*variant.act_as))
      GTEST_SKIP() << "needs a larger GPU";
  }

  const Variant variant = GetParam();
};

TEST_P(FusedLayers, EachBlock) {
  const Tensors right = blocks_by_autograd(variant, Precision::fp64);
  EXPECT_THAT(misfits(fused_blocks(variant, *make_test_backend()),
                      blocks_by_autograd(variant, variant.precision), right, block_prefixes(right)),
              testing::IsEmpty());
}

TEST_P(FusedLayers, WholeModelAloneAndOnTwoRanks) {
  if (test_device().is_cpu() && !variant.whole_on_cpu) GTEST_SKIP() << "slow in the emulator";
  const Tensors right = model_by_autograd(variant, Precision::fp64);
  const Tensors stock = model_by_autograd(variant, variant.precision);
  const WholeBatch batch;
  const Tensors alone = fused_model(variant, *steady_model(variant, variant.precision),
                                    variant.options(), batch.images, batch.gradient);
  EXPECT_THAT(misfits(alone, stock, right, kModelPrefixes), testing::IsEmpty());
  int collectives = 0;
  EXPECT_THAT(misfits(fused_on_two_ranks(variant, collectives), stock, right, kModelPrefixes),
              testing::IsEmpty());
  // One each way for every BatchNorm, except those on a shortcut.
  EXPECT_EQ(collectives, variant.workload == std::string("resnet50") ? 2 * 49 : 2 * 17);
}

constexpr Variant kFolded = {"folded", "resnet50", Precision::fp16, true, true};
constexpr Variant kBasic = {"basic", "resnet18", Precision::fp16, false, true};
INSTANTIATE_TEST_SUITE_P(
    Variants, FusedLayers,
    testing::Values(kFolded, Variant{"folded_bf16", "resnet50", Precision::bf16, true},
                    Variant{"unfolded", "resnet50", Precision::bf16, false},
                    Variant{"as_on_a_v100", "resnet50", Precision::fp16, true, false, kV100},
                    Variant{"as_on_an_a40", "resnet50", Precision::fp16, true, false, kA40},
                    Variant{"as_on_an_a100", "resnet50", Precision::fp16, true, false, kA100},
                    kBasic),
    [](const auto& test) { return test.param.name; });

TEST(FusedBlocks, AForwardPassNeedsNoBackwardPassBeforeIt) {
  const auto model = steady_model(kBasic, kBasic.precision);
  const auto backend = make_test_backend();
  const at::NoGradGuard no_grad;
  FusedContext context(*model, flatten_parameters(model->parameters()), kBasic.type(), *backend,
                       {});
  FusedBlock block(context, "layer1.0", 1);
  const Tensor input = random_values({2, 5, 5, 64}, kBasic.type());
  const auto forward = [&] {
    context.begin_pass();
    return block.forward(input);
  };
  const Tensor first = forward();
  EXPECT_LT(error_of(forward(), first), 1e-3);
}

TEST(PlantedBug, ALostRowOfAProductFails) {
  struct Forgetful final : FusedBackend {
    void aside(Work work) override { real->aside(std::move(work)); }
    void join() override { real->join(); }
    void run_fastest(const std::string& task, const std::vector<Work>& ways,
                     const Work& undo) override {
      real->run_fastest(task, ways, undo);
    }
    void sum_outer_products(const Tensor& left, const Tensor& right, Tensor out) override {
      real->sum_outer_products(left.slice(0, 1), right.slice(0, 1), out);
    }
    std::unique_ptr<FusedBackend> real = make_test_backend();
  } forgetful;
  const Tensors right = blocks_by_autograd(kFolded, Precision::fp64);
  EXPECT_THAT(misfits(fused_blocks(kFolded, forgetful),
                      blocks_by_autograd(kFolded, kFolded.precision), right, block_prefixes(right)),
              testing::Not(testing::IsEmpty()));
}

TEST(PlantedBug, OneSkippedCollectiveFails) {
  const Tensors right = model_by_autograd(kBasic, Precision::fp64);
  const Tensors stock = model_by_autograd(kBasic, kBasic.precision);
  for (const int skipped : {5, 17}) {  // In forward, and in backward.
    int collectives = 0;
    EXPECT_THAT(
        misfits(fused_on_two_ranks(kBasic, collectives, skipped), stock, right, kModelPrefixes),
        testing::Not(testing::IsEmpty()));
  }
}

}  // namespace
}  // namespace ddpbench
