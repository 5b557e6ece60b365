#include "engine/stock/validation.hpp"

#include <ATen/ATen.h>

#include <atomic>
#include <cmath>
#include <future>

#include "engine/data/codecs/decode.hpp"
#include "engine/data/transforms/augment.hpp"
#include "engine/dist/collectives/ddp.hpp"
#include "engine/runtime/precision.hpp"
#include "support/system.hpp"

namespace ddpbench {
namespace {

constexpr double kCropShare = 0.875;
constexpr std::int64_t kTopGuesses = 5;

at::Tensor centre(const at::Tensor& images, int dimension, std::int64_t size) {
  const double margin = static_cast<double>(images.size(dimension) - size) / 2;
  return images.narrow(dimension, static_cast<std::int64_t>(std::nearbyint(margin)), size);
}

at::Tensor tensor_of(Image& image) {
  return at::from_blob(image.pixels.data(), {1, image.height, image.width, 3}, at::kByte)
      .permute({0, 3, 1, 2});
}

/// Replaces the image by its centre.
void resize_and_crop(Image& image, int size) {
  // Scaling up all of a long strip could take gigabytes, and the crop sees none of its ends.
  constexpr std::int64_t kLongestAspect = 16;
  const auto target = static_cast<std::int64_t>(size / kCropShare);
  const std::int64_t shorter = std::min(image.width, image.height);
  const std::int64_t height = std::min<std::int64_t>(image.height, kLongestAspect * shorter);
  const std::int64_t width = std::min<std::int64_t>(image.width, kLongestAspect * shorter);
  const at::Tensor resized = at::_upsample_bilinear2d_aa(
      centre(centre(tensor_of(image), 2, height), 3, width),
      {target * height / shorter, target * width / shorter}, /*align_corners=*/false);
  image.reshape(static_cast<std::size_t>(size), static_cast<std::size_t>(size));
  tensor_of(image).copy_(centre(centre(resized, 2, size), 3, size));
}

void load_images(const DataSet& images, const std::vector<std::int64_t>& numbers,
                 std::atomic<std::size_t>& next, const Batch& batch) {
  Bytes file;
  Image image;
  Augmenter augmenter;
  const auto size = static_cast<int>(batch.images.size(2));
  for (std::size_t i = next++; i < numbers.size(); i = next++) {
    const auto number = static_cast<std::size_t>(numbers[i]);
    const at::Tensor out = batch.images[static_cast<std::int64_t>(i)];
    std::int64_t& label = batch.labels.data_ptr<std::int64_t>()[i];
    try {
      images.read(number, file);
      decode_image(file, image);
      resize_and_crop(image, size);
      augmenter.apply(image, {{0, 0, size, size}, /*flip=*/false}, size, out.data_ptr<float>());
      label = images.label(number);
    } catch (const BadImageError&) {
      out.zero_();
      label = kUndecoded;
    }
  }
}

void add_guesses(const at::Tensor& logits, const Batch& batch,
                 const std::vector<std::int64_t>& numbers, std::vector<Guess>& guesses) {
  const at::Tensor best = std::get<1>(logits.topk(std::min(kTopGuesses, logits.size(1)), 1))
                              .masked_fill(logits.isnan().any(1, /*keepdim=*/true), kNoAnswer)
                              .cpu();
  const at::Tensor labels = batch.labels.cpu();
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    const std::int64_t label = labels.data_ptr<std::int64_t>()[i];
    const std::span row(best[static_cast<std::int64_t>(i)].data_ptr<std::int64_t>(),
                        static_cast<std::size_t>(best.size(1)));
    guesses.push_back({static_cast<std::int32_t>(numbers[i]), static_cast<std::int32_t>(label),
                       static_cast<std::int32_t>(row[0]),
                       static_cast<std::int32_t>(std::count(row.begin(), row.end(), label))});
  }
}

}  // namespace

ValidationSet validation_set(const std::shared_ptr<const DataSet>& images, int image_size,
                             int workers, bool pinned) {
  return {std::ssize(*images), [=](const std::vector<std::int64_t>& numbers) {
            const std::int64_t count = std::ssize(numbers);
            Batch batch{at::empty({count, 3, image_size, image_size},
                                  at::dtype(at::kFloat).pinned_memory(pinned)),
                        at::empty({count}, at::kLong)};
            std::atomic<std::size_t> next = 0;
            std::vector<std::future<void>> threads;
            while (std::ssize(threads) < std::min<std::int64_t>(workers, count)) {
              threads.push_back(std::async(std::launch::async,
                                           [&] { load_images(*images, numbers, next, batch); }));
            }
            for (auto& thread : threads) thread.get();
            return batch;
          }};
}

RankValidation validate(Model& model, const ValidationSet& set, const Config& config, int rank,
                        const Device& device, const std::function<void()>& progress) {
  std::vector<std::vector<std::int64_t>> batches;
  // Neighbouring images go to one rank, so that it reads only its own part of a set in shards.
  const auto first_of = [&](int own) {
    return (own * set.size + config.world_size - 1) / config.world_size;
  };
  for (std::int64_t number = first_of(rank); number < first_of(rank + 1); ++number) {
    if (batches.empty() || std::ssize(batches.back()) == config.batch_size) batches.emplace_back();
    batches.back().push_back(number);
  }
  const auto start_loading = [&](std::size_t i) {
    if (i == batches.size()) return std::future<Batch>();
    return std::async(std::launch::async, [&, i] {
      device.make_current();
      return set.load(batches[i]);
    });
  };
  RankValidation out;
  const at::NoGradGuard no_grad;
  model.eval();
  std::future<Batch> loading = start_loading(0);
  for (std::size_t i = 0; i < batches.size(); ++i) {
    progress();
    const double asked_ms = host_ms();
    const Batch batch = loading.get();
    const double loaded_ms = host_ms();
    loading = start_loading(i + 1);
    const Autocast autocast(autocast_precision(config), device.torch_device().type());
    at::Tensor images = batch.images.to(device.torch_device(), /*non_blocking=*/true);
    // Users' models often drop the batch dimension when it is 1, so give them the image twice.
    if (config.scripted() && images.size(0) == 1 && config.batch_size > 1)
      images = at::cat({images, images});
    add_guesses(model.predict(as_input(images, config)), batch, batches[i], out.guesses);
    out.wait_s.push_back((loaded_ms - asked_ms) / 1000);
    out.compute_s.push_back((host_ms() - loaded_ms) / 1000);
  }
  model.train(true);
  return out;
}

void share_buffers(const Model& model, const Group& group, bool average) {
  const at::NoGradGuard no_grad;
  for (const auto& item : model.named_buffers()) {
    if (average && (item.key().ends_with("running_mean") || item.key().ends_with("running_var"))) {
      group.all_reduce(item.value());
      item->div_(group.size());
    }
  }
  broadcast_from_rank_0(group, model.buffers());
}

}  // namespace ddpbench
