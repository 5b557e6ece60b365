#include "engine/studies/measure/launch_case.hpp"

#include <thread>

namespace ddpbench {

void launch_case(Session& session, const CaseRequest& request) {
  Job& job = session.job();
  if (session.rank() < request.config.world_size) {
    measure_case(session, request);
    job.progress("waiting for the other ranks to finish a case");
  } else {
    job.idle();
  }
  job.everyone().barrier();
}

void with_fresh_autotuning(Session& session, const std::function<void()>& work) {
  // A new thread starts with an empty cache of cuDNN's autotuning results.
  std::thread([&] {
    session.job().guarded([&] {
      session.device().make_current();
      work();
    });
  }).join();
}

}  // namespace ddpbench
