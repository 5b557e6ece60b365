#pragma once

#include <c10/util/intrusive_ptr.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/dist/job/launch.hpp"

namespace c10d {
class Store;
}

namespace ddpbench {

/// A connection to the job's c10d key-value store, through which ranks talk without NCCL. Waits
/// have no timeout, because the job's watchdog ends a stalled job. A wait blocks the whole
/// connection, so each thread needs its own.
class Store {
 public:
  /// Rank 0 hosts the store unless torchrun does; on loopback when all ranks share a host.
  static Store open(const Launch& launch);
  Store connect_again() const;

  void set(const std::string& key, const std::string& value) const;
  /// Returns the key's value afterwards: `value` unless another rank was first.
  std::string set_if_absent(const std::string& key, const std::string& value) const;
  std::string wait_for(const std::string& key) const;
  std::vector<std::string> wait_for(const std::vector<std::string>& keys) const;
  std::optional<std::string> find(const std::string& key) const;
  void erase(const std::string& key) const;
  /// Any rank may push to a queue, but only one connection may pop from it.
  void push(const std::string& queue, const std::string& value) const;
  std::vector<std::string> pop_all(const std::string& queue) const;

  /// For a process group, whose keys all get `prefix`.
  c10::intrusive_ptr<c10d::Store> for_c10d(const std::string& prefix) const;

 private:
  struct Connection;
  explicit Store(std::shared_ptr<Connection> connection) : connection_(std::move(connection)) {}

  std::shared_ptr<Connection> connection_;
};

}  // namespace ddpbench
