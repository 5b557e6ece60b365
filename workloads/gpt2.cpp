// GPT-2 (Radford et al., 2019), as openai-community/gpt2 has it, but without dropout.

#include <fmt/core.h>

#include "workloads/tokens.hpp"
#include "workloads/transformer.hpp"

namespace ddpbench {
namespace {

using at::Tensor;

constexpr std::int64_t kVocabulary = 50'257;
/// Tensor cores are much slower on a matrix with an odd side.
constexpr std::int64_t kPaddedVocabulary = 50'304;
/// It fits in fp16, and gives the padding a probability of exactly zero.
constexpr double kPaddingLogit = -10'000;
constexpr std::int64_t kPublishedPositions = 1024;

class TokenEmbedding final : public Layer {
 public:
  explicit TokenEmbedding(const TransformerShape& shape)
      : words_(register_parameter("words", torch::empty({kPaddedVocabulary, shape.width}))),
        positions_(register_parameter(
            "positions",
            torch::empty({std::max(shape.tokens, kPublishedPositions), shape.width}))) {
    words_.detach().slice(0, kVocabulary).zero_();  // A weights file does not have these rows.
  }

  Tensor forward(const Tensor& tokens) override {
    return at::embedding(words_, tokens) + positions_.narrow(0, 0, tokens.size(1));
  }
  const Tensor& words() const { return words_; }

 private:
  Tensor words_;
  Tensor positions_;
};

class Gpt2 final : public Transformer {
 public:
  explicit Gpt2(const TransformerShape& shape)
      : embedding_(register_module("embedding", std::make_shared<TokenEmbedding>(shape))) {
    add_blocks(shape);
    norm_ = register_module("norm", std::make_shared<LayerNorm>(shape));
    head_ = register_module(
        "head", std::make_shared<Operation>([this](const Tensor& x) { return logits_of(x); }));
    // The head has no weight of its own, so this norm's gradient is the first that waits for it.
    norm_->set_work(kVocabulary * shape.width * shape.tokens);
  }

  /// A row of logits for each token of the batch.
  Tensor forward(const Tensor& tokens) override {
    return (*head_)((*norm_)(through_blocks((*embedding_)(tokens))));
  }

  WeightNames weight_names() const override {
    const auto own = named_parameters();
    WeightNames names{.prefix = "transformer.", .ignored = {"lm_head.weight"}};
    names.tensors = {{"wte.weight", own["embedding.words"].detach().narrow(0, 0, kVocabulary)},
                     {"wpe.weight", own["embedding.positions"]}};
    // The file's matrices have their inputs first.
    const auto add = [&](const std::string& theirs, const std::string& ours) {
      names.tensors.emplace_back(theirs + ".weight", own[ours + ".weight"].detach().t());
      names.tensors.emplace_back(theirs + ".bias", own[ours + ".bias"]);
    };
    for (std::size_t i = 0; i < block_count(); ++i) {
      const std::string layer = fmt::format("h.{}.", i);
      const std::string block = fmt::format("blocks.{}.", i);
      add(layer + "ln_1", block + "norm1");
      add(layer + "attn.c_attn", block + "qkv");
      add(layer + "attn.c_proj", block + "proj");
      add(layer + "ln_2", block + "norm2");
      add(layer + "mlp.c_fc", block + "fc1");
      add(layer + "mlp.c_proj", block + "fc2");
      names.ignored.push_back(layer + "attn.bias");  // The causal mask.
      names.ignored.push_back(layer + "attn.masked_bias");
    }
    add("ln_f", "norm");
    return names;
  }

 private:
  Tensor logits_of(const Tensor& x) {
    const Tensor& words = embedding_->words();
    // As a buffer, DDP would broadcast it in every step.
    if (!padding_bias_.defined()) {
      padding_bias_ = at::zeros({kPaddedVocabulary}, words.options());
      padding_bias_.slice(0, kVocabulary).fill_(kPaddingLogit);
    }
    return at::linear(x.flatten(0, 1), words, padding_bias_);
  }

  std::shared_ptr<TokenEmbedding> embedding_;
  std::shared_ptr<Layer> norm_;
  std::shared_ptr<Layer> head_;
  Tensor padding_bias_;
};

Conflict gpt2_conflict(const Config& config, const Settings& asked) {
  const auto key =
      first_changed(asked, {"image_size", "decoder", "workers", "class_map", "epochs"});
  if (!key) return std::nullopt;
  return fmt::format("{} does not apply to {}, which reads tokens", *key, config.workload);
}

Workload gpt2_of(const char* name, std::int64_t layers, std::int64_t width, int batch) {
  Workload workload =
      transformer_workload({.name = name,
                            .unit = "sequences",
                            .default_batch = batch,
                            .traits = {.own_data = true},
                            .generates_data = false,
                            .own_options = {{"sequence_length", kinds::integer(1, 131'072), "1024",
                                             "Tokens per sequence, for a language model"}},
                            .unused_keys = {"image_size", "decoder", "workers"},
                            .conflict = gpt2_conflict});
  workload.make_model = [layers, width](const Config& config, std::int64_t /*classes*/) {
    const TransformerShape published{.layers = layers,
                                     .width = width,
                                     .tokens = sequence_length(config),
                                     .causal = true,
                                     .gelu = "tanh"};
    return std::make_shared<Gpt2>(published.resized(config));
  };
  workload.classes = kVocabulary;
  workload.read_data = [](const std::string& data) { return open_token_file(data, kVocabulary); };
  workload.make_random_feed = make_random_token_feed;
  return workload;
}

}  // namespace

Workload gpt2_workload() { return gpt2_of("gpt2", 12, 768, 8); }
Workload gpt2_medium_workload() { return gpt2_of("gpt2_medium", 24, 1024, 4); }

}  // namespace ddpbench
