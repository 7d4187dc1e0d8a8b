#include "iapssh/ansible/hosts.hpp"

#include <set>

#include "base/json.hpp"
#include "iapssh/base/error.hpp"
#include "iapssh/base/format.hpp"

namespace iapssh::ansible {
namespace {

constexpr int max_references = 32;
constexpr std::size_t max_value = 4096;

// Ansible 2.19 and later wrap the strings that came from plugins.
std::string plain(const json::Value& value) {
    return value.is_object() ? json::text(value, "__ansible_unsafe") : json::text(value);
}

// ansible-inventory leaves templates raw. References to the host's own variables are followed; nothing else is.
class Renderer {
public:
    Renderer(const std::string& host, const json::Value& variables) : host_(host), variables_(variables) {}

    Variable first_of(std::initializer_list<std::string_view> names) {
        for (const auto name : names) {
            if (json::at(variables_, name).is_null()) continue;
            Variable variable{.name = std::string(name)};
            references_ = 0;
            problem_.clear();
            const auto value = look_up(variable.name);
            if (!value) variable.problem = variable.name + " " + problem_;
            variable.value = trim(value.value_or(""));
            if (!value || !variable.value.empty()) return variable;
        }
        return {};
    }

private:
    std::optional<std::string> fail(const std::string& problem) {
        if (problem_.empty()) problem_ = problem;
        return std::nullopt;
    }

    std::optional<std::string> look_up(const std::string& name) {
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

    std::optional<std::string> render(const std::string& text) {
        const std::string unrenderable = "is the template '" + text + "', which iapssh cannot render";
        if (contains(text, "{%") || contains(text, "{#")) return fail(unrenderable);
        std::string result;
        std::size_t at = 0;
        for (auto open = text.find("{{"); open != std::string::npos; open = text.find("{{", at)) {
            const auto close = text.find("}}", open);
            if (close == std::string::npos) return fail(unrenderable);
            const std::string name = trim(text.substr(open + 2, close - open - 2));
            const auto value = made_of(name, "_") ? look_up(name) : std::nullopt;
            if (!value) return fail(unrenderable);
            result += text.substr(at, open - at) + *value;
            at = close + 2;
        }
        return result + text.substr(at);
    }

    const std::string& host_;
    const json::Value& variables_;
    int references_ = 0;
    std::string problem_;
};

void add_addresses(const json::Value& interfaces, Words& addresses) {
    const auto add = [&](const json::Value& object, std::string_view name) {
        if (auto address = plain(json::at(object, name)); !address.empty()) addresses.push_back(address);
    };
    for (const auto& interface : json::items(interfaces)) {
        add(interface, "networkIP");
        add(interface, "ipv6Address");
        for (const auto& access : json::items(json::at(interface, "accessConfigs"))) add(access, "natIP");
    }
}

HostVars read_host(const std::string& name, const json::Value& variables) {
    Renderer renderer(name, variables);
    HostVars host{.name = name,
                  .ansible_host = renderer.first_of({"ansible_ssh_host", "ansible_host"}),
                  .zone = renderer.first_of({"ansible_gcloud_zone", "zone"}),
                  .project = renderer.first_of({"ansible_gcloud_project", "project"}),
                  .direct = renderer.first_of({"iapssh_direct"}),
                  .user = renderer.first_of({"ansible_ssh_user", "ansible_user"}),
                  .port = renderer.first_of({"ansible_ssh_port", "ansible_port"}),
                  .key_file = renderer.first_of({"ansible_ssh_private_key_file", "ansible_private_key_file"}),
                  .vault = plain(json::at(variables, "iapssh_closed_vault"))};
    // gcp_compute puts its vars_prefix before every name.
    for (const auto& member : json::members(variables)) {
        const std::string_view key = member.key();
        if (key.ends_with("selfLink")) host.self_links.push_back(renderer.first_of({key}));
        if (key.ends_with("networkInterfaces")) add_addresses(member.value(), host.addresses);
    }
    return host;
}

// Python writes YAML's .nan and .inf as bare words, which are not JSON.
std::string without_non_numbers(std::string_view listing) {
    std::string result;
    bool quoted = false;
    for (std::size_t at = 0; at < listing.size(); ++at) {
        const std::string_view rest = listing.substr(at);
        if (!quoted && (rest.starts_with("NaN") || rest.starts_with("Infinity"))) {
            result += '0';
            at += rest.front() == 'N' ? 2 : 7;
        } else if (quoted && rest.front() == '\\') {
            result += rest.substr(0, 2);
            ++at;
        } else {
            if (rest.front() == '"') quoted = !quoted;
            result += rest.front();
        }
    }
    return result;
}

}  // namespace

std::vector<HostVars> parse_hosts(const std::string& listing) {
    // Plugins may print before the listing does.
    const auto start = listing.starts_with('{') ? 0 : listing.find("\n{") + 1;
    const std::string_view text = std::string_view(listing).substr(start);
    auto document = json::parse(text);
    if (!document) document = json::parse(without_non_numbers(text));
    if (!document || !document->is_object()) {
        throw Error(
            sformat("ansible-inventory printed something other than JSON nested at most {} deep", json::max_depth),
            "Run 'ansible-inventory --list' to see it");
    }

    // A host without variables stands only in its groups.
    const json::Value& hostvars = json::at(json::at(*document, "_meta"), "hostvars");
    std::set<std::string> names;
    for (const auto& member : json::members(hostvars)) names.emplace(member.key());
    for (const auto& group : document->get_object()) {
        for (const auto& name : json::items(json::at(group.value(), "hosts"))) names.insert(plain(name));
    }
    if (names.size() > max_hosts) {
        throw Error(sformat("the inventory has {} hosts, beyond the limit of {}", names.size(), max_hosts),
                    "Split it, or set iapssh's 'inventory' to a part of it");
    }
    std::vector<HostVars> hosts;
    hosts.reserve(names.size());
    for (const auto& name : names) hosts.push_back(read_host(name, json::at(hostvars, name)));
    return hosts;
}

}  // namespace iapssh::ansible
