#pragma once
#include <QPointer>

#include "feedscope/inspect/view_batch.h"
#include "feedscope/inspect/view_order.h"
#include "widgets/common/page.h"

class QPushButton;

namespace feedscope {

class ProbePanel;
class RowPanel;
class ViewSheet;

// A step's rows as a contact sheet. Those of a kept batch can be probed where they lie, and exported.
// A watched loader's are sorted, and the chosen one is shown under them.
class BatchPane : public QWidget {
    Q_OBJECT

public:
    explicit BatchPane(WindowContext& context);

    void probeInto(ProbePanel* panel);
    void present(const BatchSheet& batch, const std::optional<PickKey>& selected);
    // The rows stay as they are. Of a watched loader's key only the sample counts.
    void select(const std::optional<PickKey>& selected);
    void sortBy(RowOrder order);
    const ViewSheet& sheet() const { return *sheet_; }

    // Of the probed row of a kept batch; null if there is none.
    const KeptView::ProbedRow* probed() const { return probed_ ? &probed_->row : nullptr; }
    std::optional<PickKey> probedKey() const;

signals:
    void chosen(const feedscope::Link& link);
    void sorted(feedscope::RowOrder order, bool has_odd_rows);

private:
    struct Pointer {
        std::size_t tile = 0;
        QPointF place;
    };
    struct Probed {
        std::size_t tile = 0;
        KeptView::ProbedRow row;
    };

    void presentTiles();
    std::optional<std::size_t> selectedTile() const;
    void showRow(std::optional<std::size_t> tile);
    void showProbe();
    void askWhereToExport();

    Workspace& workspace_;
    BatchSheet batch_;
    std::optional<PickKey> selected_;
    std::shared_ptr<const RowLook> clicked_;  // tells apart rows of one sample, or of none
    RowOrder order_ = RowOrder::Odd;
    std::optional<Pointer> pointer_;
    std::optional<Probed> probed_;
    HeadingLine* heading_;
    QPushButton* export_;
    QPushButton* others_;
    ViewSheet* sheet_;
    QWidget* sheet_part_;
    RowPanel* row_;
    QPointer<ProbePanel> probe_;
    Query prober_;
    Query exporter_;
};

}  // namespace feedscope
