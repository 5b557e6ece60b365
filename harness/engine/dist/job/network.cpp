#include "engine/dist/job/network.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <memory>
#include <regex>

#include "support/system.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

constexpr long kConnectTimeoutS = 15;

/// Returns errno, or 0 once connected.
int try_to_connect(const addrinfo& address, long timeout_s) {
  const int descriptor = socket(address.ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (descriptor < 0) return errno;
  const timeval timeout{.tv_sec = timeout_s};
  setsockopt(descriptor, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
  const int error = connect(descriptor, address.ai_addr, address.ai_addrlen) == 0 ? 0 : errno;
  close(descriptor);
  return error == EINPROGRESS ? ETIMEDOUT : error;
}

}  // namespace

std::vector<NetworkInterface> network_interfaces() {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) return {};
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, freeifaddrs);
  std::vector<NetworkInterface> found;
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    if (entry->ifa_addr == nullptr || entry->ifa_addr->sa_family != AF_INET) continue;
    if ((entry->ifa_flags & (IFF_UP | IFF_LOOPBACK)) != IFF_UP) continue;
    std::array<char, INET_ADDRSTRLEN> text{};
    const auto* address = reinterpret_cast<const sockaddr_in*>(entry->ifa_addr);
    inet_ntop(AF_INET, &address->sin_addr, text.data(), text.size());
    found.push_back({entry->ifa_name, text.data()});
  }
  return found;
}

bool is_local_bridge(const std::string& name) {
  // Docker calls the bridge of a user's network br- and 12 hex digits. Other bridges, such as br0,
  // often hold the host's real network card.
  const std::regex bridge(
      "(docker|virbr|podman|cni-podman|lxcbr|lxdbr|incusbr|nerdctl)[0-9]+|docker_gwbridge|"
      "br-[0-9a-f]{12}");
  return std::regex_match(name, bridge);
}

std::string describe_interfaces() {
  std::vector<std::string> all;
  for (const auto& [name, address] : network_interfaces()) {
    if (!is_local_bridge(name)) all.push_back(fmt::format("{} ({})", name, address));
  }
  return fmt::format("{} has {}", host_name(), all.empty() ? "no IPv4 network" : join(all, ", "));
}

std::optional<std::string> why_unreachable(const std::string& host, int port) {
  const addrinfo wanted{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  const int status = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &wanted, &first);
  if (status == EAI_AGAIN) return "the name server does not answer";
  if (status != 0) return gai_strerror(status);
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(first, freeaddrinfo);
  long count = 0;
  for (const addrinfo* entry = first; entry != nullptr; entry = entry->ai_next) ++count;
  int error = 0;
  for (const addrinfo* entry = first; entry != nullptr; entry = entry->ai_next) {
    error = try_to_connect(*entry, std::max(1L, kConnectTimeoutS / count));
    if (error == 0 || error == ECONNREFUSED || error == EINTR) return std::nullopt;
  }
  return std::strerror(error);
}

}  // namespace ddpbench
