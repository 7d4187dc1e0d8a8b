#include "iapssh/openssh/call.hpp"

#include <algorithm>

#include "iapssh/base/error.hpp"
#include "iapssh/base/format.hpp"
#include "iapssh/openssh/remote.hpp"

namespace iapssh::openssh {
namespace {

bool is_option(const std::string& word) {
    return word.size() > 1 && word.front() == '-';
}

class Parser {
public:
    Parser(Tool tool, const Words& words, const TakesValue& takes_value)
        : words_(words), takes_value_(takes_value), result_{.tool = tool} {}

    Call parse() {
        // "ssh_args = None" in ansible.cfg. Ansible's own "-b -" for sftp comes before it.
        if (words_.size() > 1 && words_[0] == "None") ++next_;
        bool terminated = read_options(false);
        if (result_.tool == Tool::ssh && !done()) {
            read_host();
            if (!terminated) read_options(true);
        }
        while (!done()) {
            const std::string& word = words_[next_++];
            // gcloud takes its flags after the paths too. After ssh's host they belong to the command.
            if (result_.tool == Tool::ssh || terminated || !word.starts_with("--")) {
                result_.operands.push_back(word);
            } else if (word == "--") {
                terminated = true;
            } else {
                read_long(word);
            }
        }
        return std::move(result_);
    }

private:
    [[nodiscard]] bool done() const { return next_ == words_.size(); }

    // Returns whether "--" ended them.
    bool read_options(bool after_host) {
        while (!done()) {
            const std::string& word = words_[next_];
            if (word == "None" && result_.tool == Tool::sftp && next_ + 1 < words_.size()) {
                ++next_;
                continue;
            }
            // Ansible sends a command as one word and no "--", and the command may start with a dash.
            const bool has_value =
                word.starts_with("-o") || (word.starts_with("--") && takes_value_(between(word, "--", "=")));
            const bool spaced = word.find_first_of(whitespace) != std::string::npos && !has_value;
            if (!is_option(word) || (after_host && spaced)) break;
            ++next_;
            if (word == "--") return true;
            word.starts_with("--") ? read_long(word) : read_letters(word);
        }
        return false;
    }

    void read_long(const std::string& word) {
        const auto equals = word.find('=');
        LongOption option{word.substr(2, equals == std::string::npos ? equals : equals - 2)};
        if (equals != std::string::npos) {
            option.value = word.substr(equals + 1);
        } else if (takes_value_(option.name)) {
            option.value = next_value(word);
        }
        if (option.value) join_template(*option.value);
        result_.long_options.push_back(std::move(option));
    }

    void read_letters(const std::string& word) {
        const std::string_view table = option_table(result_.tool);
        for (std::size_t at = 1; at < word.size(); ++at) {
            const char letter = word[at];
            const auto entry = letter == ':' ? std::string_view::npos : table.find(letter);
            if (entry == std::string_view::npos) {
                throw Error(sformat("{} has no option -{}", name_of(result_.tool), letter),
                            "See 'iapssh --help' and OpenSSH's manual", Fault::usage);
            }
            if (table.substr(entry + 1, 1) != ":") {
                result_.options.push_back({letter});
                continue;
            }
            std::string value = at + 1 < word.size() ? word.substr(at + 1) : next_value({'-', letter});
            Options& list = join_template(value) ? result_.templated : result_.options;
            list.push_back({letter, std::move(value)});
            return;
        }
    }

    std::string next_value(const std::string& option) {
        if (done()) throw Error("the option " + option + " has no value", "Give it one", Fault::usage);
        return words_[next_++];
    }

    // Ansible does not render what stands in ansible.cfg, nor 2.14 anything for reset_connection. Then "--zone={{",
    // "zone" and "}}" arrive.
    bool join_template(std::string& value) {
        const auto is_open = [](const std::string& text) {
            const auto open = text.rfind("{{");
            return open != std::string::npos && text.find("}}", open) == std::string::npos;
        };
        if (!is_open(value)) return false;
        for (std::size_t at = next_; at < words_.size(); ++at) {
            if (contains(words_[at], "}}") && !is_open(words_[at])) {
                while (next_ <= at) value += " " + words_[next_++];
                return true;
            }
        }
        return false;
    }

    void read_host() {
        const Remote remote = parse_destination(words_[next_++]);
        if (!remote.user.empty()) result_.options.push_back({'l', remote.user});
        if (!remote.port.empty()) result_.options.push_back({'p', remote.port});
        result_.operands.push_back(remote.host);
    }

    const Words& words_;
    const TakesValue& takes_value_;
    Call result_;
    std::size_t next_ = 0;
};

}  // namespace

const LongOption* find_option(const LongOptions& options, std::string_view name) {
    const auto found =
        std::find_if(options.rbegin(), options.rend(), [&](auto& option) { return option.name == name; });
    return found == options.rend() ? nullptr : &*found;
}

std::string name_of(Tool tool) {
    return tool == Tool::ssh ? "ssh" : tool == Tool::scp ? "scp" : "sftp";
}

std::optional<Tool> tool_named(std::string_view name) {
    for (const Tool tool : {Tool::ssh, Tool::scp, Tool::sftp}) {
        if (name == name_of(tool)) return tool;
    }
    return std::nullopt;
}

std::string_view option_table(Tool tool) {
    switch (tool) {
        case Tool::ssh:
            return "246AaCfGgKkMNnqsTtVvXxYyZB:b:c:D:E:e:F:I:i:J:L:l:m:O:o:P:p:Q:R:S:W:w:";
        case Tool::scp:
            return "2346ABCOpqRrsTvc:D:F:i:J:l:o:P:S:X:";
        case Tool::sftp:
            return "246AaCfNpqrvB:b:c:D:F:i:J:l:o:P:R:S:s:X:";
    }
    return {};
}

Call parse(Tool tool, const Words& words, const TakesValue& takes_value) {
    return Parser(tool, words, takes_value).parse();
}

Words render(const Options& options) {
    Words words;
    for (const auto& option : options) {
        words.push_back({'-', option.letter});
        if (option.value) words.push_back(*option.value);
    }
    return words;
}

Words render(const Call& call) {
    Words words = render(call.options);
    if (!call.operands.empty()) words.emplace_back("--");
    append(words, call.operands);
    return words;
}

}  // namespace iapssh::openssh
