#pragma once
#include <array>
#include <csetjmp>
#include <cstdio>  // jpeglib.h needs FILE

#include <jpeglib.h>

// After jpeglib.h, whose configuration decides which codes exist.
#include <jerror.h>

namespace feedscope {

// Turns libjpeg's errors, which would end the process, into a result. So it does with those warnings
// after which libjpeg makes pixels up; the rest are about files that are odd but whole.
class JpegErrors : public jpeg_error_mgr {
public:
    JpegErrors() : jpeg_error_mgr{} {
        jpeg_std_error(this);
        error_exit = fail;
        emit_message = [](j_common_ptr codec, int /*level*/) {
            const int code = codec->err->msg_code;
            if (code == JWRN_JPEG_EOF || code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE ||
                code == JWRN_ARITH_BAD_CODE || code == JWRN_MUST_RESYNC) {
                fail(codec);
            }
        };
    }

    // A failure jumps out of `calls`, so nothing in it may need a destructor.
    template <class Calls>
    bool succeeds(Calls calls) {
        if (setjmp(escape_) != 0) return false;
        calls();
        return true;
    }

    // Of the last failure.
    bool ran_out_of_data() const noexcept { return msg_code == JWRN_JPEG_EOF; }
    const char* message() const noexcept { return message_.data(); }

private:
    [[noreturn]] static void fail(j_common_ptr codec) {
        auto* errors = static_cast<JpegErrors*>(codec->err);
        errors->format_message(codec, errors->message_.data());
        std::longjmp(errors->escape_, 1);
    }

    std::jmp_buf escape_{};
    std::array<char, JMSG_LENGTH_MAX> message_{};
};

}  // namespace feedscope
