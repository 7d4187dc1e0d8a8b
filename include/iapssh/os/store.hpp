#pragma once

#include "iapssh/base/clock.hpp"
#include "iapssh/base/text.hpp"

namespace iapssh::os {

// The folder of all sockets, locks and caches. Made on first use; throws unless the user alone can enter it.
std::string state_folder();

// Disposable files in one folder under state_folder(). Any of them, and the folder, may be swept at any time.
class Store {
public:
    explicit Store(const std::string& name, std::optional<Seconds> lifetime = std::nullopt);

    // Empty for what is missing or too old.
    [[nodiscard]] std::string get(const std::string& name) const;
    void put(const std::string& name, std::string_view content) const;
    // For what only saves time, and so is not worth an error.
    void try_put(const std::string& name, std::string_view content) const;
    void erase(const std::string& name) const;

    [[nodiscard]] const std::string& folder() const { return folder_; }
    [[nodiscard]] std::string path(const std::string& name) const { return folder_ + "/" + name; }
    // Whether it exists and is not too old.
    [[nodiscard]] bool has(const std::string& name) const;
    // The names of what was last written longer ago than `age`.
    [[nodiscard]] Words older_than(Seconds age) const;

private:
    std::string folder_;
    std::optional<Seconds> lifetime_;
};

// A new folder under state_folder(), named after this process, for as long as this object lives.
class Scratch {
public:
    Scratch();
    Scratch(const Scratch&) = delete;
    Scratch& operator=(const Scratch&) = delete;
    ~Scratch();

    [[nodiscard]] const std::string& folder() const { return folder_; }

private:
    std::string folder_;
};

}  // namespace iapssh::os
