#pragma once

#include <memory>

#include "engine/studies/session/session.hpp"
#include "engine/studies/session/survey.hpp"
#include "results/schema/rates.hpp"

namespace ddpbench {

/// Times the devices and hosts of a rendezvous's ranks, in a few seconds. All of them call this,
/// and all get the answer. A rate for which a device has no memory left stays null.
MachineRates measure_machine_rates(Session& session, Rendezvous& rendezvous, const Survey& survey);

/// The rates of ranks 0 to `ranks` - 1 and of their hosts.
std::shared_ptr<const MachineRates> rates_of_first_ranks(MachineRates rates, const Session& session,
                                                         int ranks);

}  // namespace ddpbench
