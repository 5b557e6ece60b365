#pragma once

#include <c10/core/ScalarType.h>

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace ddpbench {

class Rendezvous;

/// Blocking collectives over host memory.
class Transport {
 public:
  using Bytes = std::span<std::byte>;

  virtual ~Transport() = default;

  virtual std::string name() const = 0;
  /// Sums floating-point values; every rank gets the same bits.
  virtual void all_reduce(Bytes values, c10::ScalarType type) = 0;
  virtual void broadcast(Bytes values, int root) = 0;
  virtual void all_gather(Bytes all, Bytes own) = 0;
};

/// Through MPI, among these ranks, which all call this. The collectives yield the core while they
/// wait. Only one thread at a time may use MPI.
std::unique_ptr<Transport> make_mpi_transport(const std::vector<int>& ranks);

/// Through the c10d store, for CPU ranks without an MPI world. It is slow, and meant for tests.
std::unique_ptr<Transport> make_store_transport(Rendezvous rendezvous);

/// `sum += addend`, as `count` values of a floating-point type.
void add_values(void* sum, const void* addend, std::size_t count, c10::ScalarType type);

/// Calls `send` on consecutive pieces of at most `limit` bytes.
void in_chunks(Transport::Bytes bytes, std::size_t limit, const auto& send) {
  for (std::size_t at = 0; at < bytes.size(); at += limit) {
    send(bytes.subspan(at, std::min(limit, bytes.size() - at)));
  }
}

}  // namespace ddpbench
