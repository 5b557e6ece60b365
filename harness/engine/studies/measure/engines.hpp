#pragma once

#include "engine/stock/engine.hpp"

// Chooses between the stock and the tuned engine.
namespace ddpbench {

/// The clock on which this engine's steps can be timed.
std::unique_ptr<Clock> make_engine_clock(const Config& config, const Device& device);

/// Without a group the model trains alone, whatever the config's world size.
std::unique_ptr<Engine> make_engine(const Config& config, std::int64_t classes,
                                    const Device& device, Group* group, Timeline& timeline);

}  // namespace ddpbench
