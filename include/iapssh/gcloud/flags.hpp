#pragma once

#include "iapssh/openssh/call.hpp"

namespace iapssh::gcloud {

using Flag = openssh::LongOption;

// Which gcloud commands get a flag.
enum class Reach {
    place,    // where the host is: they go into resolving, and the result goes to gcloud
    all,      // every command
    tunnel,   // compute ssh, scp and start-iap-tunnel
    login,    // compute ssh and scp
    ssh,      // compute ssh
    scp,      // compute scp
    display,  // only a gcloud that is exec'd: iapssh has to read the output of the others
    own,      // none: it tells iapssh which gcloud, or which of its files, to use
    implied,  // none: iapssh always adds it
    refused,  // it would bypass IAP or change the target
};

struct FlagRule {
    std::string_view name;
    bool takes_value;
    Reach reach;
    bool native;                  // iapssh's own client and tunnel know what it means
    std::string_view property{};  // the gcloud property that it sets
};

const std::vector<FlagRule>& flag_rules();
// Null for a flag that iapssh does not know.
const FlagRule* find_rule(std::string_view name);
bool flag_takes_value(const std::string& name);
// The environment variable that sets a property, such as "core/account".
std::string variable_of(std::string_view property);

// The gcloud flags of one call, checked and without repeats.
class Flags {
public:
    Flags() = default;
    explicit Flags(const std::vector<Flag>& flags);

    void add(const Flag& flag);
    // Empty when not given.
    [[nodiscard]] std::string value(std::string_view name) const;
    [[nodiscard]] Words words(std::initializer_list<Reach> reaches) const;
    // The first flag with one of these reaches that iapssh does not know the meaning of; empty if none.
    [[nodiscard]] std::string beyond_native(std::initializer_list<Reach> reaches = {Reach::all, Reach::tunnel,
                                                                                    Reach::login}) const;

private:
    std::vector<Flag> flags_;
};

}  // namespace iapssh::gcloud
