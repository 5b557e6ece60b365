// The end of a bottleneck and the first convolution of the next, in one kernel for an H100. The
// wide tensor between them is written, but not read again. That needs all its channels in one
// block.

#include "engine/tuned/kernels/hopper/stream.cuh"

namespace ddpbench {
namespace {

constexpr int kChainWidth = 256;
constexpr int kWideTiles = kChainWidth / kGroupChannels;
constexpr int kChainGroups = 2;
constexpr int kOwnTiles = kWideTiles / kChainGroups;

/// A group takes half the channels of the first product, and 64 of the second. If that has only 64,
/// the groups take turns.
template <HalfType Type>
class ChainGroup {
 public:
  __device__ ChainGroup(Stream& stream, int group, float* biases)
      : stream_(stream),
        next_(stream.given.extras.next),
        group_(group),
        next_tile_(next_.channels > kGroupChannels ? group : 0),
        biases_(biases) {}

  __device__ __forceinline__ void run() {
    ProductArguments second;
    second.shape.channels = next_.channels;
    second.out = next_.out;
    second.extras.moments = next_.moments;
    MomentsEnding<Type> ending(second, next_tile_ * kGroupChannels, nullptr);
    fetch_weights();
    const int tiles = stream_.tiles();
#pragma unroll 1
    for (int tile = 0; tile < tiles; ++tile) {
      const TileRows rows = stream_.rows_of(tile);
      multiply_first();
      stream_.ring.await(kWideTiles);
#pragma unroll
      for (int i = 0; i < kOwnTiles; ++i) finish_first(sums_[i], group_ * kOwnTiles + i, rows);
      publish_tiles();
      await_groups(kChainGroups);
      const bool has_turn = next_.channels > kGroupChannels || tile % kChainGroups == group_;
      if (has_turn) multiply_second();
      stream_.ring.release(kWideTiles);
      if (has_turn) finish_tile(ending, rows, sums_[0], nullptr);
    }
    // The sums overwrite the weights.
    await_groups(kChainGroups);
    ending.store_sums();
  }

 private:
  __device__ uint4* next_weights(int tile, int slice) const {
    return stream_.weights(kWideTiles, tile * kWideTiles + slice);
  }

  __device__ void fetch_weights() const {
    for (int tile = group_ * kOwnTiles; tile < (group_ + 1) * kOwnTiles; ++tile) {
      stream_.fetch_weights(tile, biases_ + tile * kGroupChannels);
    }
    if (next_tile_ == group_) {
      const int slice = group_thread() / 32;
      start_slot(next_weights(group_, slice), vectors(next_.right) + slice * kSliceVec8s,
                 kChainWidth / kVec8,
                 [&](int row) { return group_ * kGroupChannels + channel_at(row); });
    }
    await_own_slots();
    await_groups(kChainGroups);
  }

  __device__ __forceinline__ void multiply_first() {
#pragma unroll 1
    for (int slice = 0; slice < stream_.layout.operands; ++slice) {
      stream_.ring.await(1);
      publish_tiles();
#pragma unroll
      for (int i = 0; i < kOwnTiles; ++i) {
        start_product<Type, false>(sums_[i], stream_.ring[0],
                                   stream_.weights(group_ * kOwnTiles + i, slice), slice > 0);
      }
#pragma unroll
      for (int i = 0; i < kOwnTiles; ++i) await_product(sums_[i]);
      stream_.ring.release(1);
    }
  }

  /// The result takes the addend's place.
  __device__ __forceinline__ void finish_first(const float* sums, int tile, TileRows rows) const {
    ReluEnding<Type> ending(stream_.given, tile * kGroupChannels, nullptr);
    uint4* slot = stream_.ring[tile];
    uint4 pieces[kPieces];
    apply_ending(ending, rows, sums, biases_ + tile * kGroupChannels,
                 stream_.given.addend.values != nullptr, slot, nullptr, pieces);
#pragma unroll
    for (int k = 0; k < kPieces; ++k) slot[own_place(k)] = pieces[k];
    ending.store(rows, pieces);
    ending.end_tile(rows);
  }

  __device__ __forceinline__ void multiply_second() {
#pragma unroll
    for (int slice = 0; slice < kWideTiles; ++slice) {
      start_product<Type, false>(sums_[0], stream_.ring[slice], next_weights(next_tile_, slice),
                                 slice > 0);
    }
    await_product(sums_[0]);
  }

  Stream& stream_;
  const NextProduct& next_;
  int group_;
  int next_tile_;
  float* biases_;
  float sums_[kOwnTiles][kTileSums] = {};
};

template <HalfType Type>
__global__ void __launch_bounds__((kChainGroups + 1) * kGroupThreads, 1)
    fused_product_chain(const ProductArguments given, const ProductPlan plan) {
  Stream stream(given, plan);
  const int group = own_group();
  if (group == 0) stream.ring.set_up(kChainGroups);
  __syncthreads();
  follow_earlier_kernels();
  if (group == kChainGroups) {
    keep_registers<72>();
    stream.fetch();
  } else {
    take_registers<216>();
    ChainGroup<Type>(stream, group, shared_at<float>(stream.layout.factors_at(plan.stages))).run();
  }
}

}  // namespace

void add_chain_plan(std::vector<ProductPlan>& plans, const ProductArguments& arguments,
                    GpuKind gpu) {
  const int slots = Layout(arguments, kChainWidth).slots_within(gpu.shared_bytes_each(1));
  if (arguments.shape.channels != kChainWidth || arguments.relu_mask == nullptr ||
      arguments.first_scale != 1 ||
      arguments.extras.next.channels > kChainGroups * kGroupChannels || slots < 2 * kWideTiles) {
    return;
  }
  plans.push_back({MatrixUnit::hopper, kChainWidth, slots,
                   std::min(multiprocessors(), divide_up(arguments.shape.rows, kSlotRows))});
}

void launch_chain(const ProductArguments& arguments, const ProductPlan& plan) {
  with_type(arguments.shape.type, [&](auto type) {
    launch(fused_product_chain<decltype(type)::value>, dim3(plan.parts),
           (kChainGroups + 1) * kGroupThreads, Layout(arguments, plan.width).bytes(plan.stages),
           arguments, plan);
  });
}

}  // namespace ddpbench
