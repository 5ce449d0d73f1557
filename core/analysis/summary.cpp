#include "feedscope/analysis/summary.h"

namespace feedscope {

Summary summarize(const SessionReader& session) {
    Summary summary{.info = session.info(),
                    .state = session.state(),
                    .epochs = session.epochs(),
                    .peak_bytes = session.peak_bytes(),
                    .violations = session.violations(),
                    .skipped = session.skipped(),
                    .warnings = session.warnings()};
    summary.verdict = judge(summary.info, summary.state, summary.epochs);
    return summary;
}

double hit_rate(const EpochRecord& epoch) {
    if (epoch.picks() == 0) return 0;
    return 1 - static_cast<double>(epoch.served[Tier::Source]) / static_cast<double>(epoch.picks());
}

}  // namespace feedscope
