// The user's own model. Its graph runs in the bare interpreter, one operator after another as in
// eager PyTorch: the optimising executor would fuse kernels, and apply its own rules of autocast.

#include "workloads/torchscript.hpp"

#include <fmt/format.h>
#include <torch/csrc/autograd/functions/accumulate_grad.h>
#include <torch/csrc/jit/ir/constants.h>
#include <torch/csrc/jit/passes/inliner.h>
#include <torch/csrc/jit/runtime/interpreter.h>
#include <torch/csrc/jit/serialization/import.h>

#include <fstream>
#include <set>

#include "engine/runtime/device.hpp"
#include "support/errors.hpp"
#include "support/text.hpp"
#include "workloads/workload.hpp"

namespace ddpbench {
namespace {

namespace jit = torch::jit;
using at::Tensor;

void collect_nodes(jit::Block& block, std::vector<jit::Node*>& nodes) {
  for (jit::Node* node : block.nodes()) {
    nodes.push_back(node);
    for (jit::Block* inner : node->blocks()) collect_nodes(*inner, nodes);
  }
}

std::vector<jit::Node*> nodes_of(jit::Graph& graph) {
  std::vector<jit::Node*> nodes;
  collect_nodes(*graph.block(), nodes);
  return nodes;
}

std::string_view name_of(const jit::Node& node) { return node.kind().toUnqualString(); }

/// The input that tells a BatchNorm or a dropout whether it trains, if a trace has fixed it.
std::optional<std::size_t> fixed_mode(const jit::Node& node) {
  const std::string_view name = name_of(node);
  const bool drops = name.ends_with("dropout") || name.ends_with("dropout_");
  if (!node.kind().is_aten() || (name != "batch_norm" && !drops)) return std::nullopt;
  const std::size_t input = drops ? 2 : 5;
  // Without running statistics, a BatchNorm uses the batch's in either mode.
  if (!jit::toIValue(node.input(input)) || (!drops && node.input(3)->mustBeNone())) {
    return std::nullopt;
  }
  return input;
}

void set_constant(jit::Node& node, std::size_t input, const c10::IValue& value) {
  const jit::WithInsertPoint before(&node);
  node.replaceInput(input, node.owningGraph()->insertConstant(value));
}

/// Replaces aten::_convolution, whose inputs fix cuDNN's switches as they were during the trace, by
/// the operator that Python calls. That one reads the switches itself, and autocast knows it.
void restore_convolution(jit::Node& node) {
  enum Input {
    images,
    weight,
    bias,
    stride,
    padding,
    dilation,
    transposed,
    output_padding,
    groups
  };
  const auto strides = jit::toIValue(node.input(stride));
  const std::size_t sides =
      strides ? strides->toIntList().size() : node.input(stride)->node()->inputs().size();
  const bool is_transposed = jit::toIValue(node.input(transposed)).value().toBool();
  jit::Node* plain = node.owningGraph()->create(
      c10::Symbol::aten(fmt::format("conv{}{}d", is_transposed ? "_transpose" : "", sides)));
  for (const Input input : {images, weight, bias, stride, padding})
    plain->addInput(node.input(input));
  if (is_transposed) plain->addInput(node.input(output_padding));
  plain->addInput(node.input(is_transposed ? groups : dilation));
  plain->addInput(node.input(is_transposed ? dilation : groups));
  plain->insertBefore(&node)->copyMetadata(&node);
  node.output()->replaceAllUsesWith(plain->output());
  node.destroy();
}

/// Undoes what a trace has fixed of the machine that it ran on.
void adapt(jit::Node& node, c10::Device device) {
  if (name_of(node) == "_convolution") return restore_convolution(node);
  if (node.kind() != c10::prim::Constant) return;
  const c10::IValue value = jit::toIValue(node.output()).value_or(c10::IValue());
  if (value.isDevice()) node.s_(c10::attr::value, device.str());
  if (value.isTensor() && value.toTensor().dim() > 0) {
    node.t_(c10::attr::value, value.toTensor().to(device));
  }
}

jit::Module load_script(const std::string& file) {
  const auto refusal = [&](const std::string& why) {
    return InputError(fmt::format("workload {}: {}", file, why));
  };
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(file, ignored) || !std::ifstream(file)) {
    throw refusal("is neither a built-in name nor a file that can be read");
  }
  try {
    jit::Module module = jit::load(file, c10::Device(c10::kCPU));
    module.get_method("forward");
    return module;
  } catch (const std::exception& error) {
    throw refusal(fmt::format(
        "is no TorchScript model, which torch.jit.trace(model, images).save(FILE) writes, unlike "
        "torch.save or torch.export; LibTorch says {}",
        in_quotes(trim(describe_error(error)))));
  }
}

class ScriptedModel : public Model {
 public:
  explicit ScriptedModel(const std::string& file)
      : module_(load_script(file)), graph_(module_.get_method("forward").graph()->copy()) {
    jit::Inline(*graph_);
    for (const jit::Node* node : nodes_of(*graph_)) {
      if (node->kind() == c10::prim::GetAttr && node->s(c10::attr::name) == "training") {
        traced_ = false;
      }
      if (const auto input = fixed_mode(*node)) {
        traced_modes_.insert(jit::toIValue(node->input(*input))->toBool());
      }
    }
    for (const auto& item : module_.named_parameters()) adopt(item.name, item.value, true);
    for (const auto& item : module_.named_buffers()) adopt(item.name, item.value, false);
    module_.train(true);
  }

