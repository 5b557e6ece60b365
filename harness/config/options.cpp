#include "config/options.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "config/injection.hpp"
#include "support/errors.hpp"
#include "support/system.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

using Parsed = std::optional<Setting>;

constexpr std::int64_t kMaxBatch = 1'000'000;
constexpr std::int64_t kMaxSteps = 10'000'000;

ValueKind integer(std::int64_t least, std::int64_t most) {
  return {fmt::format("a whole number from {} to {}", least, most),
          [=](std::string_view text) -> Parsed {
            const auto value = parse_integer(text);
            return value && *value >= least && *value <= most ? Parsed(*value) : std::nullopt;
          }};
}

ValueKind number(double least, double most) {
  return {fmt::format("a number from {} to {}", least, most), [=](std::string_view text) -> Parsed {
            const auto value = parse_number(text);
            return value && *value >= least && *value <= most ? Parsed(*value) : std::nullopt;
          }};
}

ValueKind choice(const std::vector<std::string>& words) {
  return {join(words, ", "), [=](std::string_view text) -> Parsed {
            std::string word = lower(text);
            std::replace(word.begin(), word.end(), '-', '_');
            if (std::find(words.begin(), words.end(), word) == words.end()) return std::nullopt;
            return word;
          }};
}

ValueKind either(const ValueKind& first, const ValueKind& second) {
  return {first.description + " or " + second.description, [=](std::string_view text) {
            const Parsed value = first.parse(text);
            return value ? value : second.parse(text);
          }};
}

ValueKind auto_or(const ValueKind& kind) { return either(choice({"auto"}), kind); }

ValueKind boolean() {
  return {"true or false",
          [](std::string_view text) -> Parsed {
            if (choice({"true", "yes", "on", "1"}).parse(text)) return true;
            if (choice({"false", "no", "off", "0"}).parse(text)) return false;
            return std::nullopt;
          },
          true};
}

ValueKind label() {
  return {"text of 1 to 200 bytes", [](std::string_view text) -> Parsed {
            return text.empty() || text.size() > 200 ? std::nullopt : Parsed(std::string(text));
          }};
}

ValueKind path() {
  return {"a path", [](std::string_view text) -> Parsed {
            if (text.empty()) return std::nullopt;
            const auto home = environment("HOME");
            if (home && text.starts_with("~/")) return *home + std::string(text.substr(1));
            return std::string(text);
          }};
}

ValueKind workload() {
  const ValueKind names = choice(
      {"resnet50", "resnet18", "resnet34", "resnet101", "resnet152", "conv3d", "cifar10", "timed"});
  return {names.description + " or the path of a TorchScript file, such as model.pt",
          [=](std::string_view text) {
            const bool is_path = text.find_first_of("./") != std::string_view::npos;
            return is_path ? path().parse(text) : names.parse(text);
          }};
}

ValueKind precision() {
  const ValueKind words = choice({"auto", "amp", "fp16", "bf16", "fp32", "fp32_strict", "fp64"});
  return {words.description, [=](std::string_view text) {
            return lower(text) == "amp" ? Parsed("fp16") : words.parse(text);
          }};
}

ValueKind injection() {
  return {
      "rank=R,phase=P,ms=N, where P is data, forward, backward or allreduce; with forward, "
      "layer=NAME may follow",
      [](std::string_view text) -> Parsed {
        const auto parsed = parse_injection(text);
        return parsed ? Parsed(to_text(*parsed)) : std::nullopt;
      }};
}

