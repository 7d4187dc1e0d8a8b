#include "iapssh/session/new_users.hpp"

#include "base/record.hpp"
#include "iapssh/base/format.hpp"
#include "iapssh/os/processes.hpp"

namespace iapssh::session {
namespace {

using login::Scope;

// Nothing if the key would make the user somewhere.
std::optional<Scope> harmless_scope(const login::Standing& standing, bool by_gcloud, std::int64_t now) {
    if (standing.rules.os_login || standing.in_project.is_known) return Scope::project;
    if (!standing.on_vm.is_known) return std::nullopt;
    if (standing.rules.blocks_project_keys) return Scope::project;  // its key goes to the VM in any case
    // gcloud cannot be told to write to the VM, so the key has to be there already.
    return by_gcloud && standing.on_vm.own_expires <= now ? std::nullopt : std::optional(Scope::vm);
}

}  // namespace

Scope scope_for_key(Backend& backend, const openssh::Call& call, const gce::Vm& vm, const ConnectOptions& options,
                    Deadline& deadline) {
    if (options.may_make_user) return Scope::project;
    const std::string user = login::requested_login(backend.config(), call).user;
    const os::Store answers("keys");
    const std::string name = "user-" + digest({vm.project, user});
    const auto asker = record::decode<os::Process>(answers.get(name));
    if (asker && os::is_running(asker->id, asker->started)) return Scope::project;

    const auto scope_in = [&](const login::Standing& standing) {
        return harmless_scope(standing, backend.needs_gcloud(), deadline.clock().unix_seconds());
    };
    const auto enough = [&](const login::Standing& standing) { return scope_in(standing).has_value(); };
    if (const auto scope = scope_in(backend.standing(vm, user, deadline, enough))) return *scope;

    if (!options.confirm) {
        throw Error(
            sformat("no key was enrolled for {}: it would make that account, with sudo, and neither the metadata "
                    "that it would go into nor a file of the project names the user",
                    user),
            "Check the user's name. To make that account, name it as ansible_user or set enrol = yes");
    }
    if (!options.confirm(
            sformat("The metadata of {0} has no user {1}. A key for {1} makes that account, with sudo, on every VM "
                    "that reads it. Enrol one?",
                    vm.project, user))) {
        throw Error("no key was enrolled for " + user, "Check the user's name");
    }
    if (const auto own = os::inspect_process(os::own_id())) {
        answers.put(name, record::encode(os::Process{own->id, 0, own->started, {}}));
    }
    deadline.restart();
    return Scope::project;
}

}  // namespace iapssh::session
