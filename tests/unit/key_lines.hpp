#pragma once

#include "iapssh/base/text.hpp"
#include "iapssh/net/signing.hpp"

namespace iapssh {

// The base64 part of a well-formed key, which differs for each name.
inline std::string blob(const std::string& name) {
    std::string bytes;
    for (const auto& field : Words{"ssh-rsa", "e", name}) {
        bytes += std::string(3, '\0') + static_cast<char>(field.size()) + field;
    }
    return net::base64(bytes);
}

// The text with such a key in place of each <NAME>.
inline std::string keyed(std::string text) {
    for (std::string name; !(name = between(text, "<", ">")).empty();) {
        text = replace_all(text, "<" + name + ">", "ssh-rsa " + blob(name));
    }
    return text;
}

}  // namespace iapssh
