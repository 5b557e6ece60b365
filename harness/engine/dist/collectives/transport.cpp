#include "engine/dist/collectives/transport.hpp"

#include <cstring>
#include <stdexcept>

#include "engine/dist/job/rendezvous.hpp"
#include "support/files.hpp"

namespace ddpbench {
namespace {

// The store refuses values above 8 MiB.
constexpr std::size_t kStorePieceBytes = 4 * kMiB;

template <class Value>
void add_as(void* sum, const void* addend, std::size_t count) {
  auto* out = static_cast<Value*>(sum);
  const auto* in = static_cast<const Value*>(addend);
  for (std::size_t i = 0; i < count; ++i) out[i] += in[i];
}

std::string as_text(Transport::Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

class StoreTransport final : public Transport {
 public:
  explicit StoreTransport(Rendezvous rendezvous) : rendezvous_(std::move(rendezvous)) {}

  std::string name() const override { return "store"; }

  void all_reduce(Bytes values, c10::ScalarType type) override {
    if (rendezvous_.size() == 1) return;
    in_chunks(values, kStorePieceBytes, [&](Bytes piece) {
      const auto pieces = rendezvous_.all_gather(as_text(piece));
      std::memcpy(piece.data(), pieces[0].data(), piece.size());
      for (std::size_t rank = 1; rank < pieces.size(); ++rank) {
        add_values(piece.data(), pieces[rank].data(), piece.size() / c10::elementSize(type), type);
      }
    });
  }

  void broadcast(Bytes values, int root) override {
    if (rendezvous_.size() == 1) return;
    in_chunks(values, kStorePieceBytes, [&](Bytes piece) {
      const auto pieces = rendezvous_.all_gather(rendezvous_.rank() == root ? as_text(piece) : "");
      std::memcpy(piece.data(), pieces.at(root).data(), piece.size());
    });
  }

  void all_gather(Bytes all, Bytes own) override {
    for (const std::string& piece : rendezvous_.all_gather(as_text(own))) {
      std::memcpy(all.data(), piece.data(), own.size());
      all = all.subspan(own.size());
    }
  }

 private:
  Rendezvous rendezvous_;
};

}  // namespace

std::unique_ptr<Transport> make_store_transport(Rendezvous rendezvous) {
  return std::make_unique<StoreTransport>(std::move(rendezvous));
}

void add_values(void* sum, const void* addend, std::size_t count, c10::ScalarType type) {
  switch (type) {
    case c10::kFloat:
      return add_as<float>(sum, addend, count);
    case c10::kDouble:
      return add_as<double>(sum, addend, count);
    case c10::kHalf:
      return add_as<c10::Half>(sum, addend, count);
    case c10::kBFloat16:
      return add_as<c10::BFloat16>(sum, addend, count);
    default:
      throw std::logic_error(std::string("cannot sum values of type ") + c10::toString(type));
  }
}

}  // namespace ddpbench
