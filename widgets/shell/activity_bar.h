#pragma once
#include <QWidget>

class QLineEdit;

namespace feedscope {

class Banner;
class LinkBanner;
class Workspace;

// Banners that last as long as what they tell of: a connection that is being made or is lost, an export, a
// run that is not on show, and a script's bad ending.
class ActivityBar : public QWidget {
    Q_OBJECT

public:
    explicit ActivityBar(Workspace& workspace);

private:
    void present();
    void presentEnding();

    Workspace& workspace_;
    LinkBanner* link_;
    LinkBanner* run_link_;
    QWidget* leave_run_ = nullptr;
    Banner* ending_;
    Banner* installing_;
    QLineEdit* install_;
    Banner* elsewhere_;
    QWidget* show_run_ = nullptr;
    Banner* exporting_;
};

}  // namespace feedscope
