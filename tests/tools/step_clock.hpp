#pragma once

#include "engine/stock/engine.hpp"

namespace ddpbench {

/// The mean of the config's steps after its warm-up, by a synchronised host clock.
inline double step_ms(Engine& engine, Feed& feed, const Config& config, const Device& device) {
  for (int step = 0; step < config.warmup.value(); ++step) engine.step(feed);
  device.synchronize();
  const double began = host_ms();
  for (int step = 0; step < config.steps.value(); ++step) engine.step(feed);
  device.synchronize();
  return (host_ms() - began) / config.steps.value();
}

}  // namespace ddpbench
