#include "iapssh/openssh/remote.hpp"

#include <charconv>

#include "iapssh/base/error.hpp"

namespace iapssh::openssh {
namespace {

std::string without_brackets(const std::string& host) {
    return host.size() > 2 && host.front() == '[' && host.back() == ']' ? host.substr(1, host.size() - 2) : host;
}

// With "ansible_host: user@host", Ansible puts its brackets around both.
Remote parse_user_and_host(const std::string& word) {
    const std::string text = without_brackets(word);
    const auto at = text.rfind('@');
    if (at == std::string::npos) return {.host = text};
    return {.user = text.substr(0, at), .host = without_brackets(text.substr(at + 1))};
}

std::string percent_decode(std::string_view text) {
    std::string result;
    for (std::size_t at = 0; at < text.size(); ++at) {
        unsigned char byte = 0;
        const char* digits = text.data() + at + 1;
        if (text[at] == '%' && at + 2 < text.size() &&
            std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2 && byte != 0) {
            result += static_cast<char>(byte);
            at += 2;
        } else {
            result += text[at] == '+' ? ' ' : text[at];
        }
    }
    return result;
}

// OpenSSH's own reading of a URI, which differs from RFC 3986: "+" is a space and the path's first slash is dropped.
std::optional<Remote> parse_uri(Tool tool, const std::string& word) {
    const std::string scheme = name_of(tool) + "://";
    if (!word.starts_with(scheme)) return std::nullopt;
    const auto slash = word.find('/', scheme.size());
    std::string authority = word.substr(0, slash).substr(scheme.size());
    std::string port;
    if (const auto colon = authority.find_last_of(":]@"); colon != std::string::npos && authority[colon] == ':') {
        port = authority.substr(colon + 1);
        authority.resize(colon);
    }
    Remote remote = parse_user_and_host(authority);
    remote.user = percent_decode(remote.user.substr(0, remote.user.find(';')));
    remote.port = port;
    if (slash != std::string::npos) remote.path = percent_decode(word.substr(slash + 1));
    return remote;
}

// The colon that ends a host. A slash before it makes the word a local path; brackets may hide colons.
std::size_t host_colon(const std::string& word) {
    if (word.starts_with(':')) return std::string::npos;
    bool bracketed = word.starts_with('[');
    for (std::size_t at = 0; at < word.size() && word[at] != '/'; ++at) {
        if (word.compare(at, 2, "@[") == 0) bracketed = true;
        if (bracketed && word.compare(at, 2, "]:") == 0) return at + 1;
        if (!bracketed && word[at] == ':') return at;
    }
    return std::string::npos;
}

// Only scp has hosts beyond its first operand.
std::optional<Remote> remote_at(const Call& call, std::size_t index) {
    if (index > 0 && call.tool != Tool::scp) return std::nullopt;
    if (call.tool == Tool::ssh) return Remote{.host = call.operands[index]};
    return parse_operand(call.tool, call.operands[index]);
}

}  // namespace

Remote parse_destination(const std::string& word) {
    if (auto remote = parse_uri(Tool::ssh, word)) return *remote;
    return parse_user_and_host(word);
}

std::optional<Remote> parse_operand(Tool tool, const std::string& word) {
    if (auto remote = parse_uri(tool, word)) {
        if (tool == Tool::scp && !remote->path) remote->path = "";
        return remote;
    }
    const auto colon = host_colon(word);
    if (colon == std::string::npos && tool == Tool::scp) return std::nullopt;
    Remote remote = parse_user_and_host(word.substr(0, colon));
    if (colon != std::string::npos) remote.path = word.substr(colon + 1);
    return remote;
}

std::vector<Remote> remotes_of(const Call& call) {
    std::vector<Remote> remotes;
    for (std::size_t index = 0; index < call.operands.size(); ++index) {
        if (auto remote = remote_at(call, index)) remotes.push_back(std::move(*remote));
    }
    return remotes;
}

Words operands_for(const Call& call, const std::string& destination) {
    const std::string host = after_last(destination, '@');
    // To scp and sftp, a colon ends the host.
    const std::string written = call.tool == Tool::ssh || !contains(host, ":")
                                    ? destination
                                    : destination.substr(0, destination.size() - host.size()) + "[" + host + "]";
    Words operands = call.operands;
    for (std::size_t index = 0; index < operands.size(); ++index) {
        if (const auto remote = remote_at(call, index)) {
            operands[index] = written + (remote->path ? ":" + *remote->path : "");
        }
    }
    return operands;
}

std::optional<int> parse_port(std::string_view text) {
    const auto number = parse_count(text);
    if (!number || *number < 1 || *number > 65535) return std::nullopt;
    return static_cast<int>(*number);
}

int require_port(const std::string& text) {
    if (const auto port = parse_port(text)) return *port;
    throw Error("'" + text + "' is not a port", "Give a number from 1 to 65535", Fault::usage);
}

}  // namespace iapssh::openssh
