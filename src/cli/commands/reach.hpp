#pragma once

#include "cli/context.hpp"

namespace iapssh::cli {

// What an environment or a wildcard block stands for just now.
struct Reach {
    Words sources{};  // of the inventory, as they are written in the project
    bool is_default = false;
    Words projects{};
    std::string problem{};  // why some hosts, or all, have no project among those

    [[nodiscard]] std::string text() const;
};

// Reads the inventory, and asks Google nothing itself.
Reach reach_of(Context& context);

}  // namespace iapssh::cli