std::vector<Option> make_table() {
  constexpr bool kWholeJob = true;
  return {
      {"workload", workload(), "resnet50", "The model; timed is a stand-in that sleeps"},
      {"batch_size", either(choice({"auto", "max"}), integer(1, kMaxBatch)), "auto",
       "Images per rank and forward pass; auto is 128, but 1 for conv3d and 512 for cifar10; max "
       "is the largest that fits every GPU"},
      {"global_batch", integer(1, kMaxBatch), "",
       "Images per update over all ranks, instead of batch_size (strong scaling)"},
      {"image_size", integer(16, 4096), "224", "Side of the input images in pixels"},
      {"precision", precision(), "auto", "auto is amp on a GPU and fp32 on a CPU"},
      {"channels_last", boolean(), "false", "Keep weights and activations in NHWC order"},
      {"sync_bn", boolean(), "false", "Take BatchNorm's statistics over all ranks"},
      {"cudnn_benchmark", boolean(), "true", "Let cuDNN time its algorithms and keep the fastest"},
      {"engine", choice({"stock", "tuned"}), "stock",
       "stock is eager PyTorch without the interpreter; tuned is fused kernels in a CUDA graph"},
      {"optimizer", choice({"foreach", "fused"}), "foreach", "Which of PyTorch's SGD kernels run"},
      {"lr", number(0, 100), "0.01", "Learning rate"},
      {"momentum", number(0, 1), "0.9", "SGD momentum"},
      {"weight_decay", number(0, 1), "0.0001", "SGD weight decay"},
      {"weights", path(), "", "A safetensors file with torchvision's names"},
      {"seed", integer(0, 4'294'967'295), "0", "Seeds the weights, the order and the crops"},
      {"data", either(choice({"generated", "synthetic"}), path()), "generated",
       "Generated JPEG files, tensors already on the device, or an ImageFolder"},
      {"decoder", choice({"reference", "fast", "gpu"}), "reference",
       "reference does torchvision's work; fast decodes only the crop; gpu uses nvJPEG"},
      {"workers", auto_or(integer(1, 512)), "auto", "Loader threads per rank"},
      {"steps", auto_or(integer(1, kMaxSteps)), "auto",
       "Measured optimizer updates; auto is at least 100 and 10 s, and at most 120 s"},
      {"warmup", auto_or(integer(0, kMaxSteps)), "auto",
       "Updates before measuring; auto runs until step times settle"},
      {"epochs", integer(0, 10'000), "",
       "Train whole epochs instead of steps, and validate after each; 0 only validates"},
      {"lr_schedule", choice({"cosine", "step", "constant"}), "cosine",
       "How the rate falls over the epochs; step divides it by 10 after each third"},
      {"lr_warmup_epochs", number(0, 10'000), "0", "Epochs over which the rate first rises to lr"},
      {"average_bn", boolean(), "false",
       "Average BatchNorm's running statistics over the ranks after each epoch"},
      {"target_accuracy", number(0, 100), "",
       "Report the time to this top-1 accuracy, in percent; cifar10's is 94"},
      {"class_map", path(), "", "A file that gives the model's index for each class folder"},
      {"metrics_every", integer(1, kMaxSteps), "",
       "All-reduce and read the loss and accuracy every N steps, as ordinary scripts do"},
      {"profile", boolean(), "false",
       "Profile a few extra steps: kernels by phase and layer, and a trace of all ranks"},
      {"timers", boolean(), "false",
       "Time a few extra steps by host clocks, CUDA events and summed kernels, side by side"},
      {"world_size", either(choice({"all"}), integer(1, 65536)), "all",
       "How many of the launched ranks take part"},
      {"bucket_mib", auto_or(number(0.001, 100'000)), "auto",
       "DDP's bucket size; auto is 1 MiB for the first and then 25"},
      {"accumulate", integer(1, 1024), "1", "Forward and backward passes per update"},
      {"grad_compression", choice({"none", "fp16", "bf16"}), "none",
       "The type in which gradients are all-reduced"},
      {"memory_limit_mib", integer(1, 10'000'000), "",
       "Cap on PyTorch's GPU memory, to see what would fit a smaller GPU"},
      {"force_collectives", boolean(), "false", "Run the collectives even on one rank"},
      {"inject", injection(), "", "A planted delay, for testing"},
      {"timed_layers", integer(1, 1000), "8", "Layers of the timed workload"},
      {"timed_forward_ms", number(0, 60'000), "20", "How long its forward pass sleeps"},
      {"timed_backward_ms", number(0, 60'000), "40", "How long its backward pass sleeps"},
      {"timed_gradient_mib", number(0.001, 16384), "1", "The size of its gradients"},
      {"repeats", integer(1, 1000), "1", "How often a sweep measures each case", kWholeJob},
      {"device", choice({"auto", "cuda", "cpu"}), "auto", "auto is the GPU if there is one",
       kWholeJob},
      {"share_gpu", boolean(), "false", "Allow several ranks on one GPU, for testing", kWholeJob},
      {"bind_cores", boolean(), "false", "Bind each rank to its share of the cores near its GPU",
       kWholeJob},
      {"label", label(), "", "The machine's name in reports; by default its GPUs and host",
       kWholeJob},
      {"timeout", number(1, 1'000'000), "300", "Seconds without progress before the job ends",
       kWholeJob},
  };
}

}  // namespace

std::string Option::flag() const {
  std::string name = key;
  std::replace(name.begin(), name.end(), '_', '-');
  return name;
}

const std::vector<Option>& options() {
  static const std::vector<Option> table = make_table();
  return table;
}

const Option& find_option(std::string_view key) {
  std::string wanted = lower(trim(key));
  std::replace(wanted.begin(), wanted.end(), '-', '_');
  std::vector<std::string> keys = {"sweep"};
  for (const Option& option : options()) {
    if (option.key == wanted) return option;
    keys.push_back(option.key);
  }
  const auto near = nearest(wanted, keys);
  throw InputError(fmt::format(
      "unknown key {}; {}", in_quotes(key),
      near ? fmt::format("did you mean '{}'?", *near) : "`ddpbench run --help` lists the keys"));
}

Setting parse_setting(const Option& option, std::string_view text) {
  if (auto value = option.kind.parse(trim(text))) return *std::move(value);
  throw InputError(
      fmt::format("{} must be {}, not {}", option.key, option.kind.description, in_quotes(text)));
}

Settings default_settings() {
  Settings settings;
  for (const Option& option : options()) {
    settings[option.key] =
        option.default_text.empty() ? Setting() : parse_setting(option, option.default_text);
  }
  return settings;
}

}  // namespace ddpbench
