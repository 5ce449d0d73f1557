#pragma once
#include <QTabBar>

namespace feedscope {

// Tabs on the window's ground; the current one opens into the page below.
class FlatTabBar : public QTabBar {
    Q_OBJECT

public:
    FlatTabBar();

    // Counts them beside the tab's text, unless there are none.
    void setViolations(int tab, std::int64_t count);

protected:
    QSize tabSizeHint(int tab) const override;
    QSize minimumTabSizeHint(int tab) const override { return tabSizeHint(tab); }
    void paintEvent(QPaintEvent* event) override;
};

}  // namespace feedscope
