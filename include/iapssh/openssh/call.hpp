#pragma once

#include <functional>

#include "iapssh/base/text.hpp"

namespace iapssh::openssh {

enum class Tool { ssh, scp, sftp };

std::string name_of(Tool tool);
std::optional<Tool> tool_named(std::string_view name);
// The tool's options, in getopt's notation.
std::string_view option_table(Tool tool);

struct Option {
    char letter = 0;
    std::optional<std::string> value{};
    bool operator==(const Option&) const = default;
};
using Options = std::vector<Option>;

// OpenSSH has no long options, so these are iapssh's or gcloud's.
struct LongOption {
    std::string name;  // without the dashes
    std::optional<std::string> value{};
    bool operator==(const LongOption&) const = default;
    [[nodiscard]] bool is_template() const { return iapssh::is_template(value.value_or("")); }
    [[nodiscard]] std::string word() const { return "--" + name + (value ? "=" + *value : ""); }
};

using LongOptions = std::vector<LongOption>;

// The last one of that name.
const LongOption* find_option(const LongOptions& options, std::string_view name);

// One vector of ssh, scp or sftp. intent.hpp reads its host, user and port.
struct Call {
    Tool tool = Tool::ssh;
    Options options{};
    // ssh: the bare host, then the command. Its user and port stand among the options, in the place that ssh gives
    // them.
    Words operands{};
    LongOptions long_options{};
    // Options whose value is an unrendered {{ ... }} of several words. A long option keeps its template as its value.
    Options templated{};
    bool operator==(const Call&) const = default;
};

// Tells whether "--name" takes the next word as its value.
using TakesValue = std::function<bool(const std::string& name)>;

Call parse(Tool tool, const Words& words, const TakesValue& takes_value);
Words render(const Options& options);
// Options, "--" and operands. Long options are left out.
Words render(const Call& call);

}  // namespace iapssh::openssh
