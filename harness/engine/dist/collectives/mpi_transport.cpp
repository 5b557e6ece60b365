// Only the C interface is linked.
#define OMPI_SKIP_MPICXX
#define MPICH_SKIP_MPICXX

#include <fmt/format.h>
#include <mpi.h>

#include <stdexcept>

#include "engine/dist/collectives/transport.hpp"
#include "engine/dist/job/mpi_world.hpp"
#include "support/files.hpp"
#include "support/system.hpp"

namespace ddpbench {
namespace {

// MPI counts are ints.
constexpr std::size_t kMpiPieceBytes = 1024 * kMiB;
constexpr std::size_t kRingBytesPerRank = 2048;
constexpr double kSpinMs = 0.05;
constexpr double kLongestSleepMs = 0.5;

/// Starts a collective and waits for it. MPI_Wait would spin and take the core from ranks that
/// compute. We sleep instead, for a fiftieth of the time waited so far, which lengthens the wait by
/// a few percent at most.
void run_and_wait(const auto& start) {
  MPI_Request request = MPI_REQUEST_NULL;
  mpi::check(start(&request));
  const double began = host_ms();
  double last_sleep = began;
  while (true) {
    int done = 0;
    const double before = host_ms();
    mpi::check(MPI_Test(&request, &done, MPI_STATUS_IGNORE));
    if (done != 0) return;
    const double now = host_ms();
    // A slow MPI_Test has moved data, and more is likely to be waiting, so do not sleep yet.
    if (now - before > kSpinMs / 5) last_sleep = now;
    if (now - last_sleep < kSpinMs / 5 || now - began < kSpinMs) continue;
    sleep_ms(std::min(kLongestSleepMs, (now - began) / 50));
    last_sleep = host_ms();
  }
}

template <c10::ScalarType kType>
// NOLINTNEXTLINE(readability-non-const-parameter): the signature is MPI's.
void add_16_bit(void* addend, void* sum, int* count, MPI_Datatype* /*type*/) {
  add_values(sum, addend, static_cast<std::size_t>(*count), kType);
}

class MpiTransport final : public Transport {
 public:
  explicit MpiTransport(const std::vector<int>& ranks) : size_(ranks.size()) {
    MPI_Group world = MPI_GROUP_NULL;
    MPI_Group members = MPI_GROUP_NULL;
    mpi::check(MPI_Comm_group(MPI_COMM_WORLD, &world));
    mpi::check(MPI_Group_incl(world, static_cast<int>(size_), ranks.data(), &members));
    mpi::check(MPI_Comm_create_group(MPI_COMM_WORLD, members, 0, &communicator_));
    mpi::check(MPI_Comm_rank(communicator_, &rank_));
    MPI_Group_free(&members);
    MPI_Group_free(&world);
    mpi::check(MPI_Op_create(add_16_bit<c10::kHalf>, 1, &add_half_));
    mpi::check(MPI_Op_create(add_16_bit<c10::kBFloat16>, 1, &add_bfloat16_));
  }
  ~MpiTransport() override {
    MPI_Op_free(&add_half_);
    MPI_Op_free(&add_bfloat16_);
    MPI_Comm_free(&communicator_);
  }
  MpiTransport(const MpiTransport&) = delete;
  MpiTransport& operator=(const MpiTransport&) = delete;

  std::string name() const override { return "mpi"; }

  void all_reduce(Bytes values, c10::ScalarType type) override {
    const auto sum = sum_of(type);
    in_chunks(values, kMpiPieceBytes, [&](Bytes piece) {
      if (piece.size() >= kRingBytesPerRank * size_) return ring_all_reduce(piece, type);
      const auto count = static_cast<int>(piece.size() / c10::elementSize(type));
      run_and_wait([&](MPI_Request* request) {
        return MPI_Iallreduce(MPI_IN_PLACE, piece.data(), count, sum.first, sum.second,
                              communicator_, request);
      });
    });
  }

  void broadcast(Bytes values, int root) override {
    in_chunks(values, kMpiPieceBytes, [&](Bytes piece) {
      run_and_wait([&](MPI_Request* request) {
        return MPI_Ibcast(piece.data(), static_cast<int>(piece.size()), MPI_BYTE, root,
                          communicator_, request);
      });
    });
  }

  void all_gather(Bytes all, Bytes own) override {
    const auto count = static_cast<int>(own.size());
    run_and_wait([&](MPI_Request* request) {
      return MPI_Iallgather(own.data(), count, MPI_BYTE, all.data(), count, MPI_BYTE, communicator_,
                            request);
    });
  }

 private:
  /// NCCL's algorithm for large messages, in which each link carries 2(n-1)/n times the message.
  /// Open MPI's non-blocking all-reduce in place is a tree that takes 2 log2(n) times as long as
  /// sending it, so its bus bandwidth would not be that of the link.
  void ring_all_reduce(Bytes values, c10::ScalarType type) {
    const std::size_t width = c10::elementSize(type);
    const std::size_t count = values.size() / width;
    const auto part = [&](std::size_t behind) {
      const std::size_t i = (static_cast<std::size_t>(rank_) + 2 * size_ - behind) % size_;
      const std::size_t first = count * i / size_;
      return values.subspan(first * width, (count * (i + 1) / size_ - first) * width);
    };
    for (std::size_t turn = 0; turn + 1 < size_; ++turn) {
      const Bytes sum = part(turn + 1);
      if (received_.size() < sum.size()) received_.resize(sum.size());
      pass_on(part(turn), Bytes(received_).first(sum.size()));
      add_values(sum.data(), received_.data(), sum.size() / width, type);
    }
    for (std::size_t turn = size_ - 1; turn + 2 < 2 * size_; ++turn) {
      pass_on(part(turn), part(turn + 1));
    }
  }

  /// Sends to the next rank while receiving from the one before.
  void pass_on(Bytes out, Bytes in) {
    const int size = static_cast<int>(size_);
    MPI_Request sending = MPI_REQUEST_NULL;
    mpi::check(MPI_Isend(out.data(), static_cast<int>(out.size()), MPI_BYTE, (rank_ + 1) % size, 0,
                         communicator_, &sending));
    run_and_wait([&](MPI_Request* request) {
      return MPI_Irecv(in.data(), static_cast<int>(in.size()), MPI_BYTE, (rank_ + size - 1) % size,
                       0, communicator_, request);
    });
    run_and_wait([&](MPI_Request* request) {
      *request = sending;
      return MPI_SUCCESS;
    });
  }

  std::pair<MPI_Datatype, MPI_Op> sum_of(c10::ScalarType type) const {
    if (type == c10::kFloat) return {MPI_FLOAT, MPI_SUM};
    if (type == c10::kDouble) return {MPI_DOUBLE, MPI_SUM};
    if (type == c10::kHalf) return {MPI_UINT16_T, add_half_};
    if (type == c10::kBFloat16) return {MPI_UINT16_T, add_bfloat16_};
    throw std::logic_error(fmt::format("cannot sum values of type {}", c10::toString(type)));
  }

  std::size_t size_;
  int rank_ = 0;
  std::vector<std::byte> received_;
  MPI_Comm communicator_ = MPI_COMM_NULL;
  MPI_Op add_half_ = MPI_OP_NULL;
  MPI_Op add_bfloat16_ = MPI_OP_NULL;
};

}  // namespace

std::unique_ptr<Transport> make_mpi_transport(const std::vector<int>& ranks) {
  return std::make_unique<MpiTransport>(ranks);
}

}  // namespace ddpbench
