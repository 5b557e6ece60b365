#include "engine/dist/job/job.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstring>
#include <future>

#include "engine/dist/job/message.hpp"
#include "engine/dist/job/mpi_world.hpp"
#include "engine/runtime/device.hpp"
#include "engine/runtime/process.hpp"
#include "engine/runtime/signals.hpp"
#include "support/errors.hpp"
#include "support/log.hpp"

namespace ddpbench {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Heartbeat, number, host, process, phase)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Stop, status, exit_code, message)

namespace {

constexpr std::chrono::milliseconds kPollPeriod{100};
constexpr double kPollMs = kPollPeriod.count();
// How long the others give rank 0 to save the result: the launcher kills it once one of them exits.
constexpr double kSaveTimeoutMs = 5000;
constexpr double kStoreTimeoutMs = 1000;
// A frozen rank outlives the timeout by this much, so that the others report it first.
constexpr double kFrozenGraceS = 3;
// Less than the second that mpirun leaves between a rank's death and its SIGTERM to the others.
constexpr double kSuspectSilenceMs = 700;
constexpr double kShortestFreezeMs = 1000;
constexpr const char* kStopKey = "stop";
constexpr const char* kSavedKey = "saved";
constexpr const char* kJoining = "waiting for all ranks to join";

/// Every rank reads every heartbeat, so larger jobs beat less often.
int polls_per_heartbeat(int ranks) { return 1 + ranks / 32; }

/// When a job stalls, it blames a rank that has sent no heartbeat for this long.
double lost_after_ms(double timeout_s) { return std::min(2000.0, 1000 * timeout_s / 2); }

std::string heartbeat_key(int rank) { return fmt::format("heartbeat/{}", rank); }
std::string heard_key(int rank) { return fmt::format("heard/{}", rank); }

/// It holds the rank, so that ranks which post the same Stop can tell whose came first.
std::string stop_message(const Stop& stop, int rank) {
  return to_message({{"rank", rank}, {"stop", stop}});
}

Stop stop_in(const std::string& message) { return parse_message(message).at("stop").get<Stop>(); }

/// Set once this rank has printed the Stop, or knows that another rank does.
std::atomic<bool> reported = false;

std::atomic<Job*> current_job = nullptr;

/// LibTorch's NCCL watchdog reports a broken connection by throwing on a thread of its own.
[[noreturn]] void end_job_on_terminate() {
  Stop stop{.message = "internal error: std::terminate was called"};
  try {
    if (const auto error = std::current_exception()) std::rethrow_exception(error);
  } catch (const std::exception& error) {
    stop = stop_for(error);
  } catch (...) {
    stop.message = "internal error: an unknown exception";
  }
  if (Job* job = current_job) job->fail(stop);
  log::error(stop.message);
  std::abort();
}

/// What `ask` returns, unless it throws or takes longer than `timeout_ms`: a call to the store
/// does not return while the store's host is frozen or cut off.
std::optional<std::string> call_with_timeout(double timeout_ms, std::function<std::string()> ask) {
  std::packaged_task<std::string()> task(std::move(ask));
  std::future<std::string> answer = task.get_future();
  try {
    std::thread(std::move(task)).detach();
    const std::chrono::duration<double, std::milli> timeout(timeout_ms);
    if (answer.wait_for(timeout) != std::future_status::ready) return std::nullopt;
    return answer.get();
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

/// Ends the process even if the disk or stdout blocks.
void exit_soon(const Stop& stop) {
  std::thread([stop] {
    sleep_ms(kStoreTimeoutMs + kSaveTimeoutMs);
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
      watchdog_(timeout_s),
      heartbeats_(launch_.size) {
  catch_stop_signals();
  current_job = this;
  std::set_terminate(end_job_on_terminate);
  progress(kJoining);
  supervisor_.emplace(kPollPeriod, [this] { supervise(); });
  guarded([&] { join(); });
  if (refusal_) fail(*refusal_);
}

Job::~Job() {
  current_job = nullptr;
  supervisor_.reset();
  die_after(0);
}

void Job::start_mpi() {
  mpi::start(launch_);
  if (launch_.single_host) return;
  // MPI_Init has waited for every rank, so a delay from here on is the network's.
  const int next = (launch_.rank + 1) % launch_.size;
  const int previous = (launch_.rank + launch_.size - 1) % launch_.size;
  first_contact(fmt::format("exchanging a first MPI message with {}",
                            next == previous ? fmt::format("rank {}", next)
                                             : fmt::format("ranks {} and {}", previous, next)),
                {.advice = mpi::interface_advice()});
  mpi::greet_neighbours(launch_);
  progress(kJoining);
}

void Job::join() {
  if (launch_.has_mpi) start_mpi();
  if (launch_.launcher_hosts_store) {
    first_contact("connecting to torchrun's store",
                  {.advice = "Check MASTER_ADDR, and use the torchrun of PyTorch 2.5 or later",
                   .may_be_slow = true});
  }
  const Store store = Store::open(launch_);
  if (launch_.launcher_hosts_store) progress(kJoining);
  if (launch_.size > 1) {
    Store own = store.connect_again();
    exchange_heartbeats(own);
    const std::lock_guard lock(control_mutex_);
    control_ = std::move(own);
    listener_.emplace(kPollPeriod, [this] { listen(); });
  }
  everyone_.emplace(store, "job", launch_.rank, launch_.size);
  everyone_->barrier();
}

std::optional<Store> Job::control() {
  const std::lock_guard lock(control_mutex_);
  return control_;
}

void Job::on_stop(std::function<void(const Stop&)> save) {
  const std::lock_guard lock(ending_mutex_);
  save_ = std::move(save);
}

void Job::after_stop(std::function<void()> final_report) {
  const std::lock_guard lock(ending_mutex_);
  final_report_ = std::move(final_report);
}

void Job::fail(Stop stop) {
  if (launch_.size > 1 && stop.exit_code != kExitBadInput) {
    stop.message = fmt::format("rank {} on {}: {}", launch_.rank, host_name(), stop.message);
  }
  end_job(std::move(stop), /*posted=*/false);
}

std::optional<LostRank> Job::dead_rank() const {
  return leaving_ ? std::nullopt : heartbeats_.dead();
}

std::optional<LostRank> Job::silent_rank(double at_least_ms) const {
  if (!listening_) return std::nullopt;
  const double five_beats_ms = 5 * kPollMs * polls_per_heartbeat(launch_.size);
  return heartbeats_.silent(host_ms(), std::max(at_least_ms, five_beats_ms));
}

Stop Job::stop_for_stall(const std::string& phase) const {
  if (const auto lost = silent_rank(lost_after_ms(timeout_s_))) return {.message = lost->message};
  std::string cause;
  if (const auto contact = watchdog_.contact()) {
    cause = "the connection does not work. " + contact->advice;
  } else if (launch_.size == 1) {
    cause = "a device or the storage is stuck, or the job needs a longer --timeout";
  } else if (heartbeats_.has_joined(launch_.rank)) {
    cause = heartbeats_.describe_all();
  } else if (launch_.has_mpi) {
    cause = "a rank never reached MPI_Init, or cannot reach rank 0";
  } else {
    cause = fmt::format("rank 0 never joined, or cannot be reached at {} port {}",
                        launch_.store_host.value_or("localhost"), launch_.store_port);
  }
  return {.message = fmt::format("rank {} on {}: no progress for {} s while {}: {}", launch_.rank,
                                 host_name(), watchdog_.limit_s(), phase, cause)};
}

Stop Job::stop_for_lost_store() const {
  return {.message =
              fmt::format("rank {} on {} lost the connection to {}{}", launch_.rank, host_name(),
                          launch_.launcher_hosts_store ? "torchrun's store beside " : "",
                          heartbeats_.describe(0))};
}

void Job::supervise() {
  if (launch_.size > 1) die_after(timeout_s_ + kFrozenGraceS);
  if (const int signal = pending_stop_signal()) {
    std::string message = fmt::format("stopped by signal {} ({})", signal, strsignal(signal));
    if (const auto lost = silent_rank(kSuspectSilenceMs)) message += "; " + lost->message;
    end_job({Status::interrupted, kExitSignalBase + signal, message}, /*posted=*/false);
  }
  if (const auto slow = watchdog_.take_warning(host_ms())) {
    log::warn(fmt::format("after {} s, rank 0 is still {}", FirstContact::kLimitMs / 1000, *slow));
  }
  if (const auto phase = watchdog_.overdue(host_ms()))
    end_job(stop_for_stall(*phase), /*posted=*/false);
  // An idle rank has no deadline of its own.
  if (const auto lost = silent_rank(1000 * timeout_s_)) {
    end_job({.message = lost->message}, /*posted=*/false);
  }
  const double now_ms = host_ms();
  if (const double gap_ms = now_ms - supervised_ms_; gap_ms > kShortestFreezeMs) {
    last_freeze_ms_ = gap_ms;
    woke_ms_ = now_ms;
  }
  supervised_ms_ = now_ms;
}

void Job::exchange_heartbeats(const Store& store) {
  const Heartbeat own{polls_, host_name(), this_process(), watchdog_.phase()};
  store.set(heartbeat_key(launch_.rank), to_message(own));
  std::vector<int> ranks;
  std::vector<std::string> keys;
  for (int rank = 0; rank < launch_.size; ++rank) {
    if (!heartbeats_.has_joined(rank) && !store.find(heartbeat_key(rank))) continue;
    ranks.push_back(rank);
    keys.push_back(heartbeat_key(rank));
  }
  const std::vector<std::string> beats = store.wait_for(keys);
  for (std::size_t i = 0; i < ranks.size(); ++i) {
    heartbeats_.hear(ranks[i], from_message<Heartbeat>(beats[i]), host_ms());
  }
}

void Job::listen() {
  try {
    const Store store = control().value();
    if (const auto posted = store.find(kStopKey)) end_job(stop_in(*posted), /*posted=*/true);
    if (++polls_ % polls_per_heartbeat(launch_.size) == 0) exchange_heartbeats(store);
  } catch (const std::exception&) {
    end_job(stop_for_lost_store(), /*posted=*/false);
  }
  if (const auto lost = dead_rank()) end_job({.message = lost->message}, /*posted=*/false);
}

/// Replaces a symptom by its cause. When another rank has died, errors and signals here follow from
/// that. When this rank was frozen, the launcher woke it only to end it, so the freeze is the
/// cause.
Stop Job::cause_of(const Stop& stop) const {
  const double now_ms = host_ms();
  // The supervisor may have run once since the rank woke.
  double frozen_ms = now_ms - supervised_ms_;
  if (now_ms - woke_ms_ < kSaveTimeoutMs) frozen_ms = std::max<double>(frozen_ms, last_freeze_ms_);
  const auto dead = dead_rank();
  if ((stop.exit_code == kExitFailed || dead) &&
      frozen_ms > std::max(kShortestFreezeMs, 1000 * timeout_s_ - kStoreTimeoutMs)) {
    return {.message = fmt::format("rank {} on {} was frozen for {:.0f} s while {}", launch_.rank,
                                   host_name(), frozen_ms / 1000, watchdog_.phase())};
  }
  return dead ? Stop{.message = dead->message} : stop;
}

/// Posts `stop`, and returns the Stop that any rank posted first. Only that rank prints it. Returns
/// nothing if the store cannot be reached.
std::optional<Stop> Job::agree_on(const Stop& stop, bool posted) {
  const std::optional<Store> store = control();
  if (!store) return std::nullopt;
  const std::string own = stop_message(stop, launch_.rank);
  const auto first = call_with_timeout(kStoreTimeoutMs, [store, own, rank = launch_.rank] {
    std::string text = store->set_if_absent(kStopKey, own);
    store->set(heard_key(rank), "");
    return text;
  });
  if (!first) return std::nullopt;
  reported = posted || *first != own;
  return stop_in(*first);
}

/// The store may live in rank 0, and a launcher kills all ranks once one has exited. So rank 0
/// waits until the others have heard, and they wait until it has saved.
void Job::exit_handshake() {
  const Store store = control().value();
  if (launch_.rank != 0) {
    call_with_timeout(kSaveTimeoutMs, [=] { return store.wait_for(kSavedKey); });
    return;
  }
  call_with_timeout(kStoreTimeoutMs, [store, ranks = launch_.size] {
    store.set(kSavedKey, "");
    for (int rank = 0; rank < ranks; ++rank) store.wait_for(heard_key(rank));
    return std::string();
  });
}

void Job::end_job(Stop stop, bool posted) {
  // Never unlocked: other threads that fail stop here, and `save_` stays valid.
  ending_mutex_.lock();
  const auto dead = dead_rank();
  const auto lost = dead ? dead : silent_rank(lost_after_ms(timeout_s_));
  if (!posted) stop = cause_of(stop);
  if (refusal_) stop = *refusal_;
  reported = posted;
  exit_soon(stop);
  die_after(kFrozenGraceS + (kStoreTimeoutMs + kSaveTimeoutMs) / 1000);
  const std::optional<Stop> agreed = agree_on(stop, posted);
  if (agreed) {
    stop = *agreed;
  } else if (control() && launch_.rank != 0 && !lost && !posted && stop.exit_code == kExitFailed) {
    stop = stop_for_lost_store();
  }
  if (!reported.exchange(true)) log::error(stop.message);
  try {
    if (save_) save_(stop);
  } catch (const std::exception& error) {
    const std::string unsaved = describe_error(error);
    if (!stop.message.ends_with(unsaved)) log::error(unsaved);
  }
  if (final_report_) final_report_();
  std::fflush(stdout);
  if (agreed && !(lost && lost->rank == 0)) exit_handshake();
  _exit(stop.exit_code);
}

void Job::leave() {
  guarded([&] {
    idle();
    leaving_ = true;
    everyone_->barrier();
    progress("waiting for all ranks to finish");
    listening_ = false;
    listener_.reset();
    // Rank 0 hosts the store, so it must exit last.
    const Store& store = everyone_->store();
    if (launch_.rank == 0) {
      for (int rank = 1; rank < launch_.size; ++rank) store.wait_for(fmt::format("left/{}", rank));
    } else {
      store.set(fmt::format("left/{}", launch_.rank), "");
    }
    if (launch_.has_mpi) mpi::finish();
  });
  supervisor_.reset();
  die_after(0);
}

}  // namespace ddpbench
