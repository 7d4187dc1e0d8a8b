#include "iapssh/session/sharing.hpp"

#include "iapssh/os/files.hpp"
#include "iapssh/os/sockets.hpp"

namespace iapssh::session {
namespace {

using openssh::Call;

std::string setting(const Call& call, const char* keyword) {
    return lower(openssh::first_value(call, keyword).value_or(""));
}

bool runs_nothing(const Call& call) {
    return openssh::has_letter(call, "N") || setting(call, "sessiontype") == "none";
}

// -S beats the keyword, wherever it stands.
std::string control_path(const Call& call) {
    std::string path = openssh::first_value(call, "controlpath").value_or("");
    for (const auto& option : call.options) {
        if (option.letter == 'S') path = option.value.value_or("");
    }
    return call.tool != openssh::Tool::ssh || lower(path) == "none" ? "" : path;
}

// Ansible's ControlMaster and ControlPath only mean "share", but it never passes -M.
bool insists_on_being_master(const Call& call, bool in_a_run) {
    return !control_path(call).empty() &&
           (openssh::has_letter(call, "M") || (!in_a_run && parse_bool(setting(call, "controlmaster")) == true));
}

}  // namespace

bool is_shell(const Call& call) {
    return call.tool == openssh::Tool::ssh && call.operands.size() == 1 && !runs_nothing(call) &&
           !openssh::has_letter(call, "OW") && !openssh::first_value(call, "remotecommand");
}

bool can_share(const Call& call, bool in_a_run) {
    if (call.tool != openssh::Tool::ssh) return true;
    const bool stays = runs_nothing(call) || openssh::has_letter(call, "fw") || openssh::first_value(call, "tunnel") ||
                       parse_bool(setting(call, "forkafterauthentication")) == true;
    return !stays && !insists_on_being_master(call, in_a_run) && (in_a_run || openssh::forwards_of(call).empty());
}

std::optional<NamedMaster> NamedMaster::of(const Call& call, const gce::Vm& vm, bool in_a_run) {
    const std::string given = control_path(call);
    if (given.empty()) return std::nullopt;
    const std::string path =
        given.starts_with("~/") ? os::home_folder() + given.substr(1) : os::absolute_path(given, os::current_folder());
    const bool has_tokens = contains(given, "%") || contains(given, "${");
    const Socket socket(digest({"named", vm.path(), path, has_tokens ? openssh::user_of(call) : ""}));
    const bool if_need_be =
        setting(call, "controlmaster") == "auto" && !can_share(call, in_a_run) && !os::socket_is_live(socket.path());
    return NamedMaster(socket, has_tokens ? "" : path, insists_on_being_master(call, in_a_run) || if_need_be);
}

void NamedMaster::link() const {
    if (os::socket_is_live(socket_.path()) || os::socket_is_live(link_)) {
        throw Error("a master is listening at that control path already",
                    "End it with -O exit, or choose another path");
    }
    os::remove_path(socket_.path());  // that of a master that was killed
    if (link_.empty()) return;
    if (!os::remove_link_into(link_, os::parent_folder(socket_.path())) && os::exists(link_)) {
        throw Error("the control path " + link_ + " exists", "Remove it, or choose another path");
    }
    os::make_link(socket_.path(), link_);
}

void NamedMaster::unlink() const {
    if (!link_.empty()) os::remove_link_into(link_, os::parent_folder(socket_.path()));
}

}  // namespace iapssh::session
