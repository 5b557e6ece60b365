#pragma once

namespace ddpbench {

/// From now on SIGINT, SIGTERM and SIGUSR1 are noted rather than fatal; a second SIGINT is fatal.
void catch_stop_signals();

/// The first such signal, or 0.
int pending_stop_signal();

}  // namespace ddpbench
