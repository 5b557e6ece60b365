#include "config/study.hpp"

#include <fmt/core.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>

#include "config/options.hpp"
#include "config/yaml_documents.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

bool is_swept(const StudyConfig& study, const std::string& key) {
  return std::any_of(study.axes.begin(), study.axes.end(),
                     [&](const SweepAxis& axis) { return axis.key == key; });
}

void check_one_batch_key(const StudyConfig& study) {
  const auto has = [&](const char* key) {
    return is_swept(study, key) || (study.given.contains(key) && study.given.at(key) != Setting());
  };
  if (has("batch_size") && has("global_batch")) {
    throw InputError("batch_size and global_batch exclude each other: keep one");
  }
}

void add_to_name(std::string& name, const std::string& key, const Setting& value) {
  name += fmt::format("{}{}={}", name.empty() ? "" : ",", key, to_text(value));
}

class StudyParser {
 public:
  StudyConfig parse(const std::string& yaml) {
    if (yaml.find('\0') != std::string::npos) {
      throw InputError("holds NUL bytes: save the config as UTF-8 text");
    }
    for (const YAML::Node& document : load_yaml_documents(yaml)) {
      if (document.IsNull()) continue;
      visit(document);
      if (!document.IsMap()) throw InputError("expected lines of the form `key: value`");
      for (const auto& entry : document) read_entry(entry.first, entry.second);
    }
    line_ = 0;
    check_one_batch_key(study_);
    return study_;
  }

  int line() const { return line_; }

 private:
  void visit(const YAML::Node& node) { line_ = node.Mark().line + 1; }

  static Setting read_value(const Option& option, const YAML::Node& node) {
    if (node.IsNull() && option.default_text.empty()) return {};
    if (node.IsNull()) throw InputError(option.key + " has an empty entry in its list of values");
    if (!node.IsScalar()) {
      throw InputError(option.key + " takes one value; lists of values belong under `sweep:`");
    }
    return parse_setting(option, node.Scalar());
  }

  void read_entry(const YAML::Node& key, const YAML::Node& value) {
    visit(key);
    if (lower(key.Scalar()) == "sweep") {
      if (value.IsNull()) return;
      if (!value.IsMap()) throw InputError("sweep must be a map of keys to lists of values");
      for (const auto& entry : value) read_axis(entry.first, entry.second);
      return;
    }
    if (const std::string name = lower(key.Scalar());
        name == "extra_cases" || name == "extra-cases") {
      return read_extra_cases(value);
    }
    set_once(study_.given, option_named(key), value);
  }

  static const Option& option_named(const YAML::Node& key) {
    if (key.Scalar() == "<<") {
      throw InputError("YAML's merge key `<<` is not supported: write the keys out");
    }
    return find_option(key.Scalar());
  }

  /// An empty key is an absent one, unless null is one of the key's values.
  static void set_once(Settings& settings, const Option& option, const YAML::Node& value) {
    if (value.IsNull() && !option.default_text.empty()) return;
    if (!settings.emplace(option.key, read_value(option, value)).second) {
      throw InputError(option.key + " is set twice");
    }
  }

  static const Option& case_option(const YAML::Node& key, const char* section) {
    const Option& option = option_named(key);
    if (option.facts.whole_launch) {
      throw InputError(
          fmt::format("{} holds for the whole launch: set it outside `{}:`", option.key, section));
    }
    return option;
  }

  void read_extra_cases(const YAML::Node& list) {
    constexpr const char* kForm = "extra_cases must be a list of maps, such as `- {engine: tuned}`";
    if (list.IsNull()) return;
    if (!list.IsSequence()) throw InputError(kForm);
    for (const YAML::Node& item : list) {
      if (item.IsNull()) continue;
      if (!item.IsMap() || item.size() == 0) throw InputError(kForm);
      Settings& changes = study_.extra_cases.emplace_back();
      for (const auto& entry : item) {
        visit(entry.first);
        set_once(changes, case_option(entry.first, "extra_cases"), entry.second);
      }
      check_one_batch_key({changes, {}});
      check_case_count();
    }
  }

