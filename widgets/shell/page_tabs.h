#pragma once
#include <QWidget>
#include <vector>

#include "widgets/common/page.h"

class QStackedWidget;

namespace feedscope {

class FlatTabBar;
class ReadyPage;

// The pages under their tabs. One that has no session to show gives way to the ReadyPage.
class PageTabs : public QWidget {
    Q_OBJECT

public:
    PageTabs(WindowContext& context, QAction* run);

    // Both in the order of PageId.
    static QStringList titles();
    const std::vector<Page*>& pages() const { return pages_; }
    // Whether what is open can fill the page. The others have no tab.
    bool offers(PageId page) const;

private:
    void present();

    WindowContext& context_;
    std::vector<Page*> pages_;
    FlatTabBar* tabs_;
    QStackedWidget* stack_;
    ReadyPage* ready_;
};

}  // namespace feedscope
