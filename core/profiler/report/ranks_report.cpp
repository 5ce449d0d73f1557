#include "feedscope/report/ranks_report.h"

namespace feedscope {

void add_ranks(Json& json, const std::optional<RankComparison>& job) {
    const RankComparison comparison = job.value_or(RankComparison());
    json["ranks"] = Json::array();
    for (const RankRow& rank : comparison.ranks) {
        json["ranks"].push_back({{"rank", rank.rank},
                                 {"session", absolute(rank.file).string()},
                                 {"host", rank.host},
                                 {"status", name_of(rank.status)},
                                 {"steps", rank.steps},
                                 {"picks_per_s", rank.picks_per_s},
                                 {"wait_share", rank.wait_share},
                                 {"compute_share", rank.compute_share},
                                 {"sync_share", rank.sync_share},
                                 {"cause", rank.cause}});
    }
    json["slowest_rank"] = or_null(comparison.slowest);
    json["missing_ranks"] = comparison.missing;
    json["ranks_text"] = or_null(comparison.text);
}

}  // namespace feedscope
