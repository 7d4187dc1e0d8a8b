#include "iapssh/session/new_users.hpp"

#include "base/record.hpp"
#include "iapssh/base/error.hpp"
#include "iapssh/base/format.hpp"
#include "iapssh/os/processes.hpp"
#include "iapssh/os/store.hpp"

namespace iapssh::session {

bool may_make_user(const std::string& user, const std::string& project, const ConnectOptions& options) {
    // In a container everybody is root, so that is nobody's own account.
    if (options.enrols_any_user || has_word(options.users, user) || (user == os::user_name() && user != "root")) {
        return true;
    }
    const auto asker = record::decode<os::Process>(os::Store("keys").get(digest({project, user})));
    return asker && os::is_running(asker->id, asker->started);
}

void confirm_new_user(const std::string& user, const std::string& project, const ConnectOptions& options) {
    if (!options.confirm) {
        Words users = options.users;
        users.push_back(user);
        throw Error(
            sformat("no key was enrolled for {}, because that could make a new account with sudo", user),
            sformat("Check the user's name. To allow it, put 'users = {}' under [iapssh] in ansible.cfg, or set "
                    "enrol = yes",
                    join(users, ", ")));
    }
    if (!options.confirm(sformat("The metadata of {0} has no user {1}. A key for {1} makes that account, with sudo, on "
                                 "every VM that reads it. Enrol one?",
                                 project, user))) {
        throw Error("no key was enrolled for " + user, "Check the user's name");
    }
    if (const auto own = os::inspect_process(os::own_id())) {
        os::Store("keys").put(digest({project, user}), record::encode(os::Process{own->id, 0, own->started, {}}));
    }
}

}  // namespace iapssh::session
