// Any messages from the relay, between any local events.
#include "fuzz.hpp"
#include "iapssh/base/text.hpp"
#include "iapssh/tunnel/session.hpp"

using namespace iapssh;

void fuzz(const std::string& input) {
    tunnel::Session session;
    std::string message;
    for (const auto& step : split(input, '\n')) {
        if (step == "cut") {
            session.suspend();
        } else if (step.starts_with('-')) {
            if (step.size() <= session.outgoing.room()) session.outgoing.push(step);
            session.incoming.drop(session.incoming.peek(0).size() / 2);
            session.flush_ack();
        } else if (session.can_receive()) {
            session.receive(step);
        }
        while (session.next_message(message)) {
            const tunnel::Frame frame = tunnel::decode(message);
            require(frame.tag == tunnel::Tag::ack || (frame.tag == tunnel::Tag::data && !frame.bytes.empty()));
        }
    }
}
