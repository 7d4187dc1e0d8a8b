#pragma once

#include <functional>

#include "iapssh/base/deadline.hpp"
#include "iapssh/os/store.hpp"
#include "iapssh/resolve/host.hpp"

namespace iapssh::resolve {

// What a whole inventory says.
struct Summary {
    Words projects{};
    Words groups{};
    std::string unread{};  // why some source is missing from it
    Host any_host{};       // what holds for a host that it lacks
    Words variables{};     // of the environment, that its ProxyCommands use
    std::string values{};  // a digest of what they held
};

// Hosts by key in one file of sorted lines, so that a look-up reads a dozen lines however many hosts there are.
// Every line that is read is checked, so damage can never pass for a missing or a different host.
class Index {
public:
    using Table = std::map<std::string, std::vector<Host>>;

    struct Header {
        std::int64_t finished = 0;  // when the source had been read, in nanoseconds since 1970
        Summary summary{};
        std::string stamp{};      // of the source's files, taken before they were read
        std::string host_vars{};  // likewise
        std::int64_t edits = 0;   // how often they have changed during the run
        std::size_t size = 0;     // of the lines
    };

    static std::string serialize(const Table& table, Header header);

    explicit Index(std::string_view bytes);

    // Nothing if the file is missing, damaged or of another version.
    [[nodiscard]] const std::optional<Header>& header() const { return header_; }
    // Nothing on damage; no hosts for an unknown key.
    [[nodiscard]] std::optional<std::vector<Host>> find(const std::string& key) const;
    [[nodiscard]] std::optional<Table> read_all() const;

private:
    std::optional<Header> header_;
    std::string_view lines_;
};

using Build = std::function<Index::Table(Index::Header& header)>;
using Accept = std::function<bool(const Index& index, bool just_built)>;

// Shows `accept` an index of the cache, which one process rebuilds for all unless `accept` is content with it.
// One that was finished after `since` counts as just built.
void consult(const os::Store& cache, const std::string& name, std::int64_t since, const Build& build,
             const Accept& accept, Deadline& deadline);

}  // namespace iapssh::resolve
