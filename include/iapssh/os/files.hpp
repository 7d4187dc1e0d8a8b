#pragma once

#include "iapssh/base/text.hpp"
#include "iapssh/os/descriptor.hpp"

namespace iapssh::os {

struct FileInfo {
    bool regular = false;
    bool folder = false;
    bool mine = false;
    unsigned permissions = 0;
    std::int64_t size = 0;
    std::int64_t modified = 0;  // nanoseconds since 1970
    std::int64_t changed = 0;   // likewise. No program can set this one
    std::string identity;       // device and inode
};

// Follows links.
std::optional<FileInfo> file_info(const std::string& path);
bool exists(const std::string& path);
bool is_folder(const std::string& path);
bool is_readable(const std::string& path);
// Whether the file can be written, or made along with its folders.
bool can_write(const std::string& path);
// A pipe, which its first reader has drained, or a name such as /dev/stdin that means another file in each process.
bool reads_once(const std::string& path);
// Text that changes when the file is written, replaced, made or removed.
std::string file_stamp(const std::string& path);
// The same, and also when a copy has kept the file's size and time, or a link has been turned to another file.
std::string file_identity(const std::string& path);
// Sorted names; none for a folder that cannot be read.
Words list_folder(const std::string& path);

std::string parent_folder(const std::string& path);
std::string absolute_path(const std::string& path, const std::string& base);
// With links resolved, as far as the path exists.
std::string real_path(const std::string& path);

inline constexpr std::size_t max_small_file = std::size_t{64} << 20;
// The first `limit` bytes; nothing if the file cannot be read.
std::optional<std::string> read_start(const std::string& path, std::size_t limit);
// Nothing if the file cannot be read. Throws beyond max_small_file.
std::optional<std::string> read_file(const std::string& path);
enum class Keep { while_running, through_crash };
// Readers see the old content or the new, never a part. For that to hold after a power cut, it must wait for the disk.
void write_atomically(const std::string& path, std::string_view content, unsigned permissions = 0600,
                      Keep keep = Keep::while_running);
void append_to_file(const std::string& path, std::string_view content);
// Makes what is missing of the path, by default for the user alone.
void make_folders(const std::string& path, unsigned permissions = 0700);
void make_link(const std::string& target, const std::string& path);
// Removes the path if it is a link to something in that folder, and tells whether it was.
bool remove_link_into(const std::string& path, const std::string& folder);
// Makes the file if need be and sets its time, in nanoseconds since 1970. Says nothing of failure.
void touch(const std::string& path, std::int64_t time);
// Makes a named pipe, and returns its reading end. Unlike a file, it works on a disk that is full.
Descriptor make_fifo(const std::string& path);
// Writes to what exists and can take it now, such as a pipe that has a reader. Otherwise does nothing.
void offer_to(const std::string& path, std::string_view content);
void rename_path(const std::string& from, const std::string& to);
// Removes a file or a tree, without following links, and says nothing of failure.
void remove_path(const std::string& path);

// A read-only view of a whole file; empty if it cannot be read.
class MappedFile {
public:
    explicit MappedFile(const std::string& path);
    MappedFile(const MappedFile&) = delete;
    MappedFile& operator=(const MappedFile&) = delete;
    ~MappedFile();
    [[nodiscard]] std::string_view bytes() const { return {static_cast<const char*>(start_), size_}; }

private:
    void* start_ = nullptr;
    std::size_t size_ = 0;
};

}  // namespace iapssh::os
