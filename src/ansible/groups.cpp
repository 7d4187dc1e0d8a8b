#include "iapssh/ansible/groups.hpp"

#include "base/json.hpp"

namespace iapssh::ansible {
namespace {

// Notes the groups in what ansible-inventory prints. Each is the child of another.
class GroupReader final : public os::Runner {
public:
    explicit GroupReader(os::Runner& runner) : runner_(runner) {}

    os::RunResult run(const os::Command& command, const os::RunOptions& options) override {
        os::RunResult result = runner_.run(command, options);
        const json::Value listing = json::parse(result.out).value_or(nullptr);
        for (const auto& group : json::members(listing)) {
            for (const auto& child : json::items(json::at(group.value(), "children")))
                names.push_back(json::text(child));
        }
        return result;
    }

    Words names;

private:
    os::Runner& runner_;
};

}  // namespace

Words read_groups(const Inventory& inventory, os::Runner& runner) {
    GroupReader reader(runner);
    if (!inventory.sources.empty()) read_inventory(inventory, reader);
    return reader.names;
}

}  // namespace iapssh::ansible
