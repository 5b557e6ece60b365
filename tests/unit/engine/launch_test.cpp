#include "engine/dist/job/launch.hpp"

#include <gtest/gtest.h>

#include <map>

#include "support/errors.hpp"

namespace ddpbench {
namespace {

using Variables = std::map<std::string, std::string>;

const Variables kSlurm = {{"SLURM_JOB_ID", "7"},
                          {"SLURM_STEP_ID", "0"},
                          {"SLURM_PROCID", "9"},
                          {"SLURM_LOCALID", "1"},
                          {"SLURM_STEP_NUM_TASKS", "16"},
                          {"SLURM_STEP_NUM_NODES", "2"},
                          {"SLURM_STEP_NODELIST", "gpu[07-08]"}};
const Variables kOpenMpi = {{"OMPI_COMM_WORLD_RANK", "3"},
                            {"OMPI_COMM_WORLD_SIZE", "4"},
                            {"OMPI_COMM_WORLD_LOCAL_RANK", "3"},
                            {"OMPI_COMM_WORLD_LOCAL_SIZE", "4"}};
const Variables kTorchrun = {{"RANK", "1"},
                             {"WORLD_SIZE", "2"},
                             {"LOCAL_RANK", "1"},
                             {"LOCAL_WORLD_SIZE", "2"},
                             {"MASTER_ADDR", "head"},
                             {"MASTER_PORT", "29500"},
                             {"TORCHELASTIC_USE_AGENT_STORE", "True"},
                             {"TORCHELASTIC_RUN_ID", "none"}};

/// Earlier layers win.
Launch detect(const std::vector<Variables>& layers) {
  return detect_launch([&](const char* name) -> std::optional<std::string> {
    for (const Variables& layer : layers) {
      if (layer.contains(name)) return layer.at(name);
    }
    return std::nullopt;
  });
}

TEST(Launch, KnowsWhetherSlurmGaveTheJobGpus) {
  for (const char* name : {"SLURM_GPUS_ON_NODE", "SLURM_JOB_GPUS", "SLURM_STEP_GPUS"}) {
    EXPECT_TRUE(detect({Variables{{name, "1"}}}).was_given_gpus) << name;
  }
  EXPECT_FALSE(detect({Variables{{"SLURM_GPUS_ON_NODE", "0"}}}).was_given_gpus);
}

TEST(Launch, TheInnermostLauncherGivesEveryField) {
  const Launch mpi = detect({kOpenMpi, kSlurm});
  EXPECT_EQ(std::tuple(mpi.launcher, mpi.rank, mpi.size, mpi.local_rank),
            std::tuple("mpirun", 3, 4, 3));
  EXPECT_TRUE(mpi.has_mpi && mpi.single_host);
  const Launch torch = detect({kTorchrun, kOpenMpi, kSlurm});
  EXPECT_EQ(std::tuple(torch.launcher, torch.rank, torch.size), std::tuple("torchrun", 1, 2));
  EXPECT_TRUE(torch.launcher_hosts_store && !torch.has_mpi);
}

TEST(Launch, AContainersLeftoverVariablesDoNotHideTheLauncher) {
  const Variables leftover = {{"RANK", "0"}, {"LOCAL_RANK", "0"}, {"WORLD_SIZE", "1"}};
  EXPECT_EQ(detect({leftover, kOpenMpi}).size, 4);
  EXPECT_EQ(detect({leftover, kSlurm}).size, 16);
  EXPECT_EQ(detect({leftover}).launcher, "alone");
  Variables by_hand = kTorchrun;
  by_hand.erase("TORCHELASTIC_RUN_ID");
  EXPECT_EQ(detect({by_hand}).size, 2);
}

TEST(Launch, SrunHasMpiOnlyWithPmix) {
  const Launch plain = detect({kSlurm, {{"PMI_RANK", "9"}, {"PMI_SIZE", "16"}}});
  EXPECT_EQ(std::tuple(plain.launcher, plain.rank, plain.local_rank), std::tuple("srun", 9, 1));
  EXPECT_FALSE(plain.has_mpi);
  EXPECT_EQ(plain.store_host, "gpu07");
  EXPECT_NE(plain.store_port, detect({{{"SLURM_STEP_ID", "1"}}, kSlurm}).store_port);
  EXPECT_TRUE(detect({kSlurm, {{"PMIX_RANK", "9"}}}).has_mpi);
}

TEST(Launch, ABatchShellIsNotALaunch) {
  EXPECT_EQ(detect({{{"SLURM_PROCID", "0"}, {"SLURM_NTASKS", "8"}}}).size, 1);
  EXPECT_EQ(detect({{{"SLURM_STEP_ID", "4294967290"}}, kSlurm}).size, 1);
  EXPECT_EQ(detect({{{"RANK", "0"}, {"WORLD_SIZE", "2"}}}).size, 1);
}

TEST(Launch, NonsenseIsRefused) {
  EXPECT_THROW(detect({{{"RANK", "2"}}, kTorchrun}), InputError);
  EXPECT_THROW(detect({{{"MASTER_PORT", "http"}}, kTorchrun}), InputError);
}

TEST(Launch, FindsTheFirstSlurmHost) {
  EXPECT_EQ(first_slurm_host("a-1,b"), "a-1");
  EXPECT_EQ(first_slurm_host("gpu[3,5-9],login"), "gpu3");
  EXPECT_EQ(first_slurm_host("r[01-02]n[4]-ib"), "r01n4-ib");
}

}  // namespace
}  // namespace ddpbench
