#pragma once
#include "feedscope/inspect/view_batch.h"
#include "widgets/common/page.h"

class QLineEdit;
class QPushButton;
class QStackedLayout;

namespace feedscope {

class Paragraph;
class StageCards;

// Under a watched loader's batch: the chosen row, or else the samples that are not stored, and the command
// that would store them. It runs nothing.
class RowPanel : public QWidget {
    Q_OBJECT

public:
    explicit RowPanel(WindowContext& context);

    // Without a row it lists what is not stored, scrolled to `sample`.
    void present(const StoredStep& step, const ViewTile* row, std::optional<std::int64_t> sample);

private:
    QWidget* commandBox();
    void presentUnstored(const Listing& listing, std::optional<std::int64_t> sample);

    HeadingLine* heading_;
    QPushButton* replay_;
    Paragraph* why_no_replay_;
    QLineEdit* command_;
    QWidget* command_box_;
    StageCards* stages_;
    ListingView* unstored_;
    QStackedLayout* forms_;
};

}  // namespace feedscope
