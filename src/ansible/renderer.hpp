#pragma once

#include "base/json.hpp"
#include "iapssh/ansible/hosts.hpp"

namespace iapssh::ansible {

// A string's text. Ansible 2.19 and later wrap the strings that came from plugins.
std::string plain(const json::Value& value);

// ansible-inventory leaves templates raw. References to the host's own variables are followed; nothing else is.
class Renderer {
public:
    Renderer(const std::string& host, const json::Value& variables) : host_(host), variables_(variables) {}

    // The first of these that the host has, and that is not empty. `title` replaces its name.
    Variable first_of(std::initializer_list<std::string_view> names, const std::string& title = "");
    // The same, or else one that it has as an empty value or as null.
    Variable first_seen(std::initializer_list<std::string_view> names, const std::string& title = "");
    // Leaves what it cannot render as it is.
    std::string render_partly(const std::string& text, int depth = 0);

private:
    std::optional<std::string> fail(const std::string& problem);
    std::optional<std::string> look_up(const std::string& name);
    std::optional<std::string> render(const std::string& text);

    const std::string& host_;
    const json::Value& variables_;
    int references_ = 0;
    std::string problem_;
};

}  // namespace iapssh::ansible
