#include "engine/dist/job/chunks.hpp"

#include "support/files.hpp"

namespace ddpbench {
namespace {

constexpr std::size_t kChunkBytes = 4 * kMiB;

std::string chunk_key(const std::string& key, int chunk) {
  return key + "/" + std::to_string(chunk);
}

}  // namespace

// The key itself holds the number of chunks, and is set last.
void set_in_chunks(const Store& store, const std::string& key, const std::string& bytes) {
  int count = 0;
  for (std::size_t at = 0; at < bytes.size(); at += kChunkBytes) {
    store.set(chunk_key(key, count++), bytes.substr(at, kChunkBytes));
  }
  store.set(key, std::to_string(count));
}

std::string wait_for_chunks(const Store& store, const std::string& key) {
  std::string bytes;
  for (int chunk = 0, count = std::stoi(store.wait_for(key)); chunk < count; ++chunk) {
    bytes += store.wait_for(chunk_key(key, chunk));
  }
  return bytes;
}

void erase_chunks(const Store& store, const std::string& key) {
  for (int chunk = std::stoi(store.wait_for(key)); chunk-- > 0;) store.erase(chunk_key(key, chunk));
  store.erase(key);
}

}  // namespace ddpbench
