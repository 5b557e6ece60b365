#include "studies/gather.hpp"

#include <fmt/format.h>

#include "support/files.hpp"

namespace ddpbench {

std::vector<std::string> gather_on_rank_0(Meeting& meeting, std::string own) {
  constexpr std::size_t kPieceBytes = 4 * kMiB;
  const auto key = [&](std::size_t rank, std::size_t at) {
    return fmt::format("{}/pieces/{}/{}", meeting.name(), rank, at);
  };
  const auto sizes = meeting.all_gather(std::to_string(own.size()));
  std::vector<std::string> all;
  if (meeting.rank() == 0) {
    all.resize(sizes.size());
    all[0] = std::move(own);
    for (std::size_t rank = 1; rank < sizes.size(); ++rank) {
      while (all[rank].size() < std::stoull(sizes[rank])) {
        const std::string piece = key(rank, all[rank].size());
        all[rank] += meeting.store().wait_for(piece);
        meeting.store().erase(piece);
      }
    }
  } else {
    for (std::size_t at = 0; at < own.size(); at += kPieceBytes) {
      meeting.store().set(key(static_cast<std::size_t>(meeting.rank()), at),
                          own.substr(at, kPieceBytes));
    }
  }
  meeting.barrier();
  return all;
}

}  // namespace ddpbench
