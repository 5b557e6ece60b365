#pragma once

#include "engine/stock/engine.hpp"
#include "engine/tuned/layers/passes.hpp"

namespace ddpbench {

/// The tuned engine, in a build with CUDA. Its first step runs eagerly and captures the graph.
std::unique_ptr<Engine> make_tuned_engine(const Config& config, std::int64_t classes,
                                          const Device& device, Group* group, Timeline& timeline,
                                          FusedOptions options = {});

/// PyTorch's own layers and autograd, for a model that has no fused layers. `flat` is what
/// flatten_parameters made of `parameters`.
std::unique_ptr<Passes> make_autograd_passes(const Config& config, Model& model,
                                             const std::vector<at::Tensor>& parameters,
                                             const at::Tensor& flat);

}  // namespace ddpbench
