#include "iapssh/login/first_contact.hpp"

#include "base/record.hpp"
#include "iapssh/login/keys.hpp"

namespace iapssh::login {

std::string FirstContact::name(const std::string& what) const {
    return digest({what, project_, public_key(config_.key_file())});
}

void FirstContact::note(const std::string& what) const {
    os::Store("keys").try_put(name(what), record::encode(deadline_.clock().unix_seconds()));
}

bool FirstContact::is_noted(const std::string& what, Seconds within) const {
    const auto noted = record::decode<std::int64_t>(os::Store("keys").get(name(what)));
    return noted.value_or(0) + within.count() > deadline_.clock().unix_seconds();
}

}  // namespace iapssh::login
