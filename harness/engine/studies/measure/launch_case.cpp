#include "engine/studies/measure/launch_case.hpp"

#include <thread>

namespace ddpbench {

void launch_case(Session& session, const CaseRequest& request, Autotuning autotuning) {
  Job& job = session.job();
  if (session.rank() < request.config.world_size) {
    if (autotuning == Autotuning::shared) {
      measure_case(session, request);
    } else {
      // A new thread starts with an empty cache of cuDNN's autotuning results.
      std::thread([&] {
        job.guarded([&] { session.device().make_current(); });
        measure_case(session, request);
      }).join();
    }
    job.progress("waiting for the other ranks to finish a case");
  } else {
    job.idle();
  }
  job.everyone().barrier();
}

}  // namespace ddpbench
