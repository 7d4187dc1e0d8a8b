#pragma once

#include <string>

namespace iapssh::log {

// `level` is one of spdlog's names. An empty `file` means stderr. Throws on a bad level or file.
void configure(const std::string& level, const std::string& file);

// spdlog's functions, which are compiled in one file. Control characters are escaped.
void debug(const std::string& message);
void info(const std::string& message);
void warn(const std::string& message);
// A warning that a person must see, whatever the log's level and file.
void announce(const std::string& message);

// Ansible hides the stderr of its ssh. From now on, the warnings that it would have had are lines of this file.
void send_warnings_to(const std::string& file);
// Without the plugin nobody reads such a file, so what a person must see is copied to this one: the stderr of the run.
void copy_announcements_to(const std::string& file);

bool shows_debug();
// Keeps warnings off stderr from now on.
void hush();
// Copies an error that the user was shown into the log file, if there is one.
void record_error(const std::string& message);

}  // namespace iapssh::log
