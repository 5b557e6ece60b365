#include "dist/job.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstring>
#include <sstream>

#include "dist/mpi_world.hpp"
#include "runtime/device.hpp"
#include "runtime/signals.hpp"
#include "support/errors.hpp"
#include "support/log.hpp"

namespace ddpbench {
namespace {

constexpr std::chrono::milliseconds kPollPeriod{100};
constexpr double kPollMs = kPollPeriod.count();
// How long the others give rank 0 to save the result: the launcher kills it once one of them exits.
constexpr double kSavePatienceMs = 5000;
constexpr const char* kStopKey = "stop";
constexpr const char* kSavedKey = "saved";

std::string encode(const Stop& stop, int rank) {
  return fmt::format("{} {} {} {}", rank, static_cast<int>(stop.status), stop.exit_code,
                     stop.message);
}

Stop decode(const std::string& text) {
  std::istringstream in(text);
  int rank = 0;
  int status = 0;
  Stop stop;
  in >> rank >> status >> stop.exit_code;
  stop.status = static_cast<Status>(status);
  stop.message = text.substr(static_cast<std::size_t>(in.tellg()) + 1);
  return stop;
}

/// Set once this rank has printed the Stop, or knows that another rank does.
std::atomic<bool> reported = false;

/// Ends the process even if the store's host is frozen and no call to it returns.
void exit_soon(const Stop& stop) {
  std::thread([stop] {
    sleep_ms(kSavePatienceMs);
    if (!reported) log::error(stop.message);
    _exit(stop.exit_code);
  }).detach();
}

}  // namespace

Stop stop_for(const std::exception& error) {
  Stop stop{.message = describe_error(error)};
  if (dynamic_cast<const InputError*>(&error) != nullptr) stop.exit_code = kExitBadInput;
  if (dynamic_cast<const UnsupportedError*>(&error) != nullptr) stop.status = Status::unsupported;
  if (is_out_of_memory(error)) stop.status = Status::out_of_memory;
  return stop;
}

Job::Job(Launch launch, double timeout_s, std::optional<Stop> refusal)
    : launch_(std::move(launch)),
      timeout_s_(timeout_s),
      refusal_(std::move(refusal)),
      watchdog_(timeout_s) {
  catch_stop_signals();
  progress("waiting for all ranks to join");
  supervisor_.emplace(kPollPeriod, [this] { supervise(); });
  guarded([&] {
    if (launch_.has_mpi) mpi::start(launch_);
    const Store store = Store::open(launch_);
    if (launch_.size > 1) {
      Store own = store.connect_again();
      const std::lock_guard lock(control_mutex_);
      control_ = std::move(own);
      listener_.emplace(kPollPeriod, [this] { listen(); });
    }
    everyone_.emplace(store, "job", launch_.rank, launch_.size);
    everyone_->barrier();
  });
  if (refusal_) fail(*refusal_);
}

std::optional<Store> Job::control() {
  const std::lock_guard lock(control_mutex_);
  return control_;
}

void Job::on_stop(std::function<void(const Stop&)> save) {
  const std::lock_guard lock(ending_mutex_);
  save_ = std::move(save);
}

void Job::fail(Stop stop) {
  if (launch_.size > 1 && stop.exit_code != kExitBadInput) {
    stop.message = fmt::format("rank {} on {}: {}", launch_.rank, host_name(), stop.message);
  }
  end_job(refusal_.value_or(std::move(stop)), /*posted=*/false);
}

void Job::supervise() {
  if (const int signal = pending_stop_signal()) {
    end_job({Status::interrupted, kExitSignalBase + signal,
             fmt::format("stopped by signal {} ({})", signal, strsignal(signal))},
            /*posted=*/false);
  }
  if (const auto phase = watchdog_.overdue(host_ms())) {
    fail({.message = fmt::format("no progress for {} s while {}; this rank or a peer is stuck, or "
                                 "the job needs a longer --timeout",
                                 timeout_s_, *phase)});
  }
}

void Job::listen() {
  try {
    if (const auto posted = control()->find(kStopKey)) end_job(decode(*posted), /*posted=*/true);
  } catch (const std::exception&) {
    fail({.message = "lost the connection to rank 0"});
  }
}

void Job::end_job(Stop stop, bool posted) {
  // Never unlocked: other threads that fail stop here, and `save_` stays valid.
  ending_mutex_.lock();
  reported = posted;
  exit_soon(stop);
  std::optional<Store> store = control();
  const auto try_store = [&](const auto& use) {
    try {
      if (store) use();
    } catch (const std::exception&) {
      store.reset();  // Rank 0 has gone, and there is nobody left to tell.
    }
  };
  try_store([&] {
    // Of several ranks with the same error, only the first reports it.
    const std::string own = encode(stop, launch_.rank);
    const std::string first = store->set_if_absent(kStopKey, own);
    if (first != own) reported = true;
    stop = decode(first);
  });
  if (!reported.exchange(true)) log::error(stop.message);
  try {
    if (save_) save_(stop);
  } catch (const std::exception& error) {
    log::error(describe_error(error));
  }
  std::fflush(stdout);
  try_store([&] {
    if (launch_.rank != 0) return void(store->wait_for(kSavedKey));
    store->set(kSavedKey, "");
    sleep_ms(3 * kPollMs);  // The store lives in this process, and the others are still reading.
  });
  _exit(stop.exit_code);
}

void Job::leave() {
  guarded([&] {
    idle();
    everyone_->barrier();
    progress("waiting for all ranks to finish");
    listener_.reset();
    // Rank 0 hosts the store, so it goes last.
    const Store& store = everyone_->store();
    if (launch_.rank == 0) {
      for (int rank = 1; rank < launch_.size; ++rank) store.wait_for(fmt::format("left/{}", rank));
    } else {
      store.set(fmt::format("left/{}", launch_.rank), "");
    }
    if (launch_.has_mpi) mpi::finish();
  });
  supervisor_.reset();
}

}  // namespace ddpbench
