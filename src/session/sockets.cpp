#include "iapssh/session/sockets.hpp"

#include "base/record.hpp"
#include "iapssh/os/files.hpp"
#include "iapssh/os/lock.hpp"
#include "iapssh/os/processes.hpp"
#include "iapssh/os/sockets.hpp"

namespace iapssh::session {
namespace {

constexpr const char* record_ending = ".login";
constexpr const char* forwards_ending = ".forwards";

// The caller's keys, and whatever else makes its connection its own.
Words credentials_of(const openssh::Call& call) {
    Words parts;
    for (const char* name : {"identityfile", "certificatefile"}) {
        for (const auto& path : openssh::all_values(call, name)) {
            parts.push_back(os::absolute_path(path, path.starts_with('~') ? "/" : os::current_folder()));
        }
    }
    append(parts, openssh::all_values(call, "tag"));  // it can choose another key in ssh_config
    // A master forwards its own agent and display, and only if it was started to.
    for (const auto& [name, variable] : {std::pair{"forwardagent", "SSH_AUTH_SOCK"}, {"forwardx11", "DISPLAY"}}) {
        const std::string value = openssh::first_value(call, name).value_or("no");
        if (parse_bool(value).value_or(true)) append(parts, {name, value, os::env(variable)});
    }
    return parts;
}

}  // namespace

Socket::Socket(const gcloud::Config& config, const openssh::Call& call, const gce::Vm& vm) {
    Words parts = {vm.path(), config.identity(), record::encode(login::requested_login(config, call)),
                   config.flags().beyond_native()};
    append(parts, config.flags().words({gcloud::Reach::ssh}));
    append(parts, credentials_of(call));
    name_ = digest(parts);
}

Socket Socket::of_own() {
    return Socket(digest({std::to_string(os::own_id()), std::to_string(Clock().unix_nanoseconds())}));
}

bool Socket::answers() const {
    return os::socket_answers(path());
}

std::optional<Master> Socket::master() const {
    return record::decode<Master>(store_.get(name_ + record_ending));
}

void Socket::announce(const Master& master) const {
    store_.put(name_ + record_ending, record::encode(master));
    if (!os::socket_is_live(path())) store_.erase(name_ + forwards_ending);
}

void Socket::change_forwards(const Words& added, const Words& removed) const {
    auto known = added.empty() && removed.empty() ? std::nullopt : master();
    if (!known) return;
    append_new(known->forwards, added);
    std::erase_if(known->forwards, [&](const std::string& forward) { return has_word(removed, forward); });
    announce(*known);
}

void Socket::note_forwards() const {
    store_.put(name_ + forwards_ending, "");
}

bool Socket::has_forwards() const {
    return store_.has(name_ + forwards_ending);
}

std::vector<Socket> open_sockets() {
    std::vector<Socket> sockets;
    for (const auto& name : os::list_folder(os::Store("c").folder())) {
        if (Socket socket(name); !contains(name, ".") && os::socket_is_live(socket.path())) sockets.push_back(socket);
    }
    return sockets;
}

void sweep_sockets() {
    const os::Store store("c");
    for (const auto& name : store.older_than(Seconds(300))) {
        const Socket socket(name.substr(0, name.find('.')));
        const os::Lock nobody_is_starting = socket.try_lock();
        if (nobody_is_starting && !os::socket_is_live(socket.path())) store.erase(name);
    }
}

}  // namespace iapssh::session
