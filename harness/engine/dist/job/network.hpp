#pragma once

#include <optional>
#include <string>
#include <vector>

namespace ddpbench {

struct NetworkInterface {
  std::string name;
  std::string address;
};

/// The interfaces that are up and have an IPv4 address, without the loopback.
std::vector<NetworkInterface> network_interfaces();

/// Whether this is a bridge for containers or virtual machines, such as docker0. It has the same
/// address on every host, so it leads to no other host.
bool is_local_bridge(const std::string& name);

/// "gpu1 has eth0 (10.0.0.1), ib0 (10.1.0.1)"
std::string describe_interfaces();

/// Why no TCP connection gets through to the host, if none does within 15 s. A host that refuses
/// the connection has been reached: its program may not have started to listen yet.
std::optional<std::string> why_unreachable(const std::string& host, int port);

}  // namespace ddpbench
