#pragma once

#include <string>
#include <vector>

#include "engine/dist/job/rendezvous.hpp"
#include "engine/studies/session/placement.hpp"
#include "engine/studies/studies.hpp"
#include "results/schema/machine.hpp"

namespace ddpbench {

struct Survey {
  Machine machine;
  std::vector<std::string> warnings;
  bool starved_by_binding = false;

  const RankCpus& cpus_of(int rank) const;
};

/// The hosts of a rendezvous's ranks. All of them call this, and all get the answer. With
/// `placements`, the warnings judge only the GPUs of these ranks; without, every GPU.
Survey survey_machine(Rendezvous& rendezvous, const std::string& launcher, const OptionalPath& data,
                      const std::vector<Placement>& placements = {});

}  // namespace ddpbench
