#pragma once

#include <optional>
#include <string>

namespace iapssh::net {

std::string base64(const std::string& bytes);
// Nothing for text that is not base64, with its padding.
std::optional<std::string> from_base64(const std::string& text);
std::string sha256(const std::string& bytes);
// A JSON Web Token, signed with RS256. Nothing unless `pem` is an RSA private key without a passphrase.
std::optional<std::string> sign_jwt(const std::string& header, const std::string& claims, const std::string& pem);

}  // namespace iapssh::net
