#pragma once

#include <array>

#include "iapssh/ansible/config.hpp"
#include "iapssh/ansible/run.hpp"

// The Python files that "iapssh init" puts into a project, and the flags with which they call iapssh.
namespace iapssh::ansible {

// Under this name the connection plugin takes the place of Ansible's own.
inline constexpr const char* plugin_file = "ssh.py";
extern const std::string_view plugin_source;
extern const std::int64_t plugin_protocol;
// Beside it, and loads it where Ansible would not. It is also its fragment of documentation.
inline constexpr const char* second_file = "iapssh.py";
extern const std::string_view second_source;

// Stands for each of Mitogen's strategies, wherever Mitogen is installed.
extern const std::string_view strategy_source;
inline constexpr std::array<const char*, 3> strategy_files = {"mitogen_linear.py", "mitogen_free.py",
                                                              "mitogen_host_pinned.py"};
// Not for a project, but for iapssh's own reading of the inventory.
extern const std::string_view vars_source;

bool is_written_by_init(std::string_view text);

// The first file of that name among the plugins of a kind, such as "connection"; empty if there is none.
std::string find_plugin(const Config& config, const std::string& kind, const std::string& file);

// The connection plugin that init has given the project, even if Ansible does not look there now; empty if none.
std::string projects_plugin(const Config& config);

// Whether a call that lacks the plugin's flags should have had them.
bool has_skipped_plugin(const openssh::Call& call, const Run& run, const Config& config);

bool is_plugin_flag(const std::string& name);

// Whether the plugin has made the call. Throws if it is one that speaks another protocol.
bool is_from_plugin(const openssh::LongOptions& flags);

}  // namespace iapssh::ansible
