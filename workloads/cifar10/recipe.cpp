#include "workloads/cifar10/recipe.hpp"

#include <ATen/ATen.h>

#include <cmath>

#include "engine/dist/collectives/group.hpp"
#include "engine/runtime/precision.hpp"
#include "workloads/cifar10/constants.hpp"
#include "workloads/cifar10/net.hpp"

namespace ddpbench {
namespace {

constexpr double kPeakRate = 2e-3;
constexpr double kFinalRate = 2e-4;
constexpr double kMomentum = 0.9;
constexpr double kDecayPerImage = 5e-4;
/// Biases learn this much faster, and decay as fast as the weights.
constexpr double kBiasFactor = 64;
constexpr int kAverageEvery = 5;
constexpr double kKeptPerStep = 0.99;
constexpr double kWhiteningEpsilon = 0.01;

/// The eigenvectors of the 3x3 patches' second moments, scaled to give unit variance.
at::Tensor whitening_filters(const at::Tensor& images) {
  constexpr std::int64_t kImagesAtOnce = 500;
  at::Tensor moments;
  std::int64_t count = 0;
  for (const at::Tensor& some : images.split(kImagesAtOnce)) {
    const at::Tensor patches =
        some.unfold(2, 3, 1).unfold(3, 3, 1).permute({0, 1, 4, 5, 2, 3}).flatten(1, 3).flatten(2);
    const at::Tensor sum = at::bmm(patches, patches.mT()).sum(0, false, at::kDouble);
    moments = moments.defined() ? moments + sum : sum;
    count += patches.size(0) * patches.size(2);
  }
  const auto [values, vectors] = at::linalg_eigh(moments.cpu() / (count - 1));
  return (vectors / (values + kWhiteningEpsilon).sqrt()).t().flip(0).reshape({-1, 3, 3, 3});
}

std::vector<at::Tensor> state_of(const Model& model) {
  std::vector<at::Tensor> state = model.parameters();
  for (const at::Tensor& buffer : model.buffers()) state.push_back(buffer);
  return state;
}

}  // namespace

CifarRecipe::CifarRecipe(std::shared_ptr<Model> model, const Config& config)
    : Optimizer(model->parameters(), /*lr=*/0, /*scale_loss=*/false),
      model_(std::move(model)),
      average_(make_cifar_net()),
      global_batch_(1.0 * config.batch_size.value() * config.accumulate * config.world_size) {
  for (const at::Tensor& parameter : trained(model_->parameters())) {
    TensorGroup& part = parameter.dim() == 1 ? biases_ : weights_;
    part.values.push_back(parameter);
    part.velocities.push_back(at::zeros_like(parameter));
  }
  plan({.count = kCifarEpochs}, kCifarTrainingImages / kCifarBatch);
  place_model(*average_, config, parameters().at(0).device());
  const at::NoGradGuard no_grad;
  at::_foreach_copy_(state_of(*average_), state_of(*model_));
}

void CifarRecipe::calibrate(const at::Tensor& images, const Group* group) {
  const at::NoGradGuard no_grad;
  const at::Tensor filters = whitening_filters(images).to(images.device()).contiguous();
  if (group != nullptr) {
    if (group->rank() != 0) filters.zero_();
    group->all_reduce(filters);
  }
  for (const auto& model : {model_, average_}) {
    model->named_parameters()["whiten.weight"].copy_(filters);
  }
}

/// Up from 0 over a fifth of the updates, down over three fifths, and then level.
double CifarRecipe::rate_of(std::int64_t number) const {
  const std::int64_t rise = planned_updates() / 5;
  const std::int64_t place = number + 1;
  const auto share = [](std::int64_t done, std::int64_t length) {
    return done + 1 >= length ? 1 : static_cast<double>(done) / static_cast<double>(length - 1);
  };
  return place < rise ? kPeakRate * share(place, rise)
                      : std::lerp(kPeakRate, kFinalRate, share(place - rise, 3 * rise));
}

void CifarRecipe::update_part(const TensorGroup& part, double lr, double decay) {
  std::vector<at::Tensor> gradients;
  gradients.reserve(part.values.size());
  for (const at::Tensor& value : part.values) gradients.push_back(value.grad());
  const std::vector<at::Tensor> change = at::_foreach_add(gradients, part.values, decay);
  at::_foreach_mul_(change, -lr);
  at::_foreach_mul_(part.velocities, kMomentum);
  at::_foreach_add_(part.velocities, change, 1);
  at::_foreach_add_(change, part.velocities, kMomentum);
  at::_foreach_add_(part.values, change, 1);
}

void CifarRecipe::update_average(double share) {
  at::_foreach_lerp_(state_of(*average_), state_of(*model_), share);
}

void CifarRecipe::update(at::TensorList /*gradients*/) {
  const bool averages = place_in_epoch() % kAverageEvery == 0;
  const double decay = kDecayPerImage * global_batch_;
  update_part(weights_, rate(), decay);
  update_part(biases_, rate() * kBiasFactor, decay / kBiasFactor);
  if (averages) update_average(1 - std::pow(kKeptPerStep, kAverageEvery));
}

}  // namespace ddpbench
