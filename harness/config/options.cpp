#include "config/options.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "config/foreign_names.hpp"
#include "config/injection.hpp"
#include "config/workload_spec.hpp"
#include "support/errors.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

constexpr std::int64_t kMaxBatch = 1'000'000;
constexpr std::int64_t kMaxSteps = 10'000'000;

ValueKind workload_kind() {
  std::vector<std::string> words;
  for (const WorkloadSpec* spec : workload_specs()) {
    if (!spec->name.empty()) words.push_back(spec->name);
  }
  const ValueKind names = kinds::choice(words);
  return {.description = names.description + " or the path of a TorchScript file, such as model.pt",
          .parse =
              [=](std::string_view text) {
                return is_workload_file(text) ? kinds::path().parse(text) : names.parse(text);
              },
          .is_path = is_workload_file};
}

/// The parts of the help that depend on the list of workloads.
struct WorkloadNotes {
  std::string stand_ins;
  std::string batches;
  std::string targets;
};

WorkloadNotes workload_notes() {
  const int usual_batch = WorkloadSpec{}.default_batch;
  WorkloadNotes notes;
  std::vector<std::string> batches;
  for (const WorkloadSpec* spec : workload_specs()) {
    if (spec->traits.sleeps) notes.stand_ins += "; " + spec->name + " is a stand-in that sleeps";
    if (spec->default_batch != usual_batch) {
      batches.push_back(fmt::format("{} for {}", spec->default_batch, spec->name));
    }
    if (spec->target_percent) {
      notes.targets += fmt::format("; {}'s is {:g}", spec->name, *spec->target_percent);
    }
  }
  notes.batches =
      std::to_string(usual_batch) + (batches.empty() ? "" : ", but ") + join(batches, ", ");
  return notes;
}

ValueKind precision_kind() {
  const ValueKind words =
      kinds::choice({"auto", "amp", "fp16", "bf16", "fp32", "fp32_strict", "fp64"});
  return {words.description, [=](std::string_view text) {
            return lower(text) == "amp" ? std::optional<Setting>("fp16") : words.parse(text);
          }};
}

ValueKind injection_kind() {
  return {
      "rank=R,phase=P,ms=N, where P is data, forward, backward or allreduce; with forward, "
      "layer=NAME may follow",
      [](std::string_view text) -> std::optional<Setting> {
        const auto parsed = parse_injection(text);
        return parsed ? std::optional<Setting>(to_text(*parsed)) : std::nullopt;
      }};
}

