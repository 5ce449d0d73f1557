#pragma once
#include "widgets/common/page.h"

namespace feedscope {

class Paragraph;
class TitledListing;

// The ranks of a job, under the sentence that names the slowest. Choosing one opens its session.
class RankTable : public QWidget {
public:
    explicit RankTable(WindowContext& context);

    void present(const RankPanel& ranks);

private:
    std::vector<std::filesystem::path> files_;
    Patch* accent_;
    Paragraph* verdict_;
    TitledListing* table_ = nullptr;
};

}  // namespace feedscope
