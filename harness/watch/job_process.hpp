#pragma once

#include <sys/types.h>

#include <csignal>
#include <filesystem>
#include <optional>

#include "watch/job_command.hpp"

namespace ddpbench {

struct JobExit {
  int code = 0;    ///< As a shell gives it: 128 plus the signal, if one ended the job.
  int signal = 0;  ///< The signal that ended it.
};

/// The user's job as a child process, in this process's group and on its terminal. A signal that
/// is sent to this process alone is passed on; one that the job has got as well is not.
///
/// Make it before any thread starts, because it blocks those signals.
class JobProcess {
 public:
  /// With `output`, the job gets no input and writes to that file. Throws InputError if the program
  /// cannot be started.
  JobProcess(const JobCommand& command, const std::optional<std::filesystem::path>& output);
  ~JobProcess();
  JobProcess(const JobProcess&) = delete;
  JobProcess& operator=(const JobProcess&) = delete;

  /// Nothing if the job still runs after this long.
  std::optional<JobExit> wait_ms(double ms);
  /// The last SIGINT, SIGTERM or SIGHUP that this process got, or 0.
  int interrupted_by() const { return interrupted_by_; }
  /// Kills the job with all that it has started on this host. No handler of theirs gets to run.
  void kill_all();

 private:
  void start_witness();
  void pass_on(int signal);

  sigset_t handled_{};
  sigset_t mask_before_{};
  pid_t job_ = 0;
  std::optional<JobExit> exit_;
  int interrupted_by_ = 0;
  /// An idle process in our group. It gets a signal only when the whole group does.
  pid_t witness_ = 0;
  int witness_socket_ = -1;
};

/// Ends this process by the signal that ended the job, so that its caller sees the same.
[[noreturn]] void die_by(int signal);

}  // namespace ddpbench
