#include "ansible/renderer.hpp"

#include <functional>

#include "iapssh/base/format.hpp"

namespace iapssh::ansible {
namespace {

constexpr int max_references = 32;
constexpr int max_partial_depth = 4;
constexpr std::size_t max_value = 4096;

// The variable that an expression is, if it is no more than one of the host's own; otherwise empty.
std::string variable_in(const std::string& expression) {
    std::string name = join(split_list(expression, whitespace), "");
    if (constexpr std::string_view own = "hostvars[inventory_hostname]"; name.starts_with(own)) {
        const std::string rest = replace_all(name.substr(own.size()), "\"", "'");
        const std::string indexed = between(rest, "['", "']");
        name = rest.starts_with('.') ? rest.substr(1) : rest == "['" + indexed + "']" ? indexed : "";
    } else {
        name = expression;
    }
    return made_of(name, "_") ? name : "";
}

// Replaces each {{ ... }}. `replace` gets the text between the braces. Nothing if it gives nothing.
std::optional<std::string> substitute(const std::string& text,
                                      const std::function<std::optional<std::string>(const std::string&)>& replace) {
    std::string result;
    std::size_t at = 0;
    for (auto open = text.find("{{"); open != std::string::npos; open = text.find("{{", at)) {
        const auto close = text.find("}}", open);
        const auto value =
            close == std::string::npos ? std::nullopt : replace(trim(text.substr(open + 2, close - open - 2)));
        if (!value) return std::nullopt;
        result += text.substr(at, open - at) + *value;
        at = close + 2;
    }
    return result + text.substr(at);
}

}  // namespace

std::string plain(const json::Value& value) {
    return value.is_object() ? json::text(value, "__ansible_unsafe") : json::text(value);
}

Variable Renderer::first_of(std::initializer_list<std::string_view> names, const std::string& title) {
    for (const auto name : names) {
        if (json::at(variables_, name).is_null()) continue;
        Variable variable{.name = first_set({title, std::string(name)})};
        references_ = 0;
        problem_.clear();
        const auto value = look_up(std::string(name));
        if (!value) variable.problem = variable.name + " " + problem_;
        variable.value = trim(value.value_or(""));
        if (!value || !variable.value.empty()) return variable;
    }
    return {};
}

Variable Renderer::first_seen(std::initializer_list<std::string_view> names, const std::string& title) {
    Variable variable = first_of(names, title);
    for (const auto name : names) {
        if (variable.name.empty() && json::members(variables_).contains(name)) {
            variable.name = first_set({title, std::string(name)});
        }
    }
    return variable;
}

std::string Renderer::render_partly(const std::string& text, int depth) {
    const auto replace = [&](const std::string& name) {
        references_ = 0;
        if (auto value = look_up(variable_in(name))) return *value;
        // It may hold whole flags, of which only some cannot be rendered.
        const std::string raw = json::text(variables_, name);
        return contains(raw, "--") && depth < max_partial_depth ? render_partly(raw, depth + 1) : "{{ " + name + " }}";
    };
    return text.size() > max_value ? text : substitute(text, replace).value_or(text);
}

std::optional<std::string> Renderer::fail(const std::string& problem) {
    if (problem_.empty()) problem_ = problem;
    return std::nullopt;
}

std::optional<std::string> Renderer::look_up(const std::string& name) {
    if (name == "inventory_hostname") return host_;
    if (name == "inventory_hostname_short") return host_.substr(0, host_.find('.'));
    const json::Value& value = json::at(variables_, name);
    if (value.is_null() || ++references_ > max_references) return std::nullopt;
    if (json::members(value).contains("__ansible_vault")) return fail("is encrypted with ansible-vault");
    if (value.is_array() || (value.is_object() && !value.get_object().contains("__ansible_unsafe"))) {
        return fail("is a list or a map, not text");
    }
    if (plain(value).size() > max_value) return fail(sformat("is longer than {} bytes", max_value));
    return value.is_string() ? render(plain(value)) : plain(value);
}

std::optional<std::string> Renderer::render(const std::string& text) {
    const auto replace = [&](const std::string& name) { return look_up(variable_in(name)); };
    auto result = contains(text, "{%") || contains(text, "{#") ? std::nullopt : substitute(text, replace);
    return result ? result : fail("is a template that iapssh cannot render");
}

}  // namespace iapssh::ansible
