#pragma once

#include "iapssh/base/clock.hpp"
#include "iapssh/openssh/remote.hpp"

// What a call's options mean, whichever tool and spelling they came in.
namespace iapssh::openssh {

struct Keyword {
    std::string name;  // lower case
    std::string value;
    std::string rest{};  // all that follows the name, as written
};

// The argument of -o: "Name=value" or "Name value", with ssh_config's quotes taken off.
Keyword parse_keyword(std::string_view text);
Option keyword(const std::string& name, const std::string& value);
Options operator+(Options first, const Options& second);

// The first value of a keyword, given by -o or by the letter that stands for it. `name` is lower case.
std::optional<std::string> first_value(const Call& call, std::string_view name);
Words all_values(const Call& call, std::string_view name);
bool has_letter(const Call& call, std::string_view letters);
// Whether it has a ProxyCommand or a jump host, even "none". ssh takes the first of either kind, and no other.
bool has_proxy(const Call& call);

// These three are of the first host that the call names, and empty when not given.
std::string host_of(const Call& call);
std::string user_of(const Call& call);
std::optional<int> port_of(const Call& call);
// The same call to another host.
Call with_host(Call call, const std::string& host);
// The name that OpenSSH is given for the host, and so looks up in ssh_config: the same, as far as it takes that.
std::string alias_of(const Call& call);
// The value of ssh's -O.
std::optional<std::string> control_operation(const Call& call);
// "yes", "no" or "accept-new".
std::string host_key_checking(const Call& call);
// The time that a keyword gives; nothing for "none". ControlPersist may also be "yes" or "no".
std::optional<Seconds> time_value(const Call& call, const std::string& name);

// Its port forwards, as they were written. None if it has ssh clear them.
Words forwards_of(const Call& call);

// The call's options without those that choose the route, the user, the port or the host key, which iapssh sets.
Options session_options(const Call& call);
// The part of session_options() that shapes a connection rather than a session, as options of ssh.
Options transport_options(const Call& call);

}  // namespace iapssh::openssh
