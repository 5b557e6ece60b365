#include <gmock/gmock.h>

#include "support/errors.hpp"
#include "tests/unit/scratch.hpp"
#include "workloads/cifar10/files.hpp"

namespace ddpbench {
namespace {

TEST(Cifar, ReadsWholeRecordsOnly) {
  const Scratch scratch;
  const auto record = [](char label) { return label + std::string(CifarImages::kImageBytes, 'x'); };
  const auto folder = scratch.write("data_batch_1", "a pickle").parent_path();
  const auto refuses = [&](const char* cause) {
    EXPECT_THAT([&] { read_cifar(folder); },
                testing::ThrowsMessage<InputError>(testing::HasSubstr(cause)));
  };
  refuses("holds the Python version");
  scratch.write("data_batch_1.bin", record(1) + record(9));
  scratch.write("data_batch_5.bin", record(4));
  refuses("test_batch.bin");
  scratch.write("test_batch.bin", record(1).substr(1));
  refuses("test_batch.bin: 3072 bytes are no whole number");
  scratch.write("test_batch.bin", record(1) + record(10));
  refuses("record 2 has the label 10");
  scratch.write("test_batch.bin", record(1));
  EXPECT_EQ(read_cifar(folder).train.labels, (Bytes{1, 9, 4}));
}

}  // namespace
}  // namespace ddpbench
