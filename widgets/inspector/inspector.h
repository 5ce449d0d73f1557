#pragma once
#include <QElapsedTimer>

#include "widgets/common/page.h"

class QPushButton;
class QScrollArea;

namespace feedscope {

struct Inspection;
class PictureView;
class SectionView;

// Describes the selection, above the panel of the page in front.
class Inspector : public Patch {
    Q_OBJECT

public:
    // `pages` are in the order of PageId.
    Inspector(WindowContext& context, const std::vector<Page*>& pages);

protected:
    void showEvent(QShowEvent* event) override;

private:
    QLayout* head();
    QLayout* buttonRow();
    void followRun();
    void inspect();
    void present(const Inspection& inspection);
    void presentSample(const QImage& picture, const QString& file);

    WindowContext& context_;
    Query query_;
    QElapsedTimer since_asked_;
    std::string asked_of_;  // what the last question took for granted about the session
    std::vector<Link> links_;
    QString file_;

    QScrollArea* scroller_;
    TextLine* title_;
    TextLine* subtitle_;
    QLabel* sentence_;
    PictureView* picture_;
    QVBoxLayout* section_column_;
    std::vector<SectionView*> sections_;
    std::vector<QWidget*> panels_;  // by page; null where it has none
    std::array<QPushButton*, 2> commands_{};
    QPushButton* open_file_ = nullptr;
};

}  // namespace feedscope
