// Usage: train_tool FOLDER...
//
// Runs the product's training step on given inputs, under any launcher, so that tests can compare
// its tensors with PyTorch's. Each folder holds config.yaml and inputs.safetensors, and gets
// rank<R>.pt. Inputs named images.<rank>.<pass> and labels.<rank>.<pass> are trained on, in a
// cycle; a pair input.<block> and gradient.<block> goes through that block alone. With
// epochs, the cycle is one epoch. For cifar10, `whitening` are the images to whiten by, `predict`
// go through the averaged model, and a folder as data gives its first epoch's batches. The tuned
// engine uses the kernels of the GPU that $DDPBENCH_TEST_ACT_AS names.

#include <fmt/format.h>
#include <torch/csrc/jit/serialization/pickle.h>

#include <fstream>

#include "config/study.hpp"
#include "engine/layers/weights.hpp"
#include "engine/runtime/precision.hpp"
#include "engine/stock/trainer.hpp"
#include "engine/studies/measure/engines.hpp"
#include "engine/studies/session/session.hpp"
#include "engine/tuned/graph/tuned.hpp"
#include "gpu_names.hpp"

namespace ddpbench {
namespace {

using Tensors = std::map<std::string, at::Tensor>;

class GivenFeed final : public Feed {
 public:
  GivenFeed(const Tensors& inputs, int rank) {
    for (int pass = 0; inputs.contains(fmt::format("images.{}.{}", rank, pass)); ++pass) {
      batches_.push_back({inputs.at(fmt::format("images.{}.{}", rank, pass)),
                          inputs.at(fmt::format("labels.{}.{}", rank, pass))});
    }
  }
  bool empty() const { return batches_.empty(); }
  std::int64_t size() const { return std::ssize(batches_); }
  Batch next() override { return batches_[taken_++ % batches_.size()]; }

