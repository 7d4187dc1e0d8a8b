#pragma once

#include "iapssh/ansible/config.hpp"

namespace iapssh::ansible {

// The environment's variables that reading an inventory can depend on.
class Dependencies {
public:
    explicit Dependencies(const Config& config);

    void add_source(const std::string& path);
    void add_all() { has_all_ = true; }

    [[nodiscard]] bool is_dynamic() const { return has_all_ || has_googles_; }
    [[nodiscard]] bool has(const std::string& variable) const;

private:
    bool has_all_;
    bool has_googles_ = false;
    Words named_;
};

}  // namespace iapssh::ansible
