#pragma once

#include "iapssh/base/text.hpp"

// A command that a message suggests has to reach the same hosts as the call did. So it is written without flags, and
// gets them here. Errors and warnings come through by themselves.
namespace iapssh {

struct Scope {
    Words inventory_flags{};  // --env and --inventory
    Words gcloud_flags{};     // such as --project
    Words sources{};          // for ansible-inventory, unless they are those that it would read anyway
};

// Before any thread starts.
void suggest_within(Scope scope);

// A command line such as "iapssh ls", with the flags. That of another program stays as it is.
std::string suggested(const std::string& command);
// The same for each command that stands in single quotes in a message.
std::string with_suggestions(const std::string& message);

}  // namespace iapssh
