#pragma once
#include <QPointer>

#include "feedscope/inspect/view_batch.h"
#include "widgets/common/page.h"

class QPushButton;

namespace feedscope {

class ProbePanel;
class ViewSheet;

// A step's rows as a contact sheet. Those of a kept batch can be probed where they lie, and exported.
class BatchPane : public QWidget {
    Q_OBJECT

public:
    explicit BatchPane(Workspace& workspace);

    void probeInto(ProbePanel* panel);
    void present(const BatchSheet& batch, const std::optional<PickKey>& selected);
    // The rows stay as they are.
    void select(const std::optional<PickKey>& selected);
    const ViewSheet& sheet() const { return *sheet_; }

    // Of the probed row of a kept batch; null if there is none.
    const KeptView::ProbedRow* probed() const { return probed_ ? &probed_->row : nullptr; }
    std::optional<PickKey> probedKey() const;

signals:
    void chosen(const feedscope::Link& link);

private:
    struct Pointer {
        std::size_t tile = 0;
        QPointF place;
    };
    struct Probed {
        std::size_t tile = 0;
        KeptView::ProbedRow row;
    };

    void showProbe();
    void askWhereToExport();

    Workspace& workspace_;
    BatchSheet batch_;
    std::optional<PickKey> selected_;
    std::optional<Pointer> pointer_;
    std::optional<Probed> probed_;
    HeadingLine* heading_;
    QPushButton* export_;
    ViewSheet* sheet_;
    QPointer<ProbePanel> probe_;
    Query prober_;
    Query exporter_;
};

}  // namespace feedscope
