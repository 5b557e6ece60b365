#pragma once

#include <cstdint>

// The tuned engine's kernels. Each function queues one on the current stream, and takes pointers to
// device memory. Sums are added to what their buffer holds, so callers clear them once per pass.
namespace ddpbench {

enum class HalfType { fp16, bf16 };

/// Square NHWC activations, seen as a matrix with a row per pixel. `channels` is a multiple of 8.
struct Pixels {
  HalfType type = HalfType::fp16;
  int rows = 0;
  int channels = 0;
  int side = 1;
};

/// One BatchNorm layer. Between the kernel that makes a pair of sums and the one that uses it,
/// SyncBatchNorm adds the pair up over the ranks.
struct NormView {
  const float* weight = nullptr;
  const float* bias = nullptr;
  float* running_mean = nullptr;
  float* running_var = nullptr;
  float* weight_gradient = nullptr;
  float* bias_gradient = nullptr;
  double* moments = nullptr;        ///< Per channel: the sums of x, then those of x squared.
  double* gradient_sums = nullptr;  ///< The sums of dy, then those of dy (x - mean).
  double count = 0;                 ///< Values per channel, over all ranks.
  int ranks = 1;
  float momentum = 0;
  float epsilon = 0;
};

/// A second summand. With stride 2 it has a value only for even rows and columns of the image.
struct Addend {
  const void* values = nullptr;
  int stride = 1;
};

void launch_moments(Pixels shape, const void* x, double* moments);

/// Matrices one after the other. Their rows are `pitch` values apart, and aligned to 16 bytes.
struct Parts {
  const float* values = nullptr;
  int count = 0;
  int rows = 0;
  int columns = 0;
  int pitch = 0;
};
/// Writes their sum as a dense matrix.
void launch_add_parts(const Parts& parts, float* out);

struct NormalizeArguments {
  Pixels shape;
  const void* x = nullptr;
  NormView norm;
  const void* addend = nullptr;
  NormView addend_norm;  ///< If set, the addend goes through it first.
  void* out = nullptr;
  std::uint8_t* mask = nullptr;  ///< If set, gets a bit per value: whether it passed the ReLU.
};
/// out = relu(norm(x) + addend). Updates the running statistics.
void launch_normalize(const NormalizeArguments& arguments);

struct CentreArguments {
  Pixels shape;  ///< Of `out`, which takes every `stride`-th row and column of the image.
  const void* x = nullptr;
  int x_side = 1;
  int stride = 1;
  NormView norm;  ///< If set, x goes through it and a ReLU first.
  void* out = nullptr;
  float* pivot = nullptr;       ///< Gets what was taken off each channel: the mean of a sample.
  double* moments = nullptr;    ///< Of `out`.
  float* gram_parts = nullptr;  ///< If set, gets out'out in parts, which the caller adds up.
};
/// How many such parts there would be. None for a shape whose Gram matrix needs a pass of its own.
int gram_parts(Pixels shape);
/// Makes a folded layer's input. Tensor cores cut their sums off rather than round them, and over
/// many rows that bias would swamp a variance that is small beside the squared mean.
void launch_centre(const CentreArguments& arguments);

struct NormGradientArguments {
  Pixels shape;
  void* dy = nullptr;
  const void* x = nullptr;
  NormView norm;
  bool relu = false;  ///< Whether dy is that of relu(norm(x)) rather than of norm(x).
};
void launch_gradient_sums(const NormGradientArguments& arguments);
/// Also writes the gradients of weight and bias, as their mean over the ranks. `dx` may be `dy`.
void launch_input_gradient(const NormGradientArguments& arguments, void* dx);
/// dy = mask (dy + addend), and its sums. Without `x`, only the first sum of the pair.
void launch_merge_gradient(const NormGradientArguments& arguments, Addend addend,
                           const std::uint8_t* mask);

/// What a 3 x 3 max pool with stride 2 leaves for its backward pass.
struct PoolChoice {
  void* x = nullptr;               ///< The chosen values, before normalising.
  std::uint8_t* window = nullptr;  ///< Their places in the window, 0 to 8.
};
/// out = pool(relu(norm(x))). `shape` is that of x, and the mask belongs to `out`.
void launch_normalize_pool(const NormalizeArguments& arguments, PoolChoice choice);

struct ImageView {
  const void* values = nullptr;
  int count = 0;
  int side = 0;
  bool single_precision = true;
  HalfType type = HalfType::fp16;  ///< Otherwise.
  std::int64_t image_stride = 0;
  std::int64_t channel_stride = 0;
  std::int64_t row_stride = 0;
  std::int64_t column_stride = 0;
};

/// ResNet's first convolution: 7 x 7 with stride 2, from RGB to 64 channels. Images and weights get
/// a fourth channel of zeros, and the weights an eighth column, so that a row of a patch is 32
/// values.
inline constexpr int kPackedChannels = 4;
inline constexpr int kStemChannels = 64;
inline constexpr int kStemRows = 7;
inline constexpr int kStemColumns = 8;
/// The side of packed images. They have a border, which the caller fills with zeros once.
int packed_side(int image_side);
void launch_pack_images(const ImageView& images, HalfType type, void* packed);
/// `shape` is that of y, which gets its moments too.
void launch_stem(Pixels shape, const void* packed, const void* weight, void* y, double* moments);
/// How many parts launch_stem_gradient writes.
int stem_gradient_parts(Pixels shape);
/// From the pooled and masked dy, whose sums are known, through the pool and the norm to the
/// weights. Their gradient is the sum of the parts.
void launch_stem_gradient(const NormGradientArguments& arguments, PoolChoice choice,
                          const void* packed, float* parts);

/// A pointwise convolution y = a W' and the BatchNorm behind it, computed without y. See
/// harness/engine/tuned/README.md for the algebra.
struct FoldView {
  HalfType type = HalfType::fp16;
  int inputs = 0;
  int outputs = 0;
  double rows = 0;  ///< On this rank.
  NormView norm;
  const float* weight = nullptr;  ///< W, outputs x inputs.
  // Here a is the input less `pivot`.
  const float* pivot = nullptr;
  const double* input_sums = nullptr;  ///< Of a, then of its squares.
  const float* gram = nullptr;         ///< a'a
  float* scatter = nullptr;            ///< y'a. Comes as W a'a, and is centred in place.
  double* local_mean = nullptr;        ///< Of y on this rank.
  void* scaled = nullptr;              ///< W with the norm's scale in it,
  void* scaled_transposed = nullptr;
  float* bias = nullptr;  ///< and the bias that goes with it.
};
void launch_fold_moments(const FoldView& fold);
/// Also updates the running statistics.
void launch_fold_weights(const FoldView& fold);

/// Keeps the feedback matrix, which is as small as a mean of gradients, out of fp16's subnormals.
inline constexpr float kFeedbackScale = 64;
struct FoldGradientView {
  const double* dy_sums = nullptr;   ///< On this rank.
  float* weight_gradient = nullptr;  ///< Comes as dy'a.
  float* weighted = nullptr;         ///< W, each row times the slope of its gradient in y.
  float* mean_gradient = nullptr;    ///< Per output: this rank's mean gradient of y.
  const float* feedback = nullptr;   ///< weighted' W, inputs x inputs.
  void* rounded_feedback = nullptr;  ///< The same in 16 bits, times kFeedbackScale.
  float* input_bias = nullptr;
};
void launch_fold_gradient_sums(const FoldView& fold, const FoldGradientView& gradient);
void launch_fold_weight_gradient(const FoldView& fold, const FoldGradientView& gradient);
void launch_fold_feedback(const FoldView& fold, const FoldGradientView& gradient);

}  // namespace ddpbench
