// The tunnel that "gcloud compute start-iap-tunnel" carries. What became of it shows in the bytes that pass.
#include <fcntl.h>

#include <atomic>
#include <boost/asio/post.hpp>
#include <future>

#include "iapssh/gcloud/commands.hpp"
#include "iapssh/gcloud/failure.hpp"
#include "iapssh/gcloud/start_script.hpp"
#include "iapssh/tunnel/byte_queue.hpp"
#include "tunnel/local_end.hpp"

namespace iapssh::tunnel {
namespace {

// gcloud has long finished starting by then, and waits for a relay that is slow to answer.
constexpr Seconds longest_start{5};
// To tell the relay that the stream is over.
constexpr Seconds time_to_close{3};

// gcloud's stdin and stdout.
class Pipes final : public Channel {
public:
    explicit Pipes(boost::asio::io_context& io)
        : writer_(io, in_.write.release()), reader_(io, ::fcntl(out_.read.get(), F_DUPFD_CLOEXEC, 3)) {}

    [[nodiscard]] std::size_t room() const override { return outgoing_.room(); }
    void send(std::string_view bytes) override { outgoing_.push(bytes); }
    [[nodiscard]] std::string_view output() const override { return incoming_.peek(0); }
    void delivered(std::size_t count) override { incoming_.drop(count); }

    [[nodiscard]] os::RunOptions for_child() const {
        return {.timeout = std::nullopt, .input = in_.read.get(), .output = out_.write.get()};
    }
    // gcloud reads its stdin only once it has connected.
    [[nodiscard]] bool took_input() const { return !writing_ && os::unread_bytes(in_.read.get()) < written_; }
    [[nodiscard]] bool has_input() const { return written_ > 0; }
    [[nodiscard]] bool has_more_output() const { return os::unread_bytes(out_.read.get()) > 0; }

    void advance(bool input_ended) {
        using boost::system::error_code;
        if (!writing_ && outgoing_.size() > 0 && writer_.is_open()) {
            writing_ = true;
            writer_.async_write_some(boost::asio::buffer(outgoing_.peek(0)),
                                     [this](const error_code&, std::size_t count) {
                                         writing_ = false;
                                         written_ += count;
                                         outgoing_.drop(count);
                                     });
        }
        if (input_ended && outgoing_.size() == 0) writer_.close();
        if (!reading_ && incoming_.room() >= block_.size()) {
            reading_ = true;
            reader_.async_read_some(boost::asio::buffer(block_), [this](const error_code&, std::size_t count) {
                reading_ = false;
                incoming_.push({block_.data(), count});
            });
        }
    }

private:
    os::Pipe in_ = os::make_pipe();
    os::Pipe out_ = os::make_pipe();
    boost::asio::posix::stream_descriptor writer_;
    boost::asio::posix::stream_descriptor reader_;
    ByteQueue outgoing_{4 * LocalEnd::block_size};
    ByteQueue incoming_{4 * LocalEnd::block_size};
    std::vector<char> block_ = std::vector<char>(LocalEnd::block_size);
    std::size_t written_ = 0;
    bool writing_ = false;
    bool reading_ = false;
};

// gcloud, run on a thread of its own. It is ended with this object.
class Child {
public:
    Child(os::Runner& runner, const os::Command& command, os::RunOptions options, boost::asio::io_context& io) {
        options.poll = [this] {
            if (unwanted_) throw Error("no longer wanted", "");
        };
        result_ = std::async(std::launch::async, [this, &runner, command, options, &io] {
            const std::shared_ptr<void> announce(nullptr,
                                                 [&](void*) { boost::asio::post(io, [this] { ended_ = true; }); });
            return runner.run(command, options);
        });
    }
    Child(const Child&) = delete;
    Child& operator=(const Child&) = delete;
    ~Child() { unwanted_ = true; }

    [[nodiscard]] bool has_ended() const { return ended_; }
    os::RunResult result() { return result_.get(); }

private:
    std::atomic<bool> unwanted_ = false;
    bool ended_ = false;
    std::future<os::RunResult> result_;
};

}  // namespace

void carry_with_gcloud(const gcloud::Program& gcloud, Stream& stream, Deadline& deadline) {
    const os::Command command =
        gcloud::with_start_script(gcloud::tunnel_command(gcloud.config(), stream.vm, stream.port));
    os::Lock slot = gcloud::wait_for_start_slot(deadline);
    boost::asio::io_context io;
    Pipes pipes(io);
    Child child(gcloud.runner(), command, pipes.for_child(), io);
    LocalEnd local(io, pipes, stream);

    const auto started = Steady::now();
    std::optional<Steady::time_point> last_call;
    for (;;) {
        local.advance();
        pipes.advance(local.input_ended() || stream.hung_up);
        if (child.has_ended() && !pipes.has_more_output()) {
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

    const os::RunResult result = child.result();
    const bool reached = pipes.took_input() || !pipes.output().empty();
    if (reached) local.connected();
    if (stream.hung_up || (stream.committed && result.status == 0)) return;
    if (!stream.committed && reached) throw turned_away();
    // With --listen-on-stdin, gcloud exits 0 after a tunnel that was refused.
    if (result.status != 0 || gcloud::reports_error(result.err)) {
        throw gcloud::explain(result.err, gcloud.config(), stream.vm, stream.port);
    }
    if (stream.ssh) throw turned_away();
}

}  // namespace iapssh::tunnel
