#include "engine/dist/job/rendezvous.hpp"

#include <fmt/format.h>

namespace ddpbench {

std::string Rendezvous::key(std::int64_t round, int rank) const {
  return fmt::format("{}/{}/{}", name_, round, rank);
}

std::vector<std::string> Rendezvous::all_gather(const std::string& own) {
  if (size_ == 1) return {own};
  std::vector<std::string> keys;
  keys.reserve(static_cast<std::size_t>(size_));
  for (int rank = 0; rank < size_; ++rank) keys.push_back(key(round_, rank));
  store_.set(key(round_, rank_), own);
  auto all = store_.wait_for(keys);
  // Everyone has written this round, so everyone has read the one before.
  if (round_ > 0) store_.erase(key(round_ - 1, rank_));
  ++round_;
  return all;
}

void Rendezvous::send_from_rank_0(const std::string& text) {
  sent_ = text;
  if (size_ > 1) store_.set(fmt::format("{}/news/{}", name_, received_), text);
}

std::string Rendezvous::receive_from_rank_0() {
  const std::int64_t number = received_++;
  return rank_ == 0 ? sent_ : store_.wait_for(fmt::format("{}/news/{}", name_, number));
}

}  // namespace ddpbench
