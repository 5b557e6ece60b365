#include "watch/job_process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <fstream>
#include <map>
#include <sstream>

#include "support/errors.hpp"
#include "support/system.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

constexpr std::array kPassedOn = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2};
/// Slurm signals a job's processes one after another.
constexpr double kWitnessPatienceMs = 100;

timespec to_timespec(double ms) {
  const auto ns = static_cast<long>(std::max(0.0, ms) * 1e6);
  return {ns / 1'000'000'000, ns % 1'000'000'000};
}

/// Answers, for each signal that it is asked about, whether it has got that signal too.
[[noreturn]] void run_witness(int socket) {
  prctl(PR_SET_NAME, "signal-witness");  // So that `pkill ddpbench` passes it over.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) close(stream);
  for (int signal = 0; read(socket, &signal, sizeof signal) == sizeof signal;) {
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, signal);
    const timespec patience = to_timespec(kWitnessPatienceMs);
    const bool got = sigtimedwait(&one, nullptr, &patience) == signal;
    if (write(socket, &got, sizeof got) < 0) break;
  }
  _exit(0);
}

std::vector<pid_t> descendants_of(pid_t root) {
  std::multimap<pid_t, pid_t> children;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    const auto pid = parse_integer(entry.path().filename().string());
    std::string stat;
    if (!pid || !std::getline(std::ifstream(entry.path() / "stat"), stat)) continue;
    char state = 0;
    pid_t parent = 0;
    std::istringstream(stat.substr(stat.rfind(')') + 1)) >> state >> parent;
    children.emplace(parent, *pid);
  }
  std::vector<pid_t> found = {root};
  for (std::size_t i = 0; i < found.size(); ++i) {
    const auto [first, last] = children.equal_range(found[i]);
    for (auto child = first; child != last; ++child) found.push_back(child->second);
  }
  return found;
}

}  // namespace

JobProcess::JobProcess(const JobCommand& command,
                       const std::optional<std::filesystem::path>& output) {
  std::signal(SIGCHLD, SIG_DFL);  // If our parent left it ignored, the job's end would go unseen.
  sigemptyset(&handled_);
  sigaddset(&handled_, SIGCHLD);
  for (const int signal : kPassedOn) {
    struct sigaction action {};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler != SIG_IGN) sigaddset(&handled_, signal);  // Under nohup, SIGHUP is.
  }
  pthread_sigmask(SIG_BLOCK, &handled_, &mask_before_);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &mask_before_);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  if (output) {
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, output->c_str(), O_WRONLY | O_CREAT,
                                     0666);
    posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
  }
  const int error =
      posix_spawnp(&job_, command.words.front().c_str(), &files, &attributes,
                   pointers_to(command.words).data(), pointers_to(command.environment).data());
  posix_spawn_file_actions_destroy(&files);
  posix_spawnattr_destroy(&attributes);
  if (error != 0) {
    pthread_sigmask(SIG_SETMASK, &mask_before_, nullptr);
    throw InputError(
        fmt::format("cannot start {}: {}", in_quotes(command.words.front()), std::strerror(error)));
  }
  start_witness();
}

JobProcess::~JobProcess() {
  if (witness_ > 0) {
    kill(witness_, SIGKILL);
    waitpid(witness_, nullptr, 0);
  }
  close(witness_socket_);
  pthread_sigmask(SIG_SETMASK, &mask_before_, nullptr);
}

void JobProcess::start_witness() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return;
  witness_ = fork();
  close(ends[witness_ == 0 ? 0 : 1]);
  if (witness_ == 0) run_witness(ends[1]);
  witness_socket_ = ends[0];
}

void JobProcess::pass_on(int signal) {
  if (signal == SIGINT || signal == SIGTERM || signal == SIGHUP) interrupted_by_ = signal;
  bool whole_group = false;
  if (send(witness_socket_, &signal, sizeof signal, MSG_NOSIGNAL) > 0) {
    recv(witness_socket_, &whole_group, sizeof whole_group, 0);
  }
  if (!whole_group || getpgid(job_) != getpgrp()) kill(job_, signal);
}

std::optional<JobExit> JobProcess::wait_ms(double ms) {
  for (const double until_ms = host_ms() + ms; !exit_;) {
    const timespec left = to_timespec(until_ms - host_ms());
    const int signal = sigtimedwait(&handled_, nullptr, &left);
    if (signal > 0 && signal != SIGCHLD) pass_on(signal);
    if (int status = 0; waitpid(job_, &status, WNOHANG) == job_) {
      exit_ = WIFSIGNALED(status) ? JobExit{kExitSignalBase + WTERMSIG(status), WTERMSIG(status)}
                                  : JobExit{WEXITSTATUS(status)};
    }
    if (host_ms() >= until_ms) break;
  }
  return exit_;
}

void JobProcess::kill_all() {
  if (exit_) return;
  // Stopped first, so that none of them reacts to another's death or starts a new process.
  for (const int signal : {SIGSTOP, SIGSTOP, SIGKILL}) {
    for (const pid_t process : descendants_of(job_)) kill(process, signal);
  }
  while (!wait_ms(1000)) {
  }
}

void die_by(int signal) {
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
  _exit(kExitSignalBase + signal);
}

}  // namespace ddpbench
