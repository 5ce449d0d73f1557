#pragma once
#include <QWidget>

#include "feedscope/pages/overview/overview.h"

class QLabel;

namespace feedscope {

// A row above the page, with a title and plain text. Add any buttons to its layout().
class Banner : public QWidget {
public:
    // `name` is the object name of its text.
    explicit Banner(const QString& name);

    void present(Notice::Level level, const QString& title, const QString& text);
    void addDismissButton(const std::function<void()>& dismiss);

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    Ink ink_ = Ink::Accent;
    QLabel* title_;
    QLabel* text_;
};

}  // namespace feedscope
