#include "iapssh/login/gcloud_shim.hpp"

#include "base/record.hpp"
#include "iapssh/os/files.hpp"
#include "iapssh/os/system.hpp"

namespace iapssh::login {
namespace {

// Holds the key that gcloud was given, which is the one file that outlasts it for sure.
constexpr const char* shim_variable = "IAPSSH_INTERNAL_SHIM";
constexpr const char* known_hosts_name = "google_compute_known_hosts";

void link_entries(const std::string& from, const std::string& to, const Words& except) {
    os::make_folders(to);
    for (const auto& name : os::list_folder(from)) {
        if (!has_word(except, name)) os::make_link(from + "/" + name, to + "/" + name);
    }
}

// gcloud writes certificates and the handles of security keys for one login only.
std::string lasting_copy(const std::string& path) {
    if (!contains(path, "/google_compute_engine_") || os::real_path(path) == os::real_path(os::env(shim_variable))) {
        return path;
    }
    const auto content = os::read_file(path);
    if (!content) throw errno_error("read " + path);
    const os::Store store("logins");
    store.put(digest({*content}) + ".key", *content);
    return store.path(digest({*content}) + ".key");
}

}  // namespace

GcloudShim::GcloudShim() {
    const std::string home = os::absolute_path(os::home_folder(), os::current_folder());
    link_entries(home, scratch_.folder() + "/home", {".ssh"});
    link_entries(home + "/.ssh", scratch_.folder() + "/home/.ssh",
                 {known_hosts_name, "google_compute_engine_cert", "google_compute_engine_sk"});
    os::make_link(os::own_executable(), scratch_.folder() + "/ssh");
}

os::Command GcloudShim::apply_to(os::Command command, const gcloud::Config& config) const {
    command.variables["HOME"] = scratch_.folder() + "/home";
    command.variables["PATH"] = scratch_.folder() + ":" + first_set({os::env("PATH"), "/usr/bin:/bin"});
    command.variables["CLOUDSDK_CONFIG"] = config.folder();
    command.variables[shim_variable] = config.key_file();
    return command;
}

Words GcloudShim::published_host_keys() const {
    Words lines = split_list(os::read_file(scratch_.folder() + "/home/.ssh/" + known_hosts_name).value_or(""), "\n");
    for (auto& line : lines) line.erase(0, line.find(' ') + 1);
    return lines;
}

bool is_gcloud_shim() {
    return !os::env(shim_variable).empty();
}

std::string hand_over(const openssh::Call& call) {
    Login login{.user = openssh::user_of(call),
                .port = openssh::port_of(call).value_or(22),
                .host_key_alias = openssh::first_value(call, "hostkeyalias").value_or(""),
                // After writing a key to metadata, gcloud first tries it with the command ":".
                .new_key = call.operands.size() > 1};
    for (const auto& option : openssh::transport_options(call)) {
        const std::string value = option.value.value_or("");
        if (option.letter == 'i') {
            login.keys.push_back(lasting_copy(value));
        } else if (option.letter == 'o' && openssh::parse_keyword(value).name == "certificatefile") {
            login.certificate = lasting_copy(openssh::parse_keyword(value).value);
        } else {
            login.options.push_back(option);
        }
    }
    return "\n" + record::encode(login) + "\n";
}

bool has_handed_over(const std::string& printed) {
    const Words lines = split_list(printed, "\n");
    const auto last = lines.empty() ? std::nullopt : record::decode<Login>(lines.back());
    return last && !last->new_key;
}

Login take_over(const std::string& printed, Login requested) {
    std::optional<Login> told;
    bool new_key = false;
    for (const auto& line : split_list(printed, "\n")) {
        if (auto login = record::decode<Login>(line)) told = std::move(login);
        new_key = new_key || (told && told->new_key);
    }
    if (!told || !made_of(told->host_key_alias, ".-")) {
        throw Error("gcloud did not run the ssh that is first on its PATH",
                    "Check that 'gcloud' is no wrapper that sets PATH or runs a container, or set reuse = no");
    }
    told->host_key_checking = std::move(requested.host_key_checking);
    told->known_hosts = std::move(requested.known_hosts);
    told->holds_until = requested.holds_until;
    told->new_key = new_key;
    return std::move(*told);
}

}  // namespace iapssh::login
