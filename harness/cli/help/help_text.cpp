#include "cli/help/help_text.hpp"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cctype>

#include "cli/help/help_pages.hpp"
#include "config/foreign_names.hpp"
#include "report/document/document.hpp"
#include "support/text.hpp"

namespace ddpbench {
namespace {

/// A line of a list in the help: a command, an argument or a flag.
struct HelpEntry {
  std::string name;   ///< As the groups have it.
  std::string shown;  ///< As the user types it.
  std::string description;
  std::string group;  ///< Its title, unless one of the groups has the name.
};

bool is_among(std::string_view names, const std::string& name) {
  return std::ranges::count(split(names, ' '), name) > 0;
}

std::string help_list(std::string_view title, const Facts& lines) {
  if (lines.items.empty()) return "";
  return fmt::format("\n{}:\n{}", title, to_plain_text({.blocks = {lines}}));
}

/// Entries that no group claims come first: they are what is particular to the command.
std::string grouped_lists(std::vector<HelpEntry> entries, const std::vector<HelpGroup>& groups) {
  const auto take = [&](std::string_view title, const auto& belongs) {
    Facts lines;
    for (const HelpEntry& entry : entries) {
      if (belongs(entry)) lines.add("  " + entry.shown, entry.description);
    }
    std::erase_if(entries, belongs);
    return help_list(title, lines);
  };
  const auto take_titled = [&](const std::string& title) {
    return take(title, [&](const HelpEntry& entry) { return entry.group == title; });
  };
  // A log's --world-size is not the setting of that name.
  const std::string for_logs = take_titled(kLogFlagGroup);
  std::string known;
  for (const HelpGroup& group : groups) {
    known += take(group.title,
                  [&](const HelpEntry& entry) { return is_among(group.names, entry.name); });
  }
  const std::string other_keys = take_titled(kConfigKeyGroup);
  std::string own;
  while (!entries.empty()) own += take_titled(std::string(entries.front().group));
  return own + known + for_logs + other_keys;
}

HelpEntry entry_of(const CLI::Option& option) {
  HelpEntry entry{.description = option.get_description()};
  if (option.get_positional()) {
    for (const unsigned char c : option.get_name())
      entry.shown += static_cast<char>(std::toupper(c));
    if (option.get_items_expected_max() > 1) entry.shown += "...";
    entry.group = "Arguments";
    return entry;
  }
  std::vector<std::string> names;
  for (const std::string& name : option.get_snames()) names.push_back("-" + name);
  for (const std::string& name : option.get_lnames()) names.push_back("--" + name);
  entry.name = option.get_lnames().at(0);
  entry.shown = join(names, ", ");
  // After a colon, CLI11 appends the rules of the flag's checks.
  const std::string type = option.get_type_name();
  if (option.get_items_expected_min() > 0) entry.shown += " " + type.substr(0, type.find(':'));
  entry.group = option.get_group();
  if (lower(entry.group) == "options") entry.group = "Flags";
  return entry;
}

bool is_help_flag(const HelpEntry& entry) { return entry.name.starts_with("help"); }

/// The name of the command's page. In a build without the engine, `diagnose` takes only a job.
std::string page_name(const CLI::App& app) {
  if (app.get_parent() == nullptr) return "";
  const bool only_job =
      app.get_name() == "diagnose" && app.get_option_no_throw("config") == nullptr;
  return only_job ? "diagnose --" : app.get_name();
}

std::string usage_of(const CLI::App& app) {
  const std::string page = page_name(app);
  if (page.empty()) return "\nUsage: ddpbench COMMAND [FLAGS]\n";
  const std::string start = "ddpbench " + app.get_name() + " [FLAGS]";
  if (page == "watch" || page == "diagnose --") return "\nUsage: " + start + " -- COMMAND...\n";
  std::string usage = "\nUsage: " + start;
  for (const CLI::Option* option : app.get_options()) {
    if (!option->get_positional()) continue;
    const std::string shown = entry_of(*option).shown;
    usage += option->get_required() ? " " + shown : " [" + shown + "]";
  }
  return usage + (page == "diagnose" ? "\n       " + start + " -- COMMAND...\n" : "\n");
}

std::string command_lists(const CLI::App& app) {
  std::vector<HelpEntry> entries;
  for (const CLI::App* command : app.get_subcommands({})) {
    if (command->get_group().empty()) continue;
    const std::string& name = command->get_name();
    entries.push_back({name, fmt::format("{:9}", name), command->get_description(), "Commands"});
  }
  return grouped_lists(entries, command_groups());
}

std::string help_of(const CLI::App& app, bool every_flag) {
  const HelpPage page = help_page(page_name(app));
  Facts examples;
  for (const auto& [words, purpose] : page.examples)
    examples.add("  ddpbench " + words, "# " + purpose);
  std::string text = app.get_description() + ".\n" + help_list("Examples", examples);
  std::string notes = app.get_footer();
  if (notes.starts_with("Examples:")) {
    const std::size_t end = std::min(notes.find("\n\n"), notes.size());
    text += "\n" + notes.substr(0, end) + "\n";
    notes.erase(0, end);
  }
  std::vector<HelpEntry> flags;
  std::size_t left_out = 0;
  for (const CLI::Option* option : app.get_options()) {
    HelpEntry entry = entry_of(*option);
    if (entry.group.empty() || (is_help_flag(entry) && !every_flag)) continue;
    const bool shared = entry.group == kConfigKeyGroup || entry.group == kLogFlagGroup;
    if (shared && !every_flag && !is_among(page.flags, entry.name)) {
      ++left_out;
    } else {
      flags.push_back(std::move(entry));
    }
  }
  text += usage_of(app) + command_lists(app) + grouped_lists(flags, flag_groups());
  if (left_out > 0) notes += fmt::format("\n--help-all lists {} more flags.", left_out);
  if (app.get_parent() == nullptr) notes += "`ddpbench COMMAND --help` has examples and flags.";
  for (const std::string_view note : split(notes, '\n')) {
    if (!note.empty()) text += "\n" + to_plain_text({.blocks = {Paragraph{std::string(note)}}});
  }
  return text;
}

/// The flag of `command` that `word` stands for in other tools, or is a misspelling of.
std::optional<std::string> flag_meant(const CLI::App& command, const std::string& word) {
  const auto own = own_name_for(word);
  if (own && command.get_option_no_throw("--" + own->flag) != nullptr) {
    return "--" + own->flag + (own->value.empty() ? "" : " " + own->value);
  }
  std::vector<std::string> known;
  for (const CLI::Option* option : command.get_options()) {
    for (const std::string& name : option->get_lnames()) known.push_back("--" + name);
  }
  return nearest(lower(word), known);
}

}  // namespace

void set_up_help(CLI::App& app) {
  app.set_help_flag("-h,--help", "Show examples, and the flags that matter most");
  app.set_help_all_flag("--help-all", "Show every flag");
  app.formatter_fn([](const CLI::App* shown, const std::string&, CLI::AppFormatMode mode) {
    return help_of(*shown, mode == CLI::AppFormatMode::All);
  });
}

std::string describe_unknown(const CLI::App& app) {
  const auto chosen = app.get_subcommands();
  const std::string word = app.remaining(/*recurse=*/true).at(0);
  const auto with_hint = [&](const std::string& kind, const std::optional<std::string>& meant) {
    return kind + in_quotes(word) + (meant ? "; did you mean " + *meant + "?" : "; see --help");
  };
  if (word.starts_with('-')) {
    const std::string flag = word.substr(0, word.find('='));
    return with_hint("unknown flag ", chosen.empty() ? std::nullopt : flag_meant(*chosen[0], flag));
  }
  if (chosen.empty()) {
    std::vector<std::string> known;
    for (const CLI::App* command : app.get_subcommands({})) known.push_back(command->get_name());
    return with_hint("unknown command ", nearest(lower(word), known));
  }
  const std::string& name = chosen[0]->get_name();
  if (name != "watch" && name != "diagnose") return with_hint("unexpected ", std::nullopt);
  if (name == "diagnose")
    return with_hint("unexpected ", std::nullopt) + ". Your own job's command goes after `--`";
  return "put `--` before the job's command: ddpbench watch -- " + word + " ...";
}

}  // namespace ddpbench
