#include "engine/dist/job/store.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <sys/socket.h>

#include <cstring>
#include <map>
#include <torch/csrc/distributed/c10d/PrefixStore.hpp>
#include <torch/csrc/distributed/c10d/TCPStore.hpp>

#include "engine/dist/job/mpi_world.hpp"
#include "engine/dist/job/network.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

constexpr const char* kLoopback = "127.0.0.1";
constexpr std::chrono::hours kNoDeadline{24 * 20};

// The store of torchrun 2.7 drops a connection if a read fills its 64 KiB buffer and nothing more
// has arrived. So a long value goes there piece by piece, under a second key. The first key then
// holds only that key's suffix.
constexpr std::size_t kPieceBytes = 60'000;
constexpr const char* kLongSuffix = "/ddpbench-long-value";

std::vector<std::uint8_t> to_bytes(const std::string& text) { return {text.begin(), text.end()}; }
std::string to_text(const std::vector<std::uint8_t>& bytes) { return {bytes.begin(), bytes.end()}; }

/// Binds `port`, or a free one if it is 0, and writes back which.
int listen_on_loopback(std::uint16_t& port) {
  sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(port)};
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t length = sizeof address;
  const int on = 1;
  const int descriptor = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (descriptor < 0 || setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
      bind(descriptor, generic, length) != 0 || listen(descriptor, SOMAXCONN) != 0 ||
      getsockname(descriptor, generic, &length) != 0) {
    throw std::runtime_error(fmt::format(
        "cannot listen on port {}: {}; MASTER_PORT chooses another", port, std::strerror(errno)));
  }
  port = ntohs(address.sin_port);
  return descriptor;
}

c10d::TCPStoreOptions client_options(int port) {
  return {.port = static_cast<std::uint16_t>(port), .waitWorkers = false, .timeout = kNoDeadline};
}

/// c10d would retry in silence until the job's timeout.
void require_route_to_rank_0(const std::string& host, int port) {
  const auto reason = why_unreachable(host, port);
  if (!reason) return;
  throw std::runtime_error(
      fmt::format("cannot reach rank 0 at {} port {}: {}. Set MASTER_ADDR to an address of rank "
                  "0's host that all hosts reach, and check the firewall; {}",
                  host, port, *reason, describe_interfaces()));
}

}  // namespace

struct Store::Connection {
  std::string host;
  std::string prefix;
  c10::intrusive_ptr<c10d::TCPStore> tcp;
  bool in_pieces = false;
  std::map<std::string, std::int64_t> popped;  ///< How many values, by queue.
};

Store Store::open(const Launch& launch) {
  // c10d warns at length about every closed connection; the supervisor reports that in one line.
  if (!environment("TORCH_CPP_LOG_LEVEL")) FLAGS_caffe2_log_level = c10::GLOG_ERROR;

  const bool on_loopback = launch.single_host && !launch.launcher_hosts_store;
  auto connection = std::make_shared<Connection>();
  connection->prefix = fmt::format("ddpbench{}/", launch.attempt);
  connection->host = on_loopback ? kLoopback : launch.store_host.value_or(host_name());
  connection->in_pieces = launch.launcher_hosts_store;
  auto options = client_options(launch.store_port);
  if (launch.rank == 0 && !launch.launcher_hosts_store) {
    options.isServer = true;
    if (on_loopback) options.masterListenFd = listen_on_loopback(options.port);
    connection->tcp = c10::make_intrusive<c10d::TCPStore>(connection->host, options);
    options.port = connection->tcp->getPort();
  }
  if (launch.has_mpi) {
    connection->host = mpi::broadcast(connection->host);
    options.port =
        static_cast<std::uint16_t>(std::stoi(mpi::broadcast(std::to_string(options.port))));
  }
  if (!connection->tcp) {
    if (!launch.single_host && !launch.launcher_hosts_store) {
      require_route_to_rank_0(connection->host, options.port);
    }
    connection->tcp = c10::make_intrusive<c10d::TCPStore>(connection->host, options);
  }
  return Store(connection);
}

Store Store::connect_again() const {
  auto other = std::make_shared<Connection>(*connection_);
  other->tcp =
      c10::make_intrusive<c10d::TCPStore>(other->host, client_options(connection_->tcp->getPort()));
  return Store(other);
}

void Store::set(const std::string& key, const std::string& value) const {
  c10d::TCPStore& tcp = *connection_->tcp;
  const std::string name = connection_->prefix + key;
  if (!connection_->in_pieces || value.size() <= kPieceBytes) return tcp.set(name, to_bytes(value));
  tcp.deleteKey(name + kLongSuffix);
  for (std::size_t at = 0; at < value.size(); at += kPieceBytes) {
    tcp.append(name + kLongSuffix, to_bytes(value.substr(at, kPieceBytes)));
    tcp.check({name});  // Its answer shows that the piece was read.
  }
  tcp.set(name, to_bytes(kLongSuffix));
}

std::string Store::set_if_absent(const std::string& key, const std::string& value) const {
  return to_text(connection_->tcp->compareSet(connection_->prefix + key, {}, to_bytes(value)));
}

std::string Store::wait_for(const std::string& key) const {
  return wait_for(std::vector{key}).front();
}

std::vector<std::string> Store::wait_for(const std::vector<std::string>& keys) const {
  std::vector<std::string> texts;
  texts.reserve(keys.size());
  for (const std::string& key : keys) texts.push_back(connection_->prefix + key);
  const auto values = connection_->tcp->multiGet(texts);
  const auto mark = to_bytes(kLongSuffix);
  for (std::size_t i = 0; i < texts.size(); ++i) {
    texts[i] =
        to_text(values[i] == mark ? connection_->tcp->get(texts[i] + kLongSuffix) : values[i]);
  }
  return texts;
}

std::optional<std::string> Store::find(const std::string& key) const {
  if (!connection_->tcp->check({connection_->prefix + key})) return std::nullopt;
  return wait_for(key);
}

void Store::erase(const std::string& key) const {
  connection_->tcp->deleteKey(connection_->prefix + key);
  if (connection_->in_pieces) connection_->tcp->deleteKey(connection_->prefix + key + kLongSuffix);
}

// A queue is a counter and a key for each value. c10d's own queues are missing from the store of
// torchrun 2.7 and older, which closes the connection when it is asked for one.
void Store::push(const std::string& queue, const std::string& value) const {
  const std::int64_t number = connection_->tcp->add(connection_->prefix + queue, 1);
  set(fmt::format("{}/{}", queue, number), value);
}

std::vector<std::string> Store::pop_all(const std::string& queue) const {
  const std::int64_t pushed = connection_->tcp->add(connection_->prefix + queue, 0);
  std::vector<std::string> keys;
  for (std::int64_t& popped = connection_->popped[queue]; popped < pushed;) {
    keys.push_back(fmt::format("{}/{}", queue, ++popped));
  }
  if (keys.empty()) return {};
  std::vector<std::string> values = wait_for(keys);
  for (const std::string& key : keys) erase(key);
  return values;
}

c10::intrusive_ptr<c10d::Store> Store::for_c10d(const std::string& prefix) const {
  return c10::make_intrusive<c10d::PrefixStore>(connection_->prefix + prefix, connection_->tcp);
}

}  // namespace ddpbench
