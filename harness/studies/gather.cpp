#include "studies/gather.hpp"

#include <fmt/format.h>

#include "dist/pieces.hpp"

namespace ddpbench {

std::vector<std::string> gather_on_rank_0(Meeting& meeting, std::string own) {
  const auto key = [&](int rank) { return fmt::format("{}/pieces/{}", meeting.name(), rank); };
  std::vector<std::string> all;
  if (meeting.rank() == 0) {
    all.push_back(std::move(own));
    for (int rank = 1; rank < meeting.size(); ++rank) {
      all.push_back(wait_for_pieces(meeting.store(), key(rank)));
      erase_pieces(meeting.store(), key(rank));
    }
  } else {
    set_in_pieces(meeting.store(), key(meeting.rank()), own);
  }
  meeting.barrier();
  return all;
}

}  // namespace ddpbench
