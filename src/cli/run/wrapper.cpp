#include "cli/run/wrapper.hpp"

#include <algorithm>

#include "iapssh/base/quoting.hpp"

namespace iapssh::cli {

// One line, with a space after "!", since the login shell may be csh. A mark is one short write, so nothing gets inside
// it.
std::string Wrapper::around(const std::string& command, bool has_input) const {
    // Input that the command does not read would hide the end of stdin. A write fails all the same.
    const std::string watch = has_input ? "trap '' PIPE; while say A >&3; do sleep 1 3>&-; done" : "read -r _ <&3";
    // Programs such as timeout leave the process group, but stay in the session that sshd has made.
    const std::string end_session =
        "trap '' TERM; read -r l </proc/$$/stat; set -- ${l##*) }; session=$4; all=; "
        "for f in /proc/[0-9]*/stat; do read -r l <$f && set -- ${l##*) } && [ \"$4\" = \"$session\" ] && "
        "all=\"$all ${l%% *}\"; done; kill $all 0";
    const std::string script = "say() { printf '\\036" + mark_.substr(1) + "%s' $1; }; say R; read -r _ || exit; " +
                               (has_input ? "exec 3>&1; (" : "exec 3<&0 </dev/null; (") + watch + "; " + end_session +
                               ") >/dev/null 2>&1 & watcher=$! ; \"${SHELL:-sh}\" -c \"$1\" 3>&-; status=$?; "
                               "kill $watcher 2>/dev/null; [ $status = 255 ] && say X; exit $status";
    return "exec " + shell_join({"sh", "-c", script, "iapssh", command});
}

std::string Wrapper::unwrap(std::string_view bytes, bool is_last) {
    held_ += bytes;
    std::size_t at = 0;
    while ((at = held_.find(mark_, at)) != std::string::npos && at + mark_.size() < held_.size()) {
        const char letter = held_[at + mark_.size()];
        ready_ = ready_ || letter == 'R';
        exit_255_ = exit_255_ || letter == 'X';
        held_.erase(at, mark_.size() + 1);
    }
    const std::size_t last = held_.rfind(mark_.front());
    const bool may_go_on =
        !is_last && last != std::string::npos && mark_.starts_with(std::string_view(held_).substr(last));
    std::string own = held_.substr(0, may_go_on ? last : held_.size());
    held_.erase(0, own.size());
    return own;
}

}  // namespace iapssh::cli
