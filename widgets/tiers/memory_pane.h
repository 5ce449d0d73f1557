#pragma once
#include "widgets/common/page.h"

namespace feedscope {

class MemoryFollower;
class TitledListing;

// The Tiers page of a watched DataLoader: that it has none, and what its processes hold instead.
class MemoryPane : public QWidget {
public:
    // Takes the listing as its own.
    MemoryPane(ListingView* processes, Background::Failure on_failure);

    void refresh(const std::filesystem::path& session, const Overview& overview);
    void forget();

private:
    ChartView* total_;
    ChartView* workers_;
    TitledListing* processes_;
    std::shared_ptr<MemoryFollower> follower_;
    Query query_;
};

}  // namespace feedscope
