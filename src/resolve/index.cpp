#include "iapssh/resolve/index.hpp"

#include "base/record.hpp"
#include "iapssh/os/files.hpp"
#include "iapssh/os/lock.hpp"

namespace iapssh::resolve {
namespace {

struct Line {
    std::string key;
    std::vector<Host> hosts;
};

}  // namespace

std::string Index::serialize(const Table& table, Header header) {
    std::string lines;
    for (const auto& [key, hosts] : table) lines += record::encode(Line{key, hosts}) + "\n";
    header.size = lines.size();
    return lines.insert(0, record::encode(header) + "\n");
}

Index::Index(std::string_view bytes) {
    if (!bytes.ends_with('\n')) return;
    const auto end = bytes.find('\n');
    lines_ = bytes.substr(end + 1);
    header_ = record::decode<Header>(bytes.substr(0, end));
    if (header_ && header_->size != lines_.size()) header_.reset();
}

std::optional<std::vector<Host>> Index::find(const std::string& key) const {
    if (!header_) return std::nullopt;
    for (std::string_view rest = lines_; !rest.empty();) {
        const auto start = rest.substr(0, rest.size() / 2).rfind('\n') + 1;
        const auto end = rest.find('\n', start);
        auto line = record::decode<Line>(rest.substr(start, end - start));
        if (!line) return std::nullopt;
        if (line->key == key) return std::move(line->hosts);
        rest = key < line->key ? rest.substr(0, start) : rest.substr(end + 1);
    }
    return std::vector<Host>{};
}

std::optional<Index::Table> Index::read_all() const {
    if (!header_) return std::nullopt;
    Table table;
    for (std::string_view rest = lines_; !rest.empty();) {
        const auto end = rest.find('\n');
        auto line = record::decode<Line>(rest.substr(0, end));
        if (!line) return std::nullopt;
        table.emplace_hint(table.end(), std::move(line->key), std::move(line->hosts));
        rest.remove_prefix(end + 1);
    }
    return table;
}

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
