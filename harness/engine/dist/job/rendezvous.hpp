#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/dist/job/store.hpp"

namespace ddpbench {

/// Small exchanges among ranks 0 to size - 1, through the store. All make the same calls in the
/// same order; `name` keeps one rendezvous's keys apart from every other's in the job.
class Rendezvous {
 public:
  Rendezvous(Store store, std::string name, int rank, int size)
      : store_(std::move(store)), name_(std::move(name)), rank_(rank), size_(size) {}

  int rank() const { return rank_; }
  int size() const { return size_; }
  const std::string& name() const { return name_; }
  const Store& store() const { return store_; }

  /// Every rank's bytes, by rank. message.hpp sends other values.
  std::vector<std::string> all_gather(const std::string& own);
  void barrier() { all_gather(""); }

  /// A broadcast in two halves. Rank 0 calls send_from_rank_0(), which does not wait for the
  /// others. Later every rank, rank 0 too, calls receive_from_rank_0() to get that text.
  void send_from_rank_0(const std::string& text);
  std::string receive_from_rank_0();

 private:
  std::string key(std::int64_t round, int rank) const;

  Store store_;
  std::string name_;
  int rank_;
  int size_;
  std::int64_t round_ = 0;
  std::int64_t received_ = 0;
  std::string sent_;
};

}  // namespace ddpbench
