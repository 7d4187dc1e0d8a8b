#include "login/announce.hpp"

#include "iapssh/base/format.hpp"
#include "iapssh/base/log.hpp"
#include "iapssh/gce/metadata_keys.hpp"
#include "iapssh/gce/refusals.hpp"

namespace iapssh::login {

void announce_enrolment(const gcloud::Config& config, const std::string& user, const gce::Vm& vm, Place place,
                        std::int64_t expires) {
    const std::string where = place == Place::project    ? "the metadata of the project " + vm.project
                              : place == Place::instance ? "the metadata of " + vm.label()
                                                         : "the OS Login profile of " + gce::who(config.principal());
    log::announce(sformat("enrolled the key {} for user {} in {}{}", config.key_file(), user, where,
                          expires == gce::never ? "" : ", until " + format_utc(expires)));
    if (user == "root") {
        log::announce(
            "that key is for root, which Google's images do not let log in. Set ansible_user, or in AWX the "
            "user of a machine credential, and see 'iapssh keys --remove root'");
    }
}

void warn_of_last_key(const std::string& user, const std::string& project) {
    log::announce(
        sformat("{0} has no lasting key in that metadata of {1}. When this one expires, the guest agent deletes "
                "the whole authorized_keys of {0} on each VM that reads it",
                user, project));
}

}  // namespace iapssh::login