 private:
  std::vector<Batch> batches_;
  std::size_t taken_ = 0;
};

void run_blocks(const Config& config, const Engine& trainer, const Tensors& inputs, Tensors& out) {
  for (const auto& item : trainer.model().named_modules("", /*include_self=*/false)) {
    const auto given = inputs.find("input." + item.key());
    if (given == inputs.end()) continue;
    // Under autocast, a block gets the 16-bit output of the one before.
    const at::Tensor input =
        as_input(given->second, config).to(given->second.dtype()).requires_grad_();
    at::Tensor output;
    {
      const Autocast autocast(config.precision, input.device().type());
      output = item.value()->as<Layer>()->forward(input);
    }
    output.backward(inputs.at("gradient." + item.key()).to(output.dtype()));
    out["output." + item.key()] = output;
    out["input_gradient." + item.key()] = input.grad();
  }
}

Group* group_of(Session& session, const Config& config) {
  return config.distributed() ? &session.group(config.world_size) : nullptr;
}

/// The tuned engine folds what it would fold at full size, however small the test's images are.
std::unique_ptr<Engine> engine_for(Session& session, const Config& config, Timeline& timeline) {
  const std::int64_t classes = session.inputs().classes(config);
  Group* group = group_of(session, config);
#if DDPBENCH_CUDA
  if (config.tuned) {
    return make_tuned_engine(config, classes, session.device(), group, timeline,
                             {.fold_from_pixels = 0,
                              .convolve_from_side = 0,
                              .act_as = gpu_named(std::getenv("DDPBENCH_TEST_ACT_AS"))});
  }
#endif
  return make_engine(config, classes, session.device(), group, timeline);
}

void probe_cifar(Session& session, const Config& config, Engine& trainer, const Tensors& inputs,
                 Tensors& out) {
  Model& average = trainer.evaluated_model();
  for (const auto& item : average.named_parameters()) out["average." + item.key()] = item.value();
  for (const auto& item : average.named_buffers()) out["average." + item.key()] = item.value();
  if (inputs.contains("predict")) {
    average.eval();
    out["predicted"] = average.predict(as_input(inputs.at("predict"), config));
  }
  const auto set = session.inputs().own_data(config);
  if (!set) return;
  const auto feed = set->make_feed(config, session.rank(), session.device().torch_device());
  for (std::int64_t i = 0; i < session.inputs().steps_per_epoch(config); ++i) {
    const Batch batch = feed->next();
    out[fmt::format("fed_images.{}", i)] = batch.images;
    out[fmt::format("fed_labels.{}", i)] = batch.labels;
  }
}

Tensors probe(Session& session, const Config& config, const std::filesystem::path& folder) {
  const auto file = folder / "inputs.safetensors";
  Tensors inputs;
  for (const auto& [name, stored] : read_safetensors_index(file)) {
    inputs[name] = read_tensor(file, stored).to(session.device().torch_device());
  }
  Timeline untimed;
  const auto engine = engine_for(session, config, untimed);
  Engine& trainer = *engine;
  Tensors out;
  run_blocks(config, trainer, inputs, out);
  if (GivenFeed feed(inputs, session.rank()); !feed.empty()) {
    if (inputs.contains("whitening"))
      trainer.optimizer().calibrate(inputs.at("whitening"), group_of(session, config));
    if (config.epochs) trainer.optimizer().plan(*config.epochs, feed.size());
    const auto steps = config.epochs ? config.epochs->count * feed.size() : config.steps.value();
    std::vector<at::Tensor> losses;
    for (std::int64_t step = 0; step < steps; ++step) {
      trainer.step(feed);
      losses.push_back(trainer.loss());
    }
    out["losses"] = at::stack(losses);
    out["logits"] = trainer.logits();
    out["loss"] = trainer.loss();
    if (auto skipped = trainer.optimizer().skipped_updates(); skipped.defined()) {
      out["skipped"] = skipped;
    }
  }
  if (config.workload == "cifar10") probe_cifar(session, config, trainer, inputs, out);
  for (const auto& item : trainer.model().named_buffers())
    out["buffer." + item.key()] = item.value();
  // The other ranks' parameters and gradients are rank 0's; their fingerprint shows it.
  const std::string fingerprint = parameter_fingerprint(trainer.model());
  out["fingerprint"] =
      at::tensor(std::vector<std::int64_t>(fingerprint.begin(), fingerprint.end()));
  if (session.rank() != 0) return out;
  for (const auto& item : trainer.model().named_parameters()) {
    out["parameter." + item.key()] = item.value();
    if (item.value().grad().defined()) out["gradient." + item.key()] = item.value().grad();
  }
  return out;
}

void save(const Tensors& tensors, const std::filesystem::path& file) {
  c10::Dict<std::string, at::Tensor> dict;
  for (const auto& [name, tensor] : tensors) dict.insert(name, tensor.detach().cpu());
  const std::vector<char> bytes = torch::jit::pickle_save(dict);
  std::ofstream(file, std::ios::binary)
      .write(bytes.data(), static_cast<std::streamsize>(bytes.size()));
}

}  // namespace
}  // namespace ddpbench

int main(int argc, char** argv) {
  using namespace ddpbench;
  const std::vector<std::filesystem::path> folders(argv + 1, argv + argc);
  std::vector<Settings> cases;
  cases.reserve(folders.size());
  for (const auto& folder : folders) {
    cases.push_back(expand(read_study(folder / "config.yaml")).front().settings);
  }
  Session session(detect_launch(), make_job_config(cases.at(0)));
  session.job().guarded([&] {
    const std::vector<Config> configs = session.start("train", cases);
    for (std::size_t i = 0; i < configs.size(); ++i) {
      session.job().progress("probing " + folders[i].string());
      save(probe(session, configs[i], folders[i]),
           folders[i] / fmt::format("rank{}.pt", session.rank()));
    }
  });
  session.end();
}
