#include <gmock/gmock.h>

#include "config/config.hpp"
#include "config/study.hpp"
#include "support/errors.hpp"

namespace ddpbench {
namespace {

Settings asked(const std::string& keys) {
  return expand(parse_study("{" + keys + "}", "c.yaml")).at(0).settings;
}

Config config_of(const std::string& keys) { return make_config(asked(keys), 2, /*on_gpu=*/true); }

TEST(Conflicts, DefaultsFollowTheWorkload) {
  EXPECT_EQ(config_of("").workload, "resnet50");
  EXPECT_EQ(config_of("").stored.at("timed_layers"), Setting());
  EXPECT_EQ(config_of("workload: conv3d").stored.at("batch_size"), Setting(std::int64_t{1}));
  EXPECT_EQ(config_of("workload: cifar10").batch_size, 512);
  EXPECT_EQ(config_of("workload: cifar10, batch_size: 128").batch_size, 128);
  EXPECT_EQ(config_of("workload: cifar10").epochs.value().count, 10);
  EXPECT_FALSE(config_of("workload: cifar10, steps: 5").epochs);
  EXPECT_EQ(config_of("").stored.at("lr"), Setting(0.01));
  EXPECT_EQ(config_of("workload: gpt2").optimizer.lr, 1e-4);
  EXPECT_EQ(config_of("workload: gpt2, lr: 0.01").optimizer.lr, 0.01);
  EXPECT_EQ(config_of("workload: vit_b_16").stored.at("sequence_length"), Setting());
  EXPECT_EQ(config_of("workload: My-Net.pt").workload, "My-Net.pt");
}

TEST(Conflicts, WhatIsOffIsStoredAsNull) {
  const Settings stored = config_of("seed: 0").stored;
  for (const char* key : {"profile", "timers", "epochs", "average_bn", "lr_schedule"}) {
    EXPECT_EQ(stored.at(key), Setting()) << key;
  }
}

TEST(Conflicts, ARunIsRefusedAndASweepSkips) {
  const std::map<std::string, std::string> causes = {
      {"engine: tuned, epochs: 1", "epochs needs engine: stock"},
      {"engine: tuned, timers: true", "timers needs engine: stock"},
      {"engine: tuned, metrics_every: 1", "metrics_every needs engine: stock"},
      {"engine: tuned, workload: cifar10", "needs engine: stock"},
      {"workload: cifar10, lr: 0.1", "lr does not apply to cifar10"},
      {"workload: cifar10, image_size: 64", "image_size is 32"},
      {"workload: cifar10, batch_size: 24", "16 groups"},
      {"workload: m.pt, sync_bn: true", "sync_bn does not apply to a TorchScript model"},
      {"workload: gpt2, channels_last: true", "channels_last does not apply to gpt2"},
      {"workload: gpt2, epochs: 1", "epochs does not apply to gpt2"},
      {"workload: gpt2, engine: tuned", "needs engine: stock"},
      {"workload: gpt2, transformer_width: 100", "multiple of 64"},
      {"workload: vit_b_16, image_size: 100", "multiple of 16"},
      {"epochs: 1, steps: 1", "exclude each other"},
      {"epochs: 1, data: synthetic", "need a data set"},
      {"epochs: 0, profile: true", "only validates"},
      {"average_bn: true", "average_bn needs epochs"}};
  for (const auto& entry : causes) {
    EXPECT_THAT([&] { config_of(entry.first); },
                testing::ThrowsMessage<InputError>(testing::HasSubstr(entry.second)));
    EXPECT_TRUE(why_not_applicable(asked(entry.first), 2));
  }
}

}  // namespace
}  // namespace ddpbench
