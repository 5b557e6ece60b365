#include "engine/runtime/signals.hpp"

#include <atomic>
#include <csignal>
#include <initializer_list>

namespace ddpbench {
namespace {

std::atomic<int> pending = 0;

void note(int signal) {
  int none = 0;
  pending.compare_exchange_strong(none, signal);
}

}  // namespace

void catch_stop_signals() {
  for (const int signal : {SIGINT, SIGTERM, SIGUSR1, SIGHUP}) {
    struct sigaction action {};
    sigaction(signal, nullptr, &action);
    if (signal == SIGHUP && action.sa_handler == SIG_IGN) continue;  // Under nohup.
    action.sa_handler = note;
    action.sa_flags = SA_RESTART | (signal == SIGINT ? static_cast<int>(SA_RESETHAND) : 0);
    sigaction(signal, &action, nullptr);
  }
  std::signal(SIGPIPE, SIG_IGN);
}

int pending_stop_signal() { return pending; }

}  // namespace ddpbench
