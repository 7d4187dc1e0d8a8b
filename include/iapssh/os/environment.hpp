#pragma once

#include "iapssh/base/text.hpp"

namespace iapssh::os {

using Environment = Dictionary;

Environment parse_environment(const Words& assignments);
Environment environment();

struct StartArguments {
    Words argv;
    Words assignments;
};

// As macOS tells them of a process: a count, the executable's path and padding, then words that each end in a zero.
StartArguments parse_start_arguments(std::string_view bytes);

// Empty when unset.
std::string env(const std::string& name);
// The same, and keeps it from this process's children.
std::string take_env(const std::string& name);

// The blocks of "iapssh ssh-config" name folders in this variable. Those that PATH lacks are put in front of it.
inline constexpr const char* folders_variable = "IAPSSH_INTERNAL_PATH";
void complete_path();

std::string home_folder();
// As Python's getpass.getuser(), which gives gcloud its default user.
std::string user_name();
// The name in passwd, which gives ssh its default user.
std::string account_name();
std::string current_folder();
// Expands $NAME and ${NAME}, and leaves those that are unset.
std::string expand_variables(std::string_view text, const Environment& variables);
// The names of all the variables that this could depend on.
Words variables_in(std::string_view text);
// Expands $NAME, ${NAME} and a leading ~ as Python's os.path does, then makes the path absolute against `base`.
std::string expand_path(const std::string& path, const std::string& base, const Environment& variables);

}  // namespace iapssh::os
