#pragma once

#include "iapssh/session/connect_options.hpp"

// A key for a user that the metadata does not know makes a new account, with sudo, on every VM that reads it.
namespace iapssh::session {

// Whether it is the local account, one that the settings allow, or one that a person has just agreed to.
bool may_make_user(const std::string& user, const std::string& project, const ConnectOptions& options);
// Asks a person, and throws unless one agrees. A yes holds for as long as this process lives, for its workers too.
void confirm_new_user(const std::string& user, const std::string& project, const ConnectOptions& options);

}  // namespace iapssh::session
