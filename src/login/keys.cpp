#include "iapssh/login/keys.hpp"

#include "iapssh/base/log.hpp"
#include "iapssh/gcloud/config.hpp"
#include "iapssh/openssh/programs.hpp"
#include "iapssh/os/files.hpp"
#include "iapssh/os/lock.hpp"
#include "iapssh/os/processes.hpp"

namespace iapssh::login {
namespace {

// Ansible's workers may have left the run's terminal, and sshpass gives them another.
bool has_terminal(const os::Process& run, os::Runner& runner) {
    const auto ps = os::find_program("ps");
    if (!ps) return false;
    // For none, ps prints "?", "??" or "-".
    return made_of(trim(runner.run({{*ps, "-o", "tty=", "-p", std::to_string(run.id)}}, {}).out), "/");
}

os::Lock lock_file(const std::string& path, Deadline& deadline) {
    return os::lock(digest({os::real_path(path)}), deadline);
}

void append_lines(const std::string& path, const Words& lines) {
    const std::string known = os::read_file(path).value_or("");
    os::append_to_file(path, (known.empty() || known.ends_with('\n') ? "" : "\n") + join(lines, "\n") + "\n");
}

std::string keygen(os::Runner& runner, const Words& arguments, bool may_prompt, const std::string& remedy) {
    os::Command command{{openssh::program("ssh-keygen")}};
    append(command.argv, arguments);
    const os::RunResult result = runner.run(command, {.input = may_prompt ? 0 : -1, .keep_terminal = may_prompt});
    if (result.status != 0) throw Error("ssh-keygen failed: " + trim(result.err), remedy);
    return result.out;
}

}  // namespace

bool is_in_a_job(const std::optional<os::Process>& run, os::Runner& runner) {
    // These give a job a terminal that nobody is at.
    if (parse_bool(os::env("CI")).value_or(!os::env("CI").empty()) || !os::env("AWX_PRIVATE_DATA_DIR").empty()) {
        return true;
    }
    return !(run ? has_terminal(*run, runner) : os::can_prompt());
}

bool ensure_key_pair(const std::string& path, bool ask_passphrase, const std::optional<os::Process>& run,
                     os::Runner& runner, Deadline& deadline) {
    const std::string public_path = os::real_path(path) + ".pub";
    if (os::exists(path) && os::exists(public_path)) return false;
    const os::Lock lock = lock_file(path, deadline);
    if (os::exists(public_path)) {
        if (os::exists(path)) return false;
        throw Error(public_path + " has no private key beside it", "Restore " + path + ", or move the .pub away");
    }
    if (os::exists(path)) {
        const std::string line =
            keygen(runner, {"-y", "-f", path}, ask_passphrase, "Restore " + public_path + " with 'ssh-keygen -y'");
        os::write_atomically(public_path, line, 0644, os::Keep::through_crash);
        return false;
    }
    (ask_passphrase ? log::warn : log::info)("creating the key " + path);
    os::make_folders(os::parent_folder(path));
    const std::string draft = path + ".new-" + std::to_string(os::own_id());
    os::remove_path(draft);
    Words arguments = {"-q", "-f", draft};
    // Each job adds one, and an OS Login profile has room for three times as many of these as of RSA keys.
    append(arguments, is_in_a_job(run, runner)
                          ? Words{"-t", "ecdsa", "-C", gce::job_comment(deadline.clock().unix_seconds())}
                          : Words{"-t", "rsa"});
    if (!ask_passphrase) append(arguments, {"-N", ""});
    keygen(runner, arguments, ask_passphrase, "Check that " + os::parent_folder(path) + " is writable");
    os::rename_path(draft, os::real_path(path));
    os::rename_path(draft + ".pub", public_path);
    deadline.restart();  // a person may have been typing
    return true;
}

gce::NewKey read_public_key(const std::string& path) {
    const std::string line = first_set(split_list(os::read_file(os::real_path(path) + ".pub").value_or(""), "\n"));
    const Words parts = split_list(line, whitespace);
    if (parts.size() < 2) return {};
    return {"", parts[0], parts[1], join({parts.begin() + 2, parts.end()}, " ")};
}

std::string file_with_host_key(const Login& login) {
    for (const auto& path : login.known_hosts) {
        if (contains("\n" + os::read_file(path).value_or(""), "\n" + login.host_key_alias + " ")) return path;
    }
    return {};
}

void learn_host(const Login& login, Words keys, Deadline& deadline) {
    const std::string& path = login.known_hosts.at(0);
    // Without this folder ssh could not remember a host key, and would trust a new one every time.
    os::make_folders(os::parent_folder(path));
    if (keys.empty()) return;
    const os::Lock lock = lock_file(path, deadline);
    if (knows_host(login)) return;
    for (auto& key : keys) key.insert(0, login.host_key_alias + " ");
    append_lines(path, keys);
}

KeptHostKeys::KeptHostKeys(const Login& login, Deadline& deadline)
    : path_(login.known_hosts.back()),
      lines_(split_list(os::read_file(path_).value_or(""), "\n")),
      deadline_(deadline) {}

KeptHostKeys::~KeptHostKeys() {
    try {
        const os::Lock lock = lock_file(path_, deadline_);
        // gcloud replaces the keys of a VM that has published others.
        const std::string now = "\n" + os::read_file(path_).value_or("");
        std::erase_if(
            lines_, [&](const std::string& line) { return contains(now, "\n" + line.substr(0, line.find(' ') + 1)); });
        if (!lines_.empty()) append_lines(path_, lines_);
    } catch (const Error& error) {
        log::warn(error.what());
    }
}

}  // namespace iapssh::login
