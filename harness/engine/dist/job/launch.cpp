#include "engine/dist/job/launch.hpp"

#include <fmt/format.h>

#include "support/errors.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

constexpr std::int64_t kMaxRanks = 1 << 20;
constexpr std::int64_t kMaxPort = 65535;
// The step ids of sbatch's and salloc's own shells, which are not parallel launches, start here.
constexpr std::int64_t kFirstSpecialSlurmStep = 0xFFFFFFF0;

class Detector {
 public:
  explicit Detector(const Environment& variable) : variable_(variable) {}

  Launch detect() const {
    const bool has_torch_rank = has("LOCAL_RANK") && has("RANK") && has("WORLD_SIZE");
    if (has_torch_rank && has("TORCHELASTIC_RUN_ID")) return torchrun();
    if (has("OMPI_COMM_WORLD_SIZE")) {
      return mpirun("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK",
                    "OMPI_COMM_WORLD_LOCAL_SIZE");
    }
    if (has("MPI_LOCALRANKID") && has("PMI_SIZE")) {
      return mpirun("PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", "MPI_LOCALNRANKS");
    }
    const bool in_step =
        has("SLURM_STEP_NUM_TASKS") && slurm_id("SLURM_STEP_ID") < kFirstSpecialSlurmStep;
    if (in_step && text("SLURM_STEP_NUM_TASKS") != "1") return srun();
    // Other launchers set torchrun's variables too, and so do containers, for a shell of one rank.
    if (has_torch_rank && text("WORLD_SIZE") != "1") return torchrun();
    return in_step ? srun() : Launch{};
  }

 private:
  bool has(const char* name) const { return variable_(name).has_value(); }

  std::string text(const char* name) const {
    if (auto value = variable_(name)) return *value;
    throw InputError(fmt::format("the launcher did not set {}", name));
  }

  int number(const char* name, std::int64_t least, std::int64_t most) const {
    const auto value = parse_integer(text(name));
    if (value && *value >= least && *value <= most) return static_cast<int>(*value);
    throw InputError(fmt::format("the variable {} must be from {} to {}, not {}", name, least, most,
                                 in_quotes(text(name))));
  }

  std::int64_t slurm_id(const char* name) const {
    const auto id = parse_integer(variable_(name).value_or("0")).value_or(0);
    return static_cast<std::uint32_t>(id);
  }

  Launch place(const char* launcher, const char* rank, const char* size, const char* local) const {
    Launch launch{.launcher = launcher, .size = number(size, 1, kMaxRanks)};
    launch.rank = number(rank, 0, launch.size - 1);
    launch.local_rank = number(local, 0, launch.size - 1);
    return launch;
  }

  Launch torchrun() const {
    Launch launch = place("torchrun", "RANK", "WORLD_SIZE", "LOCAL_RANK");
    if (launch.size == 1) return launch;
    launch.single_host = variable_("LOCAL_WORLD_SIZE") == text("WORLD_SIZE");
    launch.store_host = text("MASTER_ADDR");
    launch.store_port = number("MASTER_PORT", 1, kMaxPort);
    launch.launcher_hosts_store = variable_("TORCHELASTIC_USE_AGENT_STORE") == "True";
    launch.attempt = variable_("TORCHELASTIC_RESTART_COUNT").value_or("");
    return launch;
  }

  Launch mpirun(const char* rank, const char* size, const char* local_rank,
                const char* local_size) const {
    Launch launch = place("mpirun", rank, size, local_rank);
    launch.single_host = number(local_size, 1, launch.size) == launch.size;
    launch.has_mpi = launch.size > 1;
    if (!launch.single_host) launch.store_host = variable_("MASTER_ADDR");
    return launch;
  }

  Launch srun() const {
    Launch launch = place("srun", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID");
    if (launch.size == 1) return launch;
    launch.single_host = variable_("SLURM_STEP_NUM_NODES") == "1";
    launch.has_mpi = has("PMIX_RANK");
    if (!launch.single_host) launch.store_host = variable_("MASTER_ADDR");
    if (launch.has_mpi) return launch;
    if (!launch.single_host && !launch.store_host) {
      launch.store_host = first_slurm_host(text("SLURM_STEP_NODELIST"));
    }
    // Every rank derives the same port, below the kernel's ephemeral range and unlike that of
    // neighbouring jobs and steps.
    const auto spread = slurm_id("SLURM_JOB_ID") * 97 + slurm_id("SLURM_STEP_ID");
    launch.store_port = has("MASTER_PORT") ? number("MASTER_PORT", 1, kMaxPort)
                                           : 20000 + static_cast<int>(spread % 9000);
    return launch;
  }

  const Environment& variable_;
};

}  // namespace

Launch detect_launch(const Environment& variable) {
  Launch launch = Detector(variable).detect();
  launch.was_given_gpus = variable("SLURM_GPUS_ON_NODE").value_or("0") != "0" ||
                          variable("SLURM_STEP_GPUS") || variable("SLURM_JOB_GPUS");
  return launch;
}

std::string first_slurm_host(std::string_view list) {
  std::string host;
  while (!list.empty() && list.front() != ',') {
    if (list.front() == '[') {
      host += list.substr(1, list.find_first_of(",-]") - 1);
      list.remove_prefix(std::min(list.find(']'), list.size() - 1));
    } else {
      host += list.front();
    }
    list.remove_prefix(1);
  }
  return host;
}

}  // namespace ddpbench
