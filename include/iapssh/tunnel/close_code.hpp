#pragma once

namespace iapssh::tunnel {

enum class Ending {
    finished,        // the stream ended, or the VM closed it
    resume,          // only the link is gone
    reauthenticate,  // resume with a fresh token
    fatal,
};

constexpr Ending ending_of(int close_code) {
    switch (close_code) {
        case 1000:
        case 4009:
        case 4010:
            return Ending::finished;
        case 1001:  // a server that goes away
        case 1005:  // a close frame without a code
        case 1006:  // a link that broke without a close frame
        case 4000:
            return Ending::resume;
        case 4004:
            return Ending::reauthenticate;
        default:
            return Ending::fatal;
    }
}

}  // namespace iapssh::tunnel
