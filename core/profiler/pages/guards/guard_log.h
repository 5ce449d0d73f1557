#pragma once
#include <deque>
#include <memory>
#include <unordered_map>

#include "feedscope/chart/listing.h"
#include "feedscope/pages/guards/guard_case.h"
#include "feedscope/pipeline/pipeline.h"

namespace feedscope {

struct ViolationFilter {
    enum class Grouping { None, Guard, Sample, File };

    Grouping grouping = Grouping::None;
    std::string guard;  // empty for all
    std::string text;   // in the finding, file, key or "step N", in any letter case

    bool operator==(const ViolationFilter&) const = default;
};

// The Guards page. Its size does not grow with the run.
struct GuardReport {
    Listing violations;
    Listing guards;  // which ran and how often; at more length while none has fired
    // The selected violation, or the first of the selected sample or steps, or else the first that is listed.
    std::shared_ptr<const GuardCase> open;
};

// Follows the violations of one session. One thread may use it at a time.
class GuardLog {
public:
    // Where a list is longer, its middle is left out.
    static constexpr std::size_t kMostRows = 400;
    static constexpr std::size_t kMostRowsInGroup = 30;

    GuardLog(std::filesystem::path session, const GuardSettings& settings)
        : session_(std::move(session)), settings_(settings) {}

    // Reads and sifts only what is new, while the filter stays the same. Throws SessionError.
    GuardReport refresh(const ViolationFilter& filter, const Selection& selection);

private:
    struct Group {
        std::string title;
        std::vector<std::int64_t> numbers;  // in order
    };

    void sift(const ViolationFilter& filter);
    std::optional<std::int64_t> number_to_open(const Selection& selection) const;
    ListingRow row_of(std::int64_t number, const Selection& selection) const;
    void list_members(Listing& listing, const Group& group, std::size_t most,
                      const Selection& selection) const;
    void list_groups(Listing& listing, const Selection& selection) const;
    Listing list_violations(const Selection& selection) const;

    std::filesystem::path session_;
    GuardSettings settings_;
    std::string source_path_;
    std::deque<Violation> violations_;  // without thumbnails
    PerGuard<std::int64_t> fired_;
    std::shared_ptr<const GuardCase> open_;
    std::vector<std::int64_t> kept_steps_;

    ViolationFilter filter_;
    std::int64_t sifted_ = 0;
    std::int64_t matches_ = 0;
    std::vector<Group> groups_;  // in order of their first violation
    std::unordered_map<std::string, std::size_t> group_by_title_;
};

}  // namespace feedscope
