// The tunnel that "gcloud compute start-iap-tunnel" carries. What became of it shows in the bytes that pass.
#include <fcntl.h>

#include "iapssh/gcloud/commands.hpp"
#include "iapssh/gcloud/failure.hpp"
#include "iapssh/gcloud/start_script.hpp"
#include "iapssh/os/child.hpp"
#include "tunnel/local_end.hpp"

namespace iapssh::tunnel {
namespace {

// gcloud has long finished starting by then, and waits for a relay that is slow to answer.
constexpr Seconds longest_start{5};
// To tell the relay that the stream is over.
constexpr Seconds time_to_close{3};

using boost::system::error_code;
using Watched = boost::asio::posix::stream_descriptor;

Watched watch(boost::asio::io_context& io, int descriptor) {
    return {io, ::fcntl(descriptor, F_DUPFD_CLOEXEC, 3)};
}

// gcloud's standard streams.
class Pipes final : public Channel {
public:
    explicit Pipes(boost::asio::io_context& io)
        : Channel{ByteQueue(4 * LocalEnd::block_size), ByteQueue(4 * LocalEnd::block_size)},
          writer_(io, in_.write.release()),
          reader_(watch(io, out_.read.get())),
          errors_(watch(io, err_.read.get())) {}

    [[nodiscard]] os::RunOptions for_child() const {
        return {.input = in_.read.get(), .output = out_.write.get(), .error = err_.write.get()};
    }
    // gcloud reads its stdin only once it has connected.
    [[nodiscard]] bool took_input() const { return !writing_ && os::unread_bytes(in_.read.get()) < written_; }
    [[nodiscard]] bool has_input() const { return written_ > 0; }
    [[nodiscard]] bool has_more_output() const { return os::unread_bytes(out_.read.get()) > 0; }
    const std::string& log() { return log_ += os::drain(err_.read.get()); }

    void advance(bool input_ended) {
        if (!std::exchange(logging_, true)) {
            errors_.async_wait(Watched::wait_read, [this](const error_code&) {
                logging_ = false;
                log();
            });
        }
        if (!writing_ && outgoing.size() > 0 && writer_.is_open()) {
            writing_ = true;
            writer_.async_write_some(boost::asio::buffer(outgoing.peek(0)),
                                     [this](const error_code&, std::size_t count) {
                                         writing_ = false;
                                         written_ += count;
                                         outgoing.drop(count);
                                     });
        }
        if (input_ended && outgoing.size() == 0) writer_.close();
        if (!reading_ && incoming.room() >= block_.size()) {
            reading_ = true;
            reader_.async_read_some(boost::asio::buffer(block_), [this](const error_code&, std::size_t count) {
                reading_ = false;
                incoming.push({block_.data(), count});
            });
        }
    }

private:
    os::Pipe in_ = os::make_pipe();
    os::Pipe out_ = os::make_pipe();
    os::Pipe err_ = os::make_pipe();
    Watched writer_;
    Watched reader_;
    Watched errors_;
    std::string log_;
    std::vector<char> block_ = std::vector<char>(LocalEnd::block_size);
    std::size_t written_ = 0;
    bool writing_ = false;
    bool reading_ = false;
    bool logging_ = false;
};

}  // namespace

void carry_with_gcloud(const gcloud::Program& gcloud, Stream& stream, Deadline& deadline) {
    const os::Command command =
        gcloud::with_start_script(gcloud::tunnel_command(gcloud.config(), stream.vm, stream.port));
    os::Lock slot = gcloud::wait_for_start_slot(deadline);
    boost::asio::io_context io;
    Pipes pipes(io);
    os::Child child(command, pipes.for_child(), {});
    std::optional<int> status;
    Watched end = watch(io, child.end());
    end.async_wait(Watched::wait_read, [&](const error_code&) { status = child.wait().status; });
    LocalEnd local(io, pipes, stream);

    const auto started = Steady::now();
    std::optional<Steady::time_point> last_call;
    for (;;) {
        local.advance();
        pipes.advance(local.input_ended() || stream.hung_up);
        if (status && !pipes.has_more_output()) {
            if (io.poll() == 0) break;
            continue;
        }
        if (stream.hung_up && !last_call) last_call = Steady::now() + (stream.committed ? time_to_close : Seconds(0));
        if (last_call && Steady::now() >= *last_call) return;
        if (stream.committed || Steady::now() - started > longest_start) slot.release();
        if (stream.committed && !last_call) {
            io.run_one();
            continue;
        }
        if (pipes.took_input()) local.connected();
        // While both ends keep quiet, nothing shows whether gcloud has connected.
        if (!stream.ssh && !pipes.has_input()) deadline.restart();
        if (!stream.committed) deadline.check("gcloud's tunnel");
        io.run_one_for(Milliseconds(100));
    }
    local.deliver_rest();

    const bool reached = pipes.took_input() || pipes.incoming.size() > 0;
    if (reached) local.connected();
    if (stream.hung_up || (stream.committed && status == 0)) return;
    if (!stream.committed && reached) throw turned_away();
    // With --listen-on-stdin, gcloud exits 0 after a tunnel that was refused.
    if (status != 0 || gcloud::reports_error(pipes.log())) {
        throw gcloud::explain(pipes.log(), gcloud.config(), stream.vm, stream.port);
    }
    if (stream.ssh) throw turned_away();
}

}  // namespace iapssh::tunnel
