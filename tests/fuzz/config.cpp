// ansible.cfg: reading it, and editing it without harm to any other setting.
#include "fuzz.hpp"
#include "iapssh/ansible/config_edit.hpp"
#include "iapssh/base/ini.hpp"

using namespace iapssh;

void fuzz(const std::string& input) {
    const Ini before = parse_ini(input, "file", true);
    try {
        ansible::ConfigEdit edit(input, "file");
        edit.set_executables("");
        const Ini after = parse_ini(edit.text(), "file", true);
        for (const auto& entry : before.entries) {
            const auto* kept = after.find(entry.section, entry.key);
            require(kept != nullptr && (kept->value == entry.value || entry.key.ends_with("_executable")));
        }
        ansible::ConfigEdit again(edit.text(), "file");
        again.set_executables("");
        require(again.changes().empty());
    } catch (const Error&) {
        require(false);
    }
}
