#include "engine/data/sources/sampler.hpp"

#include <algorithm>
#include <bit>

#include "engine/data/transforms/random.hpp"

namespace ddpbench {

// A Feistel network permutes the next power of four; it is applied again while the result lies
// outside the range (Black and Rogaway, "Ciphers with Arbitrary Finite Domains", 2002).
std::size_t shuffled(std::size_t place, std::size_t size, std::uint64_t key) {
  constexpr int kRounds = 8;
  constexpr int kLeastHalfBits = 3;  // narrower networks favour some orders
  const int half_bits = std::max(kLeastHalfBits, static_cast<int>(std::bit_width(size) + 1) / 2);
  const std::uint64_t mask = (std::uint64_t{1} << half_bits) - 1;
  do {
    Random round_keys({key});
    std::uint64_t left = place >> half_bits;
    std::uint64_t right = place & mask;
    for (int round = 0; round < kRounds; ++round) {
      left ^= scramble(right ^ round_keys.bits()) & mask;
      std::swap(left, right);
    }
    place = (left << half_bits) | right;
  } while (place >= size);
  return place;
}

std::size_t Sampler::at(std::uint64_t position) const {
  const std::size_t per_rank = (size + world_size - 1) / world_size;
  const std::uint64_t epoch = position / per_rank;
  const std::size_t place = (position % per_rank) * world_size + rank;
  return shuffled(place % size, size, Random({seed, epoch}).bits());
}

}  // namespace ddpbench
