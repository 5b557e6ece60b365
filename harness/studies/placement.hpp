#pragma once

#include <string>
#include <vector>

namespace ddpbench {

/// Where one rank runs. The GPU's fields are empty on a CPU.
struct Seat {
  std::string host;
  std::string device;  ///< "cuda:3" or "cpu"
  std::string gpu_uuid;
  std::string gpu_bus_id;
  std::string gpu_name;

  std::string encode() const;
  static Seat decode(const std::string& text);
};

/// Whether any two ranks have the same GPU. Throws InputError if so without `share_gpu`, or if only
/// some ranks have a GPU.
bool check_seats(const std::vector<Seat>& seats, bool share_gpu);

/// "8x A100-SXM4-80GB on node1", or "CPU on node1".
std::string default_label(const std::vector<Seat>& seats);

}  // namespace ddpbench