  void check_case_count() const {
    if (cases_ + study_.extra_cases.size() > kMaxSweepCases) {
      throw InputError(fmt::format("the sweep has more than {} cases", kMaxSweepCases));
    }
  }

  void read_axis(const YAML::Node& key, const YAML::Node& list) {
    visit(key);
    const Option& option = case_option(key, "sweep");
    if (list.IsNull()) return;
    if (is_swept(study_, option.key)) throw InputError(option.key + " is swept twice");
    std::vector<Setting> values;
    const auto add = [&](const YAML::Node& node) {
      Setting value = read_value(option, node);
      if (std::find(values.begin(), values.end(), value) != values.end()) {
        throw InputError(fmt::format("{} lists {} twice; `repeats` repeats cases", option.key,
                                     in_quotes(to_text(value))));
      }
      values.push_back(std::move(value));
    };
    if (list.IsSequence()) {
      for (const YAML::Node& node : list) add(node);
    } else {
      add(list);
    }
    if (values.empty()) throw InputError(option.key + " has an empty list of values");
    cases_ *= values.size();
    check_case_count();
    study_.axes.push_back({option.key, std::move(values)});
  }

  StudyConfig study_;
  std::size_t cases_ = 1;
  int line_ = 0;
};

}  // namespace

StudyConfig read_study(const std::filesystem::path& file) {
  StudyConfig study = parse_study(read_text_file(file, kMaxConfigBytes), file.string());
  if (study.given.empty() && study.axes.empty() && study.extra_cases.empty()) {
    throw InputError(file.string() + ": has no keys");
  }
  return study;
}

StudyConfig parse_study(const std::string& yaml, const std::string& origin) {
  const auto at = [&](int line) { return line > 0 ? fmt::format("{}:{}", origin, line) : origin; };
  StudyParser parser;
  try {
    return parser.parse(yaml);
  } catch (const YAML::Exception& error) {
    const char* hint = "";
    if (yaml.find("\n\t") != std::string::npos) hint = " (indent with spaces, not tabs)";
    if (yaml.find("\u00a0") != std::string::npos) hint = " (it holds non-breaking spaces)";
    throw InputError(
        fmt::format("{}: not valid YAML: {}{}", at(error.mark.line + 1), error.msg, hint));
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", at(parser.line()), error.what()));
  }
}

void apply_flags(StudyConfig& study, const Settings& flags) {
  check_one_batch_key({flags, {}});
  const auto forget = [&](const std::string& key) {
    study.given.erase(key);
    for (Settings& changes : study.extra_cases) changes.erase(key);
    std::erase_if(study.axes, [&](const SweepAxis& axis) { return axis.key == key; });
  };
  for (const auto& [key, value] : flags) {
    if (key == "batch_size") forget("global_batch");
    if (key == "global_batch") forget("batch_size");
    forget(key);
    study.given[key] = value;
  }
}

std::vector<StudyCase> expand(const StudyConfig& study) {
  Settings base = default_settings();
  for (const auto& [key, value] : study.given) base[key] = value;
  std::vector<StudyCase> cases = {{"", base}};
  for (const SweepAxis& axis : study.axes) {
    std::vector<StudyCase> longer;
    for (const StudyCase& start : cases) {
      for (const Setting& value : axis.values) {
        StudyCase& next = longer.emplace_back(start);
        add_to_name(next.name, axis.key, value);
        next.settings[axis.key] = value;
      }
    }
    cases = std::move(longer);
  }
  return cases;
}

std::vector<StudyCase> expand_extra_cases(const StudyConfig& study) {
  std::vector<StudyCase> cases;
  for (const Settings& changes : study.extra_cases) {
    if (changes.empty()) continue;  // Flags have replaced all of its keys.
    StudyConfig one{study.given};
    apply_flags(one, changes);
    StudyCase& extra = cases.emplace_back(expand(one).front());
    for (const auto& [key, value] : changes) add_to_name(extra.name, key, value);
  }
  return cases;
}

}  // namespace ddpbench
