#pragma once

#include "iapssh/base/text.hpp"

namespace iapssh {

// One word for a POSIX shell.
std::string shell_quote(std::string_view word);
std::string shell_join(const Words& words);
// The reverse, with nothing expanded. Each $(...), `...`, {{ ... }} and {% ... %} stays as it is, within its word.
// As in ssh_config, a backslash escapes only a quote, a backslash or a space.
Words shell_split(std::string_view text);

// A path as the value of an ssh_config keyword that expands % tokens. Throws on what cannot be written there.
std::string ssh_config_path(std::string_view path);
// A command as the value of ProxyCommand, which expands % tokens and then goes through a shell. Throws likewise.
std::string ssh_proxy_command(const Words& words);

}  // namespace iapssh
