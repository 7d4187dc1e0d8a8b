#include "iapssh/session/forwards.hpp"

#include "base/record.hpp"
#include "iapssh/base/format.hpp"
#include "iapssh/os/processes.hpp"
#include "iapssh/os/sockets.hpp"
#include "iapssh/session/commands.hpp"
#include "iapssh/session/leases.hpp"

namespace iapssh::session {
namespace {

// What one port of one VM was last forwarded to.
struct TakenPort {
    std::string forward{};
    Words sockets{};
    std::vector<User> runs{};
};

// Colons in brackets part nothing.
Words fields_of(const std::string& forward) {
    Words fields{""};
    bool in_brackets = false;
    for (const char c : forward) {
        if (c == '[' || c == ']') in_brackets = c == '[';
        if (c == ':' && !in_brackets) {
            fields.emplace_back();
        } else {
            fields.back() += c;
        }
    }
    return fields;
}

openssh::Option as_letter(const openssh::Option& option) {
    if (option.letter != 'o') return option;
    const openssh::Keyword keyword = openssh::parse_keyword(option.value.value_or(""));
    const std::string letter =
        value_of({{"dynamicforward", "D"}, {"localforward", "L"}, {"remoteforward", "R"}}, keyword.name);
    if (letter.empty()) return option;
    return {letter[0], join(split_list(replace_all(keyword.rest, "\"", ""), whitespace), ":")};
}

}  // namespace

// [ADDRESS:]LISTENER[:TARGET], where a target is HOST:PORT or a socket's path.
std::string listener_of(const std::string& listed) {
    if (!has_word({"-D ", "-L ", "-R "}, listed.substr(0, 3))) return "";
    const Words fields = fields_of(listed.substr(3));
    const std::size_t target = contains(fields.back(), "/") ? 1 : fields.size() > 2 ? 2 : 0;
    return fields.size() > target ? fields[fields.size() - target - 1] : listed.substr(3);
}

Words listed_forwards(const openssh::Call& call) {
    openssh::Call with_letters{call.tool};
    for (const auto& option : call.options) with_letters.options.push_back(as_letter(option));
    Words listed;
    append_new(listed, openssh::forwards_of(with_letters));
    return listed;
}

std::string local_port_of(const std::string& listed) {
    const bool is_sshs = listed.starts_with("-L ") || listed.starts_with("-D ");
    const auto port = parse_count(is_sshs ? listener_of(listed) : split(listed, ':').front());
    return port ? std::to_string(*port) : "";
}

void announce_own(const Socket& socket, const openssh::Call& call, Master master, bool is_shared) {
    const bool runs_nothing =
        openssh::has_letter(call, "N") || lower(openssh::first_value(call, "sessiontype").value_or("")) == "none";
    master.forwards = listed_forwards(call);
    runs_nothing && !master.forwards.empty() ? note_forward(socket) : note_caller(socket, os::own_id());
    note_carrier(socket, os::own_id());
    if (runs_nothing && !is_shared) master.kind = Master::Kind::ssh_for_forwards;
    socket.announce(master);
}

void claim_forwards(const openssh::Call& call, const gce::Vm& vm, const Socket& socket, const os::Process& run,
                    os::Runner& runner, Deadline& deadline) {
    const User own{Use::run, run.id, run.started};
    for (const auto& forward : listed_forwards(call)) {
        const std::string port = listener_of(forward);
        if (port.empty() || port == "0") continue;  // 0 is a new port each time
        const os::Store store("ports");
        const std::string name = digest({vm.path(), forward.starts_with("-R") ? "remote" : "local", port});
        const os::Lock turn = os::lock("port-" + name, deadline);
        TakenPort taken = record::decode<TakenPort>(store.get(name)).value_or(TakenPort{forward});
        std::erase_if(taken.runs,
                      [&](const User& user) { return user == own || !os::is_running(user.id, user.started); });
        if (taken.forward != forward) {
            if (!taken.runs.empty()) {
                throw Error(sformat("another run (process {}) is using {}, so {} would reach its target",
                                    taken.runs.front().id, taken.forward, forward),
                            "Choose another port, or wait for that run");
            }
            const openssh::Option old{taken.forward.at(1), taken.forward.substr(3)};
            for (const auto& holder : taken.sockets) {
                const std::string path = Socket(holder).path();
                if (!os::socket_is_live(path)) continue;
                runner.run(control_command(path, "cancel", {old}), {.timeout = deadline.limit()});
                Socket(holder).change_forwards({}, {taken.forward});
            }
            taken = {forward};
        }
        append_new(taken.sockets, {socket.name()});
        taken.runs.push_back(own);
        store.put(name, record::encode(taken));
    }
}

}  // namespace iapssh::session
