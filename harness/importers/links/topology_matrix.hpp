#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "results/schema/result.hpp"

namespace ddpbench {

/// Finds the matrices that `nvidia-smi topo -m` prints.
class TopologyMatrixReader {
 public:
  void read(std::string_view text);

  /// Adds the topology to the results of its file, where both are of one host. Otherwise each
  /// matrix becomes a result of its own, without a label and file name.
  void add_to(std::vector<Result>& results) const;

 private:
  void read_row(const std::vector<std::string_view>& words);

  struct Matrix {
    std::vector<std::string> devices;
    bool has_numa_column = false;
    HostInfo host;
  };
  std::vector<Matrix> matrices_;
};

}  // namespace ddpbench
