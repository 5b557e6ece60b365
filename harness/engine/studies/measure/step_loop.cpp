#include "engine/studies/measure/step_loop.hpp"

#include <string>

namespace ddpbench {

std::int64_t take_steps(Rendezvous& rendezvous, std::optional<int> fixed,
                        const std::function<void(std::int64_t)>& one_step,
                        const std::function<std::int64_t(std::int64_t)>& more) {
  std::int64_t planned = fixed.value_or(1);
  for (std::int64_t done = 0; done < planned;) {
    // Rank 0 sends its answer a step before the others read it, so no device waits for it.
    const bool last_planned = !fixed && done + 1 == planned;
    if (last_planned && rendezvous.rank() == 0) {
      rendezvous.send_from_rank_0(std::to_string(more(planned)));
    }
    one_step(done++);
    if (last_planned) planned += std::stoll(rendezvous.receive_from_rank_0());
  }
  return planned;
}

}  // namespace ddpbench
