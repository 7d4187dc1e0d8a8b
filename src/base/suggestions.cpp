#include "iapssh/base/suggestions.hpp"

#include "iapssh/base/quoting.hpp"

namespace iapssh {
namespace {

Scope current;

Words flags_for(const Words& command) {
    // One that starts with -i or --NAME=VALUE has been here before, as an error that a warning quotes.
    Words flags;
    if (command[0] == "ansible-inventory" && command[1] != "-i") {
        for (const auto& source : current.sources) append(flags, {"-i", source});
    } else if (command[0] == "iapssh" && made_of(command[1], "-_.@") && !has_word({"env", "help"}, command[1]) &&
               command.back() != "--help") {
        flags = current.inventory_flags;
        if (command[1] != "init") append(flags, current.gcloud_flags);  // which would write them down
    }
    return flags;
}

}  // namespace

void suggest_within(Scope scope) {
    current = std::move(scope);
}

std::string suggested(const std::string& command) {
    const Words words = split(command, ' ');
    const Words flags = words.size() < 2 ? Words{} : flags_for(words);
    return flags.empty() ? command : words[0] + " " + shell_join(flags) + command.substr(words[0].size());
}

std::string with_suggestions(const std::string& message) {
    Words parts = split(message, '\'');
    for (std::size_t at = 1; at + 1 < parts.size(); ++at) parts[at] = suggested(parts[at]);
    return join(parts, "'");
}

}  // namespace iapssh
