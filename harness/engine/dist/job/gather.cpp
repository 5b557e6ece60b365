#include "engine/dist/job/gather.hpp"

#include <fmt/format.h>

#include "engine/dist/job/chunks.hpp"

namespace ddpbench {

std::vector<std::string> gather_on_rank_0(Rendezvous& rendezvous, std::string own) {
  const auto key = [&](int rank) { return fmt::format("{}/pieces/{}", rendezvous.name(), rank); };
  std::vector<std::string> all;
  if (rendezvous.rank() == 0) {
    all.push_back(std::move(own));
    for (int rank = 1; rank < rendezvous.size(); ++rank) {
      all.push_back(wait_for_chunks(rendezvous.store(), key(rank)));
      erase_chunks(rendezvous.store(), key(rank));
    }
  } else {
    set_in_chunks(rendezvous.store(), key(rendezvous.rank()), own);
  }
  rendezvous.barrier();
  return all;
}

}  // namespace ddpbench