  /// The file holds its weights.
  void initialize(at::Generator& /*random*/) override {}

  void train(bool on) override {
    Model::train(on);
    module_.train(on);
  }

  Tensor forward(const Tensor& images) override {
    std::optional<jit::Code>& code = is_training() ? training_ : evaluating_;
    if (!code) code = compile(images.device());
    jit::Stack stack = {module_._ivalue(), images};
    const auto& arguments = module_.get_method("forward").function().getSchema().arguments();
    for (std::size_t i = stack.size(); i < arguments.size(); ++i) {
      TORCH_CHECK(arguments[i].default_value(), "forward needs more inputs than the images");
      stack.push_back(*arguments[i].default_value());
    }
    jit::InterpreterState(*code).run(stack);
    TORCH_CHECK(stack.back().isTensor(), "forward returns a ", stack.back().tagKind(),
                ", not one tensor of logits");
    return stack.back().toTensor();
  }

  bool traced_for_evaluation() const { return traced_ && traced_modes_ == std::set{false}; }

  /// An operator that makes a trace random in a way that cannot be switched off.
  std::optional<std::string> fixed_randomness() const {
    for (const jit::Node* node : nodes_of(*graph_)) {
      const std::string_view name = name_of(*node);
      if (traced_ && (name.starts_with("bernoulli") || name.starts_with("rand"))) {
        return std::string(name);
      }
    }
    return std::nullopt;
  }

 private:
  /// Shares the tensor with the TorchScript module, under the same name; a tied one, once.
  void adopt(const std::string& path, const Tensor& tensor, bool is_parameter) {
    if (!adopted_.insert(tensor.unsafeGetTensorImpl()).second) return;
    const auto parts = split(path, '.');
    torch::nn::Module* owner = this;
    for (std::size_t i = 0; i + 1 < parts.size(); ++i) {
      const std::string name(parts[i]);
      if (!owner->named_children().contains(name)) {
        owner->register_module(name, std::make_shared<torch::nn::Module>());
      }
      owner = owner->named_children()[name].get();
    }
    if (is_parameter) {
      owner->register_parameter(std::string(parts.back()), tensor, tensor.requires_grad());
    } else {
      owner->register_buffer(std::string(parts.back()), tensor);
    }
  }

  jit::Code compile(c10::Device device) {
    const at::NoGradGuard no_grad;
    for (const auto& item : module_.named_attributes()) {
      if (!item.value.isTensor()) continue;
      const Tensor& tensor = item.value.toTensor();
      if (tensor.defined() && tensor.device() != device) tensor.set_data(tensor.to(device));
    }
    const auto graph = graph_->copy();
    // A trace made in training mode trains as it is, with any layer that its author froze.
    const bool switches = traced_ && (!is_training() || traced_for_evaluation());
    for (jit::Node* node : nodes_of(*graph)) {
      if (const auto input = fixed_mode(*node); input && switches) {
        set_constant(*node, *input, is_training());
      }
      if (switches && !is_training() && name_of(*node) == "scaled_dot_product_attention") {
        set_constant(*node, /*dropout_p*/ 4, 0.0);
      }
      adapt(*node, device);
    }
    return jit::Code(graph, "forward");
  }

