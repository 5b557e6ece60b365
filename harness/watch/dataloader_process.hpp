#pragma once

#include <sys/types.h>

#include <deque>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace ddpbench {

/// Names the Python that runs the DataLoader. The value `none` turns the measurement off.
inline constexpr const char* kDataLoaderPythonVariable = "DDPBENCH_DATALOADER_PYTHON";

struct DataLoaderJob {
  std::vector<std::string> files;
  int workers = 0;
  int batch_size = 0;
  int image_size = 0;
};

/// PyTorch's DataLoader in a child process on this thread's cores. It loads until this object or
/// this process ends. Nothing here throws or waits for it: a problem shows in failure().
class DataLoaderProcess {
 public:
  explicit DataLoaderProcess(DataLoaderJob job);
  ~DataLoaderProcess();
  DataLoaderProcess(const DataLoaderProcess&) = delete;
  DataLoaderProcess& operator=(const DataLoaderProcess&) = delete;

  /// Reads what the process has reported, and tries the next Python if this one lacks torchvision.
  void poll();
  /// Whether every worker has delivered a batch.
  bool is_loading() const { return !counts_.empty(); }
  /// Null until it has loaded for `seconds` since `from_ms`, which is a reading of host_ms().
  std::optional<double> images_per_s(double from_ms, double seconds) const;
  /// Completes "it was not measured, because ...".
  const std::optional<std::string>& failure() const { return failure_; }

 private:
  struct Count {
    double seconds = 0;
    double images = 0;
  };

  void write_scratch();
  void start_next_python();
  bool start(const std::string& python);
  void read_counts();
  bool has_exited() const;
  int stop();
  void fail(const std::string& details);

  DataLoaderJob job_;
  std::deque<std::string> pythons_;
  std::filesystem::path scratch_;
  pid_t child_ = 0;
  int lifeline_ = -1;  ///< The child's standard input. It ends itself when this closes.
  std::vector<Count> counts_;
  std::optional<std::string> last_error_;
  std::optional<std::string> failure_;
};

}  // namespace ddpbench
