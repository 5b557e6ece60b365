#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <mutex>
#include <optional>
#include <string>

#include "engine/dist/job/heartbeats.hpp"
#include "engine/dist/job/launch.hpp"
#include "engine/dist/job/rendezvous.hpp"
#include "engine/runtime/periodic.hpp"
#include "engine/runtime/watchdog.hpp"
#include "results/schema/result.hpp"

namespace ddpbench {

/// Why a job ends early.
struct Stop {
  Status status = Status::failed;
  int exit_code = 1;
  std::string message;
};

Stop stop_for(const std::exception& error);

/// The ranks of one launch, which start together and end together.
///
/// A rank that fails, stalls or gets a signal posts a Stop. A thread on every rank watches for it,
/// as the main thread may be stuck in a collective; rank 0 saves what was measured, and all exit.
/// That thread also exchanges heartbeats, so that the others can name a rank that died or froze.
class Job {
 public:
  /// A `refusal` is an error found before the ranks met, such as a bad flag. The rank then joins
  /// only to end the job with it, so that it is printed once and not once per rank.
  Job(Launch launch, double timeout_s, std::optional<Stop> refusal = std::nullopt);
  ~Job();
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;

  const Launch& launch() const { return launch_; }
  /// All launched ranks.
  Rendezvous& everyone() { return *everyone_; }

  /// Restarts the timeout, and names the phase for its message.
  void progress(std::string phase) { watchdog_.progress(std::move(phase), host_ms()); }
  /// Like progress(), with a shorter limit and advice for when it is missed.
  void first_contact(std::string phase, FirstContact contact) {
    watchdog_.progress(std::move(phase), host_ms(), std::move(contact));
  }
  void idle() { watchdog_.idle(); }

  /// What rank 0 does before it exits on a Stop, on another thread.
  void on_stop(std::function<void(const Stop&)> save);
  /// What it does after that, even if saving failed. It must not throw.
  void after_stop(std::function<void()> final_report);

  /// Runs `work`. If it throws, the whole job ends here, before anything is unwound that a peer's
  /// collective might block.
  template <class Work>
  decltype(auto) guarded(Work&& work) {
    try {
      return std::forward<Work>(work)();
    } catch (const std::exception& error) {
      fail(stop_for(error));
    }
  }
  [[noreturn]] void fail(Stop stop);

  /// The normal end, on every rank.
  void leave();

 private:
  void join();
  void start_mpi();
  void listen();
  void exchange_heartbeats(const Store& store);
  std::optional<Store> control();
  void supervise();
  std::optional<LostRank> dead_rank() const;
  std::optional<LostRank> silent_rank(double at_least_ms) const;
  Stop stop_for_stall(const std::string& phase) const;
  Stop stop_for_lost_store() const;
  Stop cause_of(const Stop& stop) const;
  std::optional<Stop> agree_on(const Stop& stop, bool posted);
  void exit_handshake();
  [[noreturn]] void end_job(Stop stop, bool posted);

  Launch launch_;
  double timeout_s_;
  std::optional<Stop> refusal_;
  Watchdog watchdog_;
  Heartbeats heartbeats_;
  std::int64_t polls_ = 0;
  std::atomic<bool> leaving_ = false;  ///< From here on, peers may exit.
  std::atomic<bool> listening_ = true;
  std::atomic<double> supervised_ms_ = host_ms();
  std::atomic<double> last_freeze_ms_ = 0;
  std::atomic<double> woke_ms_ = 0;
  std::optional<Rendezvous> everyone_;
  std::mutex control_mutex_;
  std::optional<Store> control_;
  std::mutex ending_mutex_;
  std::function<void(const Stop&)> save_;
  std::function<void()> final_report_;
  // Two threads, because the listener's calls to the store block while the store's host is frozen.
  std::optional<Periodic> supervisor_;
  std::optional<Periodic> listener_;
};

}  // namespace ddpbench
