#include "iapssh/os/environment.hpp"

#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "iapssh/base/error.hpp"
#include "iapssh/os/files.hpp"

extern "C" char** environ;  // POSIX leaves it to the program to declare

namespace iapssh::os {
namespace {

const passwd& own_account() {
    const passwd* account = ::getpwuid(::getuid());
    if (account == nullptr) throw Error("this user has no passwd entry", "Set HOME and USER");
    return *account;
}

std::string expand_home(const std::string& path, const Environment& variables) {
    if (!path.starts_with('~')) return path;
    const auto end = std::min(path.find('/'), path.size());
    if (end == 1) return (variables.contains("HOME") ? variables.at("HOME") : home_folder()) + path.substr(1);
    const passwd* account = ::getpwnam(path.substr(1, end - 1).c_str());
    return account == nullptr ? path : account->pw_dir + path.substr(end);
}

// The name of the variable at the start of the text, and how that is written.
std::pair<std::string, std::string_view> reference_in(std::string_view text) {
    if (text.starts_with("${") && contains(text, "}")) {
        return {between(text, "${", "}"), text.substr(0, text.find('}') + 1)};
    }
    std::size_t length = 1;
    while (made_of(text.substr(length, 1), "_")) ++length;
    return {std::string(text.substr(1, length - 1)), text.substr(0, length)};
}

}  // namespace

std::string expand_variables(std::string_view text, const Environment& variables) {
    std::string result;
    for (auto dollar = text.find('$'); dollar != std::string_view::npos; dollar = text.find('$')) {
        const auto [name, written] = reference_in(text.substr(dollar));
        result += text.substr(0, dollar);
        result += variables.contains(name) ? variables.at(name) : written;
        text.remove_prefix(dollar + written.size());
    }
    return result.append(text);
}

Words variables_in(std::string_view text) {
    Words names;
    for (auto dollar = text.find('$'); dollar != std::string_view::npos; dollar = text.find('$', dollar + 1)) {
        names.push_back(reference_in(text.substr(dollar)).first);
    }
    return names;
}

Environment parse_environment(const Words& assignments) {
    Environment result;
    for (const auto& assignment : assignments) {
        const auto equals = assignment.find('=');
        if (equals != std::string::npos) result.emplace(assignment.substr(0, equals), assignment.substr(equals + 1));
    }
    return result;
}

StartArguments parse_start_arguments(std::string_view bytes) {
    int count = 0;
    if (bytes.size() < sizeof count) return {};
    std::memcpy(&count, bytes.data(), sizeof count);
    const auto start = bytes.find_first_not_of('\0', bytes.find('\0', sizeof count));
    if (start == std::string_view::npos) return {};
    const Words words = split(bytes.substr(start), '\0');
    const auto end = words.begin() + std::clamp(count, 0, static_cast<int>(words.size()));
    return {{words.begin(), end}, {end, std::find(end, words.end(), "")}};
}

Environment environment() {
    Words words;
    for (char** entry = environ; *entry != nullptr; ++entry) words.emplace_back(*entry);
    return parse_environment(words);
}

std::string env(const std::string& name) {
    const char* value = std::getenv(name.c_str());
    return value == nullptr ? "" : value;
}

std::string take_env(const std::string& name) {
    std::string value = env(name);
    ::unsetenv(name.c_str());
    return value;
}

void complete_path() {
    Words folders = split_list(take_env(folders_variable), ":");
    const Words path = split_list(env("PATH"), ":");
    std::erase_if(folders, [&](const std::string& folder) { return has_word(path, folder); });
    if (folders.empty()) return;
    ::setenv("PATH", (join(folders, ":") + ":" + first_set({env("PATH"), "/usr/bin:/bin"})).c_str(), 1);
}

std::string home_folder() {
    const std::string home = env("HOME");
    return home.empty() ? own_account().pw_dir : home;
}

std::string user_name() {
    for (const char* variable : {"LOGNAME", "USER", "LNAME", "USERNAME"}) {
        if (auto name = env(variable); !name.empty()) return name;
    }
    return account_name();
}

std::string account_name() {
    return own_account().pw_name;
}

std::string current_folder() {
    std::error_code error;
    const auto folder = std::filesystem::current_path(error);
    return error ? "/" : folder.string();
}

std::string expand_path(const std::string& path, const std::string& base, const Environment& variables) {
    return absolute_path(expand_home(expand_variables(path, variables), variables), base);
}

}  // namespace iapssh::os
