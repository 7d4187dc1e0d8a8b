#include "resolve/cached_index.hpp"

#include "iapssh/os/files.hpp"
#include "iapssh/os/lock.hpp"

namespace iapssh::resolve {

void consult(const os::Store& cache, const std::string& name, std::int64_t since, const Build& build,
             const Accept& accept, Deadline& deadline) {
    const auto accepted = [&] {
        const os::MappedFile file(cache.path(name));
        const Index index(file.bytes());
        return index.header() && cache.has(name) && accept(index, index.header()->finished >= since);
    };
    if (accepted()) return;
    os::do_once(digest({cache.path(name)}), deadline, accepted, [&] {
        Index::Header header;
        const Index::Table table = build(header);
        header.finished = deadline.clock().unix_nanoseconds();
        const std::string bytes = Index::serialize(table, header);
        cache.put(name, bytes);
        accept(Index(bytes), true);
    });
}

}  // namespace iapssh::resolve