std::vector<Option> case_options() {
  using namespace kinds;
  const WorkloadNotes notes = workload_notes();
  return {
      {"workload", workload_kind(), workload_specs().front()->name, "The model" + notes.stand_ins},
      {"batch_size", either(choice({"auto", "max"}), integer(1, kMaxBatch)), "auto",
       "Images or sequences per rank and forward pass; auto is " + notes.batches +
           "; max is the largest that fits every GPU"},
      {"global_batch", integer(1, kMaxBatch), "",
       "Images or sequences per update over all ranks, instead of batch_size (strong scaling)"},
      {"image_size", integer(16, 4096), "224", "Side of the input images in pixels"},
      {"precision", precision_kind(), "auto", "auto is amp on a GPU and fp32 on a CPU"},
      {"channels_last", boolean(), "false", "Keep weights and activations in NHWC order"},
      {"sync_bn", boolean(), "false", "Take BatchNorm's statistics over all ranks"},
      {"cudnn_benchmark", boolean(), "true", "Let cuDNN time its algorithms and keep the fastest"},
      {"engine", choice({"stock", "tuned"}), "stock",
       "stock is eager PyTorch without the interpreter; tuned is fused kernels in a CUDA graph"},
      {"optimizer", choice({"foreach", "fused"}), "foreach",
       "Which of PyTorch's kernels run SGD, or a transformer's AdamW"},
      {"lr", auto_or(number(0, 100)), "auto",
       "Learning rate; auto is 0.01 for SGD and 0.0001 for AdamW"},
      {"momentum", number(0, 1), "0.9", "SGD's momentum, or AdamW's beta1"},
      {"weight_decay", number(0, 1), "0.0001", "Weight decay"},
      {"weights",
       path(),
       "",
       "A safetensors file with torchvision's names, or for a transformer Hugging Face's",
       {.per_host = true, .any_path = "loaded"}},
      {"seed",
       integer(0, 4'294'967'295),
       "0",
       "Seeds the weights, the order and the crops",
       {.incidental = true}},
      {"data",
       either(choice({"generated", "synthetic"}), path()),
       "generated",
       "Generated JPEG files, tensors already on the device, an ImageFolder, or tar shards",
       {.per_host = true, .any_path = "real"}},
      {"decoder", choice({"reference", "fast", "gpu"}), "reference",
       "reference does torchvision's work; fast decodes only the crop; gpu uses nvJPEG"},
      {"workers", auto_or(integer(1, 512)), "auto", "Loader threads per rank"},
      {"steps",
       either(auto_or(integer(1, kMaxSteps)), duration()),
       "auto",
       "Measured optimizer updates, or how long to measure; auto is at least 100 and 10 s, and at "
       "most 120 s",
       {.incidental_unless_swept = true}},
      {"warmup",
       auto_or(integer(0, kMaxSteps)),
       "auto",
       "Updates before measuring; auto runs until step times settle",
       {.incidental_unless_swept = true}},
      {"epochs",
       integer(0, 10'000),
       "",
       "Train whole epochs instead of steps, and validate after each; 0 only validates",
       {.stock_only = true, .not_in_diagnose = true}},
      {"lr_schedule", choice({"cosine", "step", "constant"}), "cosine",
       "How the rate falls over the epochs; step divides it by 10 after each third"},
      {"lr_warmup_epochs", number(0, 10'000), "0", "Epochs over which the rate first rises to lr"},
      {"average_bn", boolean(), "false",
       "Average BatchNorm's running statistics over the ranks after each epoch"},
      {"target_accuracy", number(0, 100), "",
       "Report the time to this top-1 accuracy, in percent" + notes.targets},
      {"class_map", path(), "", "A file that gives the model's index for each class folder"},
      {"metrics_every",
       integer(1, kMaxSteps),
       "",
       "All-reduce and read the loss and accuracy every N steps, as ordinary scripts do",
       {.stock_only = true, .not_in_diagnose = true}},
      {"profile",
       boolean(),
       "false",
       "Profile a few extra steps: kernels by phase and layer, and a trace of all ranks",
       {.incidental_unless_swept = true, .not_in_diagnose = true}},
      {"timers",
       boolean(),
       "false",
       "Time a few extra steps by host clocks, CUDA events and summed kernels, side by side",
       {.incidental_unless_swept = true, .stock_only = true, .not_in_diagnose = true}},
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
      {"inject", injection_kind(), "", "A planted delay, for testing"},
  };
}

std::vector<Option> launch_options() {
  using namespace kinds;
  return {
      {"repeats",
       integer(1, 1000),
       "1",
       "How often a sweep measures each case",
       {.whole_launch = true}},
      {"device",
       choice({"auto", "cuda", "cpu"}),
       "auto",
       "auto is the GPU if there is one",
       {.whole_launch = true}},
      {"share_gpu",
       boolean(),
       "false",
       "Allow several ranks on one GPU, for testing",
       {.whole_launch = true}},
      {"bind_cores",
       boolean(),
       "false",
       "Bind each rank to its share of the cores near its GPU",
       {.whole_launch = true, .incidental = true}},
      {"label",
       label(),
       "",
       "The machine's name in reports; by default its GPUs and host",
       {.whole_launch = true, .incidental = true, .per_host = true}},
      {"timeout",
       number(1, 1'000'000),
       "300",
       "Seconds without progress before the job ends",
       {.whole_launch = true, .incidental = true, .free_on_resume = true}},
  };
}

std::vector<Option> make_table() {
  std::vector<Option> table = case_options();
  for (const WorkloadSpec* spec : workload_specs()) {
    for (const Option& option : spec->own_options) {
      if (std::ranges::count(table, option.key, &Option::key) == 0) table.push_back(option);
    }
  }
  for (Option& option : launch_options()) table.push_back(std::move(option));
  return table;
}

const Option* stored_option(std::string_view key) {
  const auto found = std::find_if(options().begin(), options().end(),
                                  [&](const Option& option) { return option.key == key; });
  return found == options().end() ? nullptr : &*found;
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
  if (const auto own = own_name_for(wanted)) {
    const auto meant = std::ranges::find(options(), own->flag, &Option::flag);
    if (meant != options().end()) {
      throw InputError(fmt::format("unknown key {}; did you mean '{}{}'?", in_quotes(key),
                                   meant->key, own->value.empty() ? "" : ": " + own->value));
    }
  }
  const auto near = nearest(wanted, keys);
  throw InputError(fmt::format("unknown key {}; {}", in_quotes(key),
                               near ? fmt::format("did you mean '{}'?", *near)
                                    : "`ddpbench run --help-all` lists the keys"));
}

OptionFacts option_facts(std::string_view key) {
  const Option* option = stored_option(key);
  return option != nullptr ? option->facts : OptionFacts{};
}

bool is_path_setting(std::string_view key, std::string_view value) {
  const Option* option = stored_option(key);
  return option != nullptr && option->kind.is_path(value);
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
