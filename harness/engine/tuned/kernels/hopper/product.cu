// The product for an H100.

#include <algorithm>

#include "engine/tuned/kernels/hopper/stream.cuh"

namespace ddpbench {
namespace {

/// Deeper partners' sums would not fit the registers.
constexpr int kDeepestPartners = 128;

/// One computing group. `Outer` is the partners' depth in slots.
template <class End, int Outer>
class GroupProduct {
 public:
  __device__ GroupProduct(Stream& stream, int group, float* factors)
      : stream_(stream),
        given_(stream.given),
        group_(group),
        first_channel_(stream.first_channel + group * kGroupChannels),
        bias_(factors),
        ending_(given_, first_channel_, factors + kGroupChannels) {}

  __device__ __forceinline__ void run() {
    ending_.look_ahead(stream_.rows_of(0));
    stream_.fetch_weights(group_, bias_);
    await_own_slots();
    await_own_group();
    const int tiles = stream_.tiles();
    const int others = stream_.layout.addend + stream_.layout.extra;
#pragma unroll 1
    for (int tile = 0; tile < tiles; ++tile) {
      ending_.look_ahead(stream_.rows_of(tile + 1));
      if (stream_.batch == 4) multiply<4>();
      if (stream_.batch == 2) multiply<2>();
      if (stream_.batch == 1) multiply<1>();
      stream_.ring.await(others);
      finish(stream_.rows_of(tile));
      stream_.ring.release(others);
    }
    if constexpr (Outer > 0) store_outer();
    // The sums overwrite what other groups may still need.
    await_groups(stream_.layout.groups);
    ending_.store_sums();
  }

 private:
  static constexpr HalfType kType = End::kType;

  template <int Batch>
  __device__ __forceinline__ void multiply() {
#pragma unroll 1
    for (int slice = 0; slice < stream_.layout.operands; slice += Batch) {
      stream_.ring.await(Batch);
      publish_tiles();
#pragma unroll
      for (int i = 0; i < Batch; ++i) {
        start_product<kType, false>(sums_, stream_.ring[i], stream_.weights(group_, slice + i),
                                    slice + i > 0);
      }
      await_product(sums_);
      stream_.ring.release(Batch);
      if (ends_scaled_term(given_, slice + Batch - 1)) {
#pragma unroll
        for (float& sum : sums_) sum *= given_.first_scale;
      }
    }
  }

  __device__ void finish(TileRows rows) {
    const int addends = stream_.layout.addend;
    uint4* addend = stream_.ring[group_];
    uint4 pieces[kPieces];
    apply_ending(ending_, rows, sums_, bias_, Outer > 0 || addends > 0, addend,
                 stream_.ring[addends + group_], pieces);
    if constexpr (Outer > 0) {
      // The result takes the addend's place.
#pragma unroll
      for (int k = 0; k < kPieces; ++k) addend[own_place(k)] = pieces[k];
      publish_tiles();
      await_own_group();
#pragma unroll
      for (int i = 0; i < Outer; ++i)
        start_product<kType, true>(outer_[i], addend, stream_.ring[addends + i], true);
    }
    ending_.store(rows, pieces);
    ending_.end_tile(rows);
#pragma unroll
    for (int i = 0; i < Outer; ++i) await_product(outer_[i]);
  }

  __device__ void store_outer() const {
    constexpr int kDepth = Outer * kProductMultiple;
    float* out = given_.extras.outer_parts +
                 (stream_.part * given_.shape.channels + first_channel_) * kDepth;
#pragma unroll
    for (int i = 0; i < Outer; ++i) {
#pragma unroll
      for (int k = 0; k < kTileSums; k += 2) {
        const int column = i * kProductMultiple + k / 4 * 8 + thread() % kQuad * 2;
        *reinterpret_cast<float2*>(out + own_row(k % 4) * kDepth + column) = {outer_[i][k],
                                                                              outer_[i][k + 1]};
      }
    }
  }

  Stream& stream_;
  const ProductArguments& given_;
  int group_;
  int first_channel_;
  float* bias_;
  End ending_;
  float sums_[kTileSums] = {};
  float outer_[Outer > 0 ? Outer : 1][kTileSums] = {};
};

/// `Groups` is how many fit a multiprocessor's registers, with those that fetch.
template <class End, int Outer, int Groups>
__global__ void __launch_bounds__(Groups* kGroupThreads, 1)
    fused_product_hopper(const ProductArguments given, const ProductPlan plan) {
  Stream stream(given, plan);
  const int group = own_group();
  if (group == 0) stream.ring.set_up(stream.layout.groups);
  __syncthreads();
  follow_earlier_kernels();
  if (group == stream.layout.groups) return stream.fetch();
  float* factors = shared_at<float>(stream.layout.factors_at(plan.stages) + group * kFactorBytes);
  GroupProduct<End, Outer>(stream, group, factors).run();
}

struct Kernel {
  void (*function)(ProductArguments, ProductPlan);
  int groups;
};

template <class End, int Outer, int Groups>
constexpr Kernel kKernel = {fused_product_hopper<End, Outer, Groups>, Groups};

Kernel kernel_for(const ProductArguments& given) {
  Kernel kernel = {};
  with_type(given.shape.type, [&](auto type) {
    constexpr HalfType kType = decltype(type)::value;
    kernel = kKernel<GateEnding<kType>, 0, 5>;
    if (given.relu_mask != nullptr) kernel = kKernel<ReluEnding<kType>, 0, 5>;
    if (given.extras.moments != nullptr) kernel = kKernel<MomentsEnding<kType>, 0, 4>;
    if (given.extras.x != nullptr) kernel = kKernel<NormGradientEnding<kType>, 0, 4>;
    if (partners_depth(given.extras) == 64) kernel = kKernel<GateEnding<kType>, 1, 4>;
    if (partners_depth(given.extras) == 128) kernel = kKernel<GateEnding<kType>, 2, 3>;
  });
  return kernel;
}

}  // namespace

void add_hopper_plans(std::vector<ProductPlan>& plans, const ProductArguments& arguments,
                      GpuKind gpu) {
  const ProductExtras& extras = arguments.extras;
  if (partners_depth(extras) > 0 &&
      (arguments.addend.values == nullptr || partners_depth(extras) > kDeepestPartners)) {
    return;
  }
  if (extras.next.out != nullptr) return add_chain_plan(plans, arguments, gpu);
  for (const int width : {256, 128, 64}) {
    const Layout layout(arguments, width);
    const int fitting = kernel_for(arguments).groups / (layout.groups + 1);
    for (int blocks = fitting; blocks > 0 && arguments.shape.channels % width == 0; --blocks) {
      const int slots = layout.slots_within(gpu.shared_bytes_each(blocks));
      // The sums at the end need three slots for each group, and may take those of its weights.
      if (slots < std::max({kGroupWarps, (3 - layout.operands) * layout.groups,
                            layout.addend + layout.extra + 2}))
        continue;
      const int parts = blocks * multiprocessors() / (arguments.shape.channels / width);
      plans.push_back({MatrixUnit::hopper, width, slots,
                       std::clamp(parts, 1, divide_up(arguments.shape.rows, kSlotRows))});
      break;
    }
  }
}

void launch_hopper_product(const ProductArguments& arguments, const ProductPlan& plan) {
  if (arguments.extras.next.out != nullptr) return launch_chain(arguments, plan);
  const Layout layout(arguments, plan.width);
  launch(kernel_for(arguments).function, dim3(plan.parts * (arguments.shape.channels / plan.width)),
         (layout.groups + 1) * kGroupThreads, layout.bytes(plan.stages), arguments, plan);
}

}  // namespace ddpbench
