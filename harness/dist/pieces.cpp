#include "dist/pieces.hpp"

#include "support/files.hpp"

namespace ddpbench {
namespace {

constexpr std::size_t kPieceBytes = 4 * kMiB;

std::string piece_key(const std::string& key, int piece) {
  return key + "/" + std::to_string(piece);
}

}  // namespace

// The key itself holds the number of pieces, and is set last.
void set_in_pieces(const Store& store, const std::string& key, const std::string& bytes) {
  int count = 0;
  for (std::size_t at = 0; at < bytes.size(); at += kPieceBytes) {
    store.set(piece_key(key, count++), bytes.substr(at, kPieceBytes));
  }
  store.set(key, std::to_string(count));
}

std::string wait_for_pieces(const Store& store, const std::string& key) {
  std::string bytes;
  for (int piece = 0, count = std::stoi(store.wait_for(key)); piece < count; ++piece) {
    bytes += store.wait_for(piece_key(key, piece));
  }
  return bytes;
}

void erase_pieces(const Store& store, const std::string& key) {
  for (int piece = std::stoi(store.wait_for(key)); piece-- > 0;) store.erase(piece_key(key, piece));
  store.erase(key);
}

}  // namespace ddpbench
