#include "doctor/check_config.hpp"

#include "iapssh/ansible/config_edit.hpp"
#include "iapssh/ansible/mitogen.hpp"
#include "iapssh/ansible/plugin.hpp"
#include "iapssh/base/format.hpp"
#include "iapssh/doctor/obstacles.hpp"
#include "iapssh/os/files.hpp"

namespace iapssh::doctor {
namespace {

std::string problem_with(const ansible::ExecutableSetting& setting, const std::string& value,
                         const std::string& folder) {
    const std::string tool = std::string(setting.program).substr(3);
    if (value.empty()) return sformat("{} is not set, so plain {} would dial outside IAP", setting.key, tool);
    if (after_last(value, '/') != setting.program) {
        return sformat("{} is {}, not {}", setting.key, value, setting.program);
    }
    const bool found =
        contains(value, "/") ? os::exists(os::absolute_path(value, folder)) : os::find_program(value).has_value();
    return found ? "" : sformat("{} is {}, which Ansible will not find", setting.key, value);
}

Check needs_init(Status status, const std::string& detail, const char* command = "iapssh init") {
    return {"ansible.cfg", status, detail, {command}};
}

Check check_plugin(const std::string& path, const std::string& text, const std::string& config) {
    const auto theirs = parse_count(between(text, "\nPROTOCOL = \"", "\"")).value_or(0);
    if (theirs > ansible::plugin_protocol) {
        return {"ansible.cfg", Status::fail, path + " is from a newer iapssh: upgrade this one"};
    }
    if (theirs < ansible::plugin_protocol) return needs_init(Status::fail, path + " is from an older iapssh");
    if (text != ansible::plugin_source) return needs_init(Status::warn, path + " differs from this iapssh's plugin");
    const std::string second = os::parent_folder(path) + "/" + ansible::second_file;
    if (second != path && os::read_file(second) != ansible::second_source) {
        return needs_init(Status::warn, second + " is missing, or differs from this iapssh's");
    }
    return {"ansible.cfg", Status::ok, config + ", with the plugin"};
}

std::optional<Check> problem_with_mitogen(const ansible::Config& config, os::Runner& runner) {
    const std::string strategy = config.get("ANSIBLE_STRATEGY", "defaults", "strategy").value_or("");
    if (!strategy.starts_with("mitogen")) return std::nullopt;
    const std::string path = ansible::find_plugin(config, "strategy", strategy + ".py");
    if (path.empty()) {
        return needs_init(Status::fail, "Ansible will not find the strategy " + strategy, "iapssh init --mitogen");
    }
    try {
        if (ansible::is_written_by_init(os::read_file(path).value_or(""))) ansible::find_mitogen(runner);
        return std::nullopt;
    } catch (const Error& error) {
        return failed("ansible.cfg", error);
    }
}

}  // namespace

Check check_config(const ansible::Config& config, os::Runner& runner) {
    const std::string transport = config.get("ANSIBLE_TRANSPORT", "defaults", "transport").value_or("ssh");
    const bool by_name = transport == "iapssh";  // the plugin that the packages install
    if (!by_name && !has_word({"ssh", "smart"}, after_last(transport, '.'))) {
        return needs_init(Status::fail, "transport is " + transport + ", so Ansible does not use iapssh");
    }
    Words values;
    Words problems;
    for (const auto& setting : ansible::executable_settings) {
        const std::string value =
            config.get(setting.variable, "ssh_connection", setting.key).value_or(by_name ? setting.program : "");
        if (!value.empty() && has_word(values, value)) {
            problems.push_back(
                sformat("{} is used twice, also as {}, which breaks copy with become", value, setting.key));
        } else if (auto problem = problem_with(setting, value, config.folder); !problem.empty()) {
            problems.push_back(problem);
        }
        values.push_back(value);
    }
    if (config.path.empty() && join(values, "").empty()) {
        if (!os::find_program("ansible")) return {"ansible.cfg", Status::skip, "not needed without Ansible"};
        return needs_init(Status::warn, "there is none here, so Ansible would not use iapssh");
    }
    if (!problems.empty()) return needs_init(Status::fail, join(problems, "; "));
    if (auto problem = problem_with_mitogen(config, runner)) return *problem;

    const std::string path = ansible::find_plugin(config, "connection", by_name ? "iapssh.py" : ansible::plugin_file);
    const std::string text = os::read_file(path).value_or("");
    const bool has_plugin = ansible::is_written_by_init(text);
    if (by_name && !has_plugin) {
        return needs_init(Status::fail, "transport is iapssh, but Ansible will not find that plugin");
    }
    if (const auto why = why_plugin_is_hidden(config); !why.empty()) return {"ansible.cfg", Status::fail, why};
    // In a home folder, the files around ansible.cfg are no project.
    const std::string user =
        config.path.ends_with("/ansible.cfg") ? unserved_synchronize(os::parent_folder(config.path), has_plugin) : "";
    if (!user.empty() && !has_plugin) {
        return needs_init(Status::fail, user + " uses synchronize, whose plain ssh would dial outside IAP");
    }
    if (!user.empty()) {
        return {"ansible.cfg", Status::fail,
                user +
                    " delegates synchronize to another host, whose ssh would dial outside IAP. Run it from this "
                    "machine, or say how that host is to connect with --rsh in rsync_opts"};
    }
    const std::string where = first_set({config.path, "set in the environment"});
    return has_plugin ? check_plugin(path, text, where) : Check{"ansible.cfg", Status::ok, where};
}

}  // namespace iapssh::doctor
