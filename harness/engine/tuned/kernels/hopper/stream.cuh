#pragma once

#include <algorithm>

#include "engine/tuned/kernels/hopper/endings.cuh"

// In Hopper's products, a block keeps the weights of its channels in shared memory, and streams
// tiles of 64 rows past them. As it lives long, it can also add up what the next layer needs.
namespace ddpbench {

/// How a block divides its shared memory, and the slots that each tile takes of its ring.
struct Layout {
  __host__ __device__ Layout(const ProductArguments& given, int width)
      : groups(width / kGroupChannels),
        operands(slices_of(given)),
        addend(given.addend.values != nullptr || given.extras.next.out != nullptr ? groups : 0),
        extra(given.extras.x != nullptr ? groups : partners_depth(given.extras) / kProductMultiple),
        weights(groups * (operands + given.extras.next.channels / kGroupChannels)) {}

  /// The weights come first, then the ring, the factors and the ring's barriers.
  __host__ __device__ int factors_at(int slots) const { return (weights + slots) * kSlotBytes; }
  __host__ __device__ int barriers_at(int slots) const {
    return factors_at(slots) + groups * kFactorBytes;
  }
  int bytes(int slots) const { return barriers_at(slots) + slots * Ring::kBarrierBytes; }
  int slots_within(int most_bytes) const {
    return std::min(24, (most_bytes - bytes(0)) / (kSlotBytes + Ring::kBarrierBytes));
  }

  int groups;  ///< Of 64 channels.
  int operands;
  int addend;   ///< A chain also passes its first result on in these.
  int extra;    ///< For x or the partners.
  int weights;  ///< Outside the ring.
};

/// How many slices are multiplied at a time. More take fewer waits, but hold up more of the ring.
__device__ inline int batch_for(const ProductArguments& given, int slots) {
  const int depths = (given.first.depth | given.second.depth) / kProductMultiple;
  if (depths % 4 == 0 && slots >= 12) return 4;
  return depths % 2 == 0 && slots >= 6 ? 2 : 1;
}

/// What both kinds of group know: the block's channels and tiles, and its ring.
class Stream {
 public:
  __device__ Stream(const ProductArguments& arguments, const ProductPlan& plan)
      : given(arguments),
        layout(given, plan.width),
        ring(dynamic_shared() + layout.weights * kSlotVec8s,
             shared_at<Barrier>(layout.barriers_at(plan.stages)), plan.stages),
        part(static_cast<int>(blockIdx.x) / (given.shape.channels / plan.width)),
        first_channel(static_cast<int>(blockIdx.x) % (given.shape.channels / plan.width) *
                      plan.width),
        batch(batch_for(given, plan.stages)),
        parts_(plan.parts),
        all_tiles_((given.shape.rows + kSlotRows - 1) / kSlotRows) {}

  __device__ int tiles() const { return (all_tiles_ - part + parts_ - 1) / parts_; }

  /// A result with an addend is written from the last rows to the first, and its reader starts at
  /// the first, so that each finds the other's last work in the L2 cache.
  __device__ TileRows rows_of(int tile) const {
    const int place = part + tile * parts_;
    const int first = (layout.addend > 0 ? all_tiles_ - 1 - place : place) * kSlotRows;
    return {first, place < all_tiles_ ? given.shape.rows - first : 0};
  }

  __device__ void fetch() {
    const int each = layout.operands + layout.addend + layout.extra;
    ring.fill(tiles() * each, kGroupWarps,
              [&](uint4* slot, int number) { fetch(slot, rows_of(number / each), number % each); });
  }

  __device__ uint4* weights(int group, int slice) const {
    return dynamic_shared() + (group * layout.operands + slice) * kSlotVec8s;
  }

  /// By one group. It must still await the copies.
  __device__ void fetch_weights(int group, float* bias) const {
    const int channel = first_channel + group * kGroupChannels;
    for (int slice = group_thread() / 32; slice < layout.operands; slice += kGroupWarps) {
      const OperandSlice from(given, slice);
      start_slot(weights(group, slice), from.right, from.across,
                 [&](int row) { return channel + channel_at(row); });
    }
    if (group_thread() < kGroupChannels)
      bias[group_thread()] = bias_of(given, channel + group_thread());
  }

  const ProductArguments& given;
  Layout layout;
  Ring ring;
  int part;
  int first_channel;
  int batch;

 private:
  __device__ void fetch(uint4* slot, TileRows rows, int index) const {
    const auto row_at = [&](int row) { return row < rows.count ? rows.first + row : -1; };
    const int after_operands = index - layout.operands;
    const int after_addend = after_operands - layout.addend;
    const uint4* values =
        vectors(after_addend < 0 ? given.addend.values : given.extras.x) +
        (first_channel / kVec8 + (after_addend < 0 ? after_operands : after_addend) * kSliceVec8s);
    int across = given.shape.channels / kVec8;
    if (after_operands < 0) {
      const OperandSlice from(given, index);
      values = from.left;
      across = from.across;
    } else if (after_addend >= 0 && given.extras.x == nullptr) {
      const Partner& first = given.extras.partners[0];
      const bool in_first = after_addend * kProductMultiple < first.depth;
      values = in_first ? vectors(first.values) + after_addend * kSliceVec8s
                        : vectors(given.extras.partners[1].values);
      across = in_first ? first.depth / kVec8 : kSliceVec8s;
    } else if (after_addend < 0 && given.addend.values == nullptr) {
      return;
    } else if (after_addend < 0 && given.addend.stride > 1) {
      // Finding such a row takes divisions, which the lanes share out.
      const auto find = [&](int row) {
        return row < rows.count ? addend_row(given.addend, rows.first + row, given.shape.side) : -1;
      };
      const int upper = find(lane());
      const int lower = find(32 + lane());
      return start_slot(slot, values, across, [&](int row) {
        return static_cast<int>(from_lane(row < 32 ? upper : lower, row % 32));
      });
    }
    start_slot(slot, values, across, row_at);
  }

  int parts_;
  int all_tiles_;
};

// For a product with `extras.next`.
void add_chain_plan(std::vector<ProductPlan>& plans, const ProductArguments& arguments,
                    GpuKind gpu);
void launch_chain(const ProductArguments& arguments, const ProductPlan& plan);

}  // namespace ddpbench
