#pragma once

#include <string>
#include <vector>

#include "dist/meeting.hpp"
#include "results/machine.hpp"
#include "studies/studies.hpp"

namespace ddpbench {

struct Survey {
  Machine machine;
  std::vector<std::string> warnings;
  bool starved_by_binding = false;

  const RankCpus& cpus_of(int rank) const;
};

/// The hosts of a meeting's ranks. All of them call this, and all get the answer.
Survey survey_machine(Meeting& meeting, const std::string& launcher, const OptionalPath& data);

}  // namespace ddpbench
