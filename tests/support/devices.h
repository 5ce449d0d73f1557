#pragma once
#include <QTest>

#include "feedscope/device/device_info.h"

// Skips the test, visibly and with the reason, if it needs a GPU and there is none.
#define SKIP_WITHOUT_CUDA(needs_it)                                         \
    do {                                                                    \
        if ((needs_it) && !feedscope::why_no_cuda().empty())                \
            QSKIP(("no CUDA device: " + feedscope::why_no_cuda()).c_str()); \
    } while (false)