  jit::Module module_;
  std::shared_ptr<jit::Graph> graph_;
  bool traced_ = true;  ///< A scripted model asks for its mode as it runs.
  std::set<bool> traced_modes_;
  std::set<const c10::TensorImpl*> adopted_;
  std::optional<jit::Code> training_;
  std::optional<jit::Code> evaluating_;
};

/// The name of a parameter that wants a gradient which these logits would not give it.
std::optional<std::string> unused_parameter(const Model& model, const Tensor& logits) {
  std::set<torch::autograd::Node*> seen;
  std::set<const c10::TensorImpl*> used;
  for (std::vector todo = {logits.grad_fn().get()}; !todo.empty();) {
    torch::autograd::Node* node = todo.back();
    todo.pop_back();
    if (node == nullptr || !seen.insert(node).second) continue;
    if (const auto* leaf = dynamic_cast<torch::autograd::AccumulateGrad*>(node)) {
      used.insert(leaf->variable.unsafeGetTensorImpl());
    }
    for (const auto& edge : node->next_edges()) todo.push_back(edge.function.get());
  }
  for (const auto& item : model.named_parameters()) {
    if (item->requires_grad() && !used.contains(item->unsafeGetTensorImpl())) return item.key();
  }
  return std::nullopt;
}

/// The interpreter puts its traceback before the cause.
std::string last_line(const std::exception& error) {
  const std::string text = describe_error(error);
  return std::string(split(trim(text), '\n').back());
}

/// Why two validations of the same images may differ, if they may.
std::optional<std::string> randomness_in_validation(ScriptedModel& model, const Tensor& images) {
  if (const auto op = model.fixed_randomness()) return "its trace always calls " + *op;
  const at::NoGradGuard no_grad;
  model.train(false);
  const Tensor first = model.forward(images);
  if (at::allclose(first, model.forward(images), 1e-4, 1e-6, /*equal_nan=*/true))
    return std::nullopt;
  return "it gives other logits each time in eval mode";
}

Conflict torchscript_conflict(const Config& config, const Settings& asked) {
  if (first_changed(asked, {"sync_bn"})) {
    return "sync_bn does not apply to a TorchScript model, whose layers cannot be replaced";
  }
  if (!config.inject.layer.empty()) return "inject's layer does not apply to a TorchScript model";
  return std::nullopt;
}

}  // namespace

std::int64_t trial_images(const Config& config) {
  // BatchNorm needs two. Traces are usually made with one or two, and some take no other number.
  return std::clamp(config.batch_size.value_or(3), 2, 3);
}

Workload torchscript_workload() {
  return {.spec = {.conflict = torchscript_conflict},
          .make_model = [](const Config& config, std::int64_t /*classes*/) {
            return std::make_shared<ScriptedModel>(config.workload);
          }};
}

ScriptFacts examine_torchscript(const Config& config) {
  const auto refusal = [&](const std::string& why) {
    return InputError(fmt::format("workload {}: {}", config.workload, why));
  };
  ScriptedModel model(config.workload);
  if (trained(model.parameters()).empty()) {
    throw refusal("has no parameters to train; save it without freezing it");
  }
  for (const auto& item : model.named_parameters()) {
    if (item->scalar_type() == at::kFloat) continue;
    throw refusal(in_quotes(item.key()) + " is not float32; export in that, and set precision");
  }
  const std::int64_t count = trial_images(config);
  const std::int64_t side = config.image_size;
  const Tensor images = at::linspace(-2, 2, count * 3 * side * side)
                            .view({count, 3, side, side})
                            .contiguous(config.channels_last ? at::MemoryFormat::ChannelsLast
                                                             : at::MemoryFormat::Contiguous);
  Tensor logits;
  std::optional<std::string> randomness;
  try {
    logits = model.forward(images);
    if (config.epochs) randomness = randomness_in_validation(model, images);
  } catch (const std::exception& error) {
    throw refusal(fmt::format(
        "fails on {0} images of 3 x {1} x {1}{2}; it must take this image_size, this layout and "
        "any batch size: {3:.300}",
        count, side, config.channels_last ? " in channels-last order" : "", last_line(error)));
  }
  if (logits.dim() != 2 || logits.size(0) != count || logits.size(1) < 2) {
    throw refusal(fmt::format("gives a tensor of shape {} for {} images, not a row of logits each",
                              c10::str(logits.sizes()), count));
  }
  if (const auto name = unused_parameter(model, logits)) {
    throw refusal(fmt::format("{} gets no gradient; remove it, or call requires_grad_(False) on it",
                              in_quotes(*name)));
  }
  if (randomness) {
    throw refusal(*randomness +
                  ", so validation would be random; save it with torch.jit.script, or without "
                  "stochastic depth");
  }
  ScriptFacts facts{.classes = logits.size(1), .parameters = count_parameters(model)};
  if (model.traced_for_evaluation() && !(config.epochs && config.epochs->count == 0)) {
    facts.warnings.emplace_back(
        "The model was traced in eval mode. Its BatchNorm and dropout were switched to training, "
        "but whatever else it does only in training is missing: trace it after model.train().");
  }
  return facts;
}

}  // namespace ddpbench
