#pragma once

#include <memory>

#include "engine/layers/model.hpp"

namespace ddpbench {

/// The ResNet-9 of the fast CIFAR-10 recipe.
std::shared_ptr<Model> make_cifar_net();

}  // namespace ddpbench
