#include "feedscope/device/scan_share.h"

namespace feedscope {

[[gnu::flatten]] void scan_on_host(ScanRow& row) {
    run_scan_share(row, 0, 1);
}

}  // namespace feedscope
