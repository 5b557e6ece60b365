#include "report/export/anonymize.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "config/options.hpp"
#include "report/export/scrubber.hpp"
#include "results/io/json.hpp"
#include "support/system.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

using Json = nlohmann::ordered_json;

/// Calls `visit` on every text, with the name of the field that holds it or its list. Working on
/// the JSON covers every field of a result, also those that are added later.
void for_each_text(Json& json, const std::string& key, const auto& visit) {
  if (json.is_string()) visit(key, json);
  if (json.is_array()) {
    for (Json& item : json) for_each_text(item, key, visit);
  } else if (json.is_object()) {
    for (const auto& entry : json.items()) for_each_text(entry.value(), entry.key(), visit);
  }
}

bool names_a_path(std::string_view key, std::string_view value) {
  return value != "null" && is_path_setting(key, value);
}

/// Fields whose values are ours or the hardware's. A host called `cpu` must not change them.
bool is_public(const std::string& key) {
  static const std::set<std::string> keys = {
      "status", "source", "caveats", "cause",     "device",    "gpu",      "driver",
      "os",     "format", "engine",  "precision", "cpu_model", "libtorch", "mpi"};
  return keys.contains(key);
}

/// NCCL's switches and interface lists tell about speed; these name hosts and files.
bool is_private_setting(const std::string& key) {
  return key.find("NCCL_") != std::string::npos &&
         (key.ends_with("_ID") || key.ends_with("HOSTID") ||
          key.find("_ADDR") != std::string::npos || key.find("FILE") != std::string::npos ||
          key.find("PATH") != std::string::npos);
}

/// Another tool's error may name hosts that no field lists, so only its kind stays.
std::string kind_of_error(const std::string& error) {
  if (lower(error).find("out of memory") != std::string::npos) return "out of memory";
  const std::string kind = error.substr(0, error.find(':'));
  const bool is_type = kind.ends_with("Error") && kind.find_first_of(" /[") == std::string::npos;
  return is_type ? kind : "the log holds an error";
}

/// Stored sentences give the name of a class or a tensor in quotes, and end in the example of a
/// file that was left out. Such a name may hold quotes and any punctuation.
std::string without_quoted_names(std::string text) {
  constexpr std::string_view kExample = ", such as ";
  if (const auto example = text.find(kExample, text.find(" left out"));
      example != std::string::npos) {
    text.replace(example + kExample.size(), std::string::npos, "/...");
  }
  const std::size_t first = (" " + text).find(" '");
  const std::size_t last = text.rfind('\'');
  if (first != std::string::npos && last > first) text.replace(first + 1, last - first - 1, "...");
  return text;
}

/// Classes of PyTorch, torchvision and timm say how the data is read, and nothing about its owner.
bool is_library_data_set(const std::string& name) {
  static const std::set<std::string> names = {
      "ImageFolder",   "DatasetFolder", "ImageNet",     "FakeData", "Subset",
      "TensorDataset", "ConcatDataset", "ImageDataset", "Dataset",  "list"};
  return names.contains(name);
}

class Anonymizer {
 public:
  explicit Anonymizer(const std::vector<Input>& inputs) {
    for (const Input& input : inputs) {
      for (const StoredResult& stored : input.set.results) learn(stored.result);
      for (const SkippedCase& skipped : input.set.skipped) learn_case(skipped.case_name);
    }
    for (const char* name : {"USER", "LOGNAME"}) scrubber_.add_user(environment(name).value_or(""));
  }

  void clean(Input& input, std::size_t number) {
    const std::string name = fmt::format("input{}", number);
    for (StoredResult& stored : input.set.results) clean(stored.result, name);
    for (SkippedCase& skipped : input.set.skipped) {
      skipped = {scrubber_.scrub(skipped.case_name),
                 scrubber_.scrub(without_quoted_names(skipped.reason))};
    }
    // A note is "PATH: what", and may end in ": 'the folders of runs'".
    for (std::string& note : input.set.notes) {
      note.erase(std::min(note.find(": '"), note.size()));
      note = name + scrubber_.scrub(note.substr(std::min(note.rfind(": "), note.size())));
    }
    input.argument = name;
  }

 private:
  void learn(const Result& result) {
    for (const HostInfo& host : result.machine.hosts) scrubber_.add_host(host.name);
    for (const RankResult& rank : result.ranks) scrubber_.add_host(rank.host);
    for (const HostInfo& host : result.machine.hosts) {
      for (const GpuInfo& gpu : host.gpus) scrubber_.keep(gpu.name);
    }
    Json json = Json::parse(to_json_text(result));
    for_each_text(json, "", [&](const std::string& key, const Json& value) {
      const auto text = value.get<std::string>();
      if (names_a_path(key, text)) scrubber_.add_path(text);
      if (key == "made_at") scrubber_.add_name(text.substr(0, text.rfind(':')), "script");
      if (key == "dataset" && !is_library_data_set(text)) scrubber_.add_name(text, "DataSet");
    });
  }

  void learn_case(const std::string& name) {
    for (const std::string_view pair : split(name, ',')) {
      const std::size_t equals = pair.find('=');
      if (equals == std::string_view::npos) continue;
      const std::string value(pair.substr(equals + 1));
      if (names_a_path(pair.substr(0, equals), value)) scrubber_.add_path(value);
    }
  }

  void clean(Result& result, const std::string& input) {
    // PyTorch names a trace after its host.
    if (result.traced) result.label = input;
    if (result.imported) {
      std::filesystem::path file = result.imported->file;
      if (file.extension() == ".gz") file = file.stem();
      const std::string stem = file.stem().string();
      if (result.label.starts_with(stem)) result.label.replace(0, stem.size(), input);
      result.imported->file = input;
      result.imported->fields.clear();  // A name may hold a launcher's prefix.
      if (result.error) result.error = kind_of_error(*result.error);
    }
    Json json = Json::parse(to_json_text(result));
    for_each_text(json, "", [&](const std::string& key, Json& value) {
      if (!is_public(key)) value = clean(key, value.get<std::string>());
    });
    result = from_json_text<Result>(json.dump(), input);
  }

  std::string clean(const std::string& key, const std::string& text) {
    if (names_a_path(key, text)) return scrubber_.add_path(text);
    // A watched job's command may hold anything, even a token.
    if (is_private_setting(key) || key == "command") return "...";
    if (key == "corrupt_files") {
      return "/..." + scrubber_.scrub(text.substr(std::min(text.rfind(": "), text.size())));
    }
    return scrubber_.scrub(key == "warnings" || key == "error" ? without_quoted_names(text) : text);
  }

  Scrubber scrubber_;
};

}  // namespace

void anonymize(std::vector<Input>& inputs) {
  Anonymizer anonymizer(inputs);
  for (std::size_t i = 0; i < inputs.size(); ++i) anonymizer.clean(inputs[i], i + 1);
}

std::string without_origins(const std::string& json_report) {
  Json json = Json::parse(json_report);
  for_each_text(json, "", [](const std::string& key, Json& value) {
    if (key == "file") value = nullptr;
  });
  return json.dump(2) + "\n";
}

}  // namespace ddpbench
