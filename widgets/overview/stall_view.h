#pragma once
#include <QAbstractButton>

#include "feedscope/pages/overview/overview.h"

namespace feedscope {

class Paragraph;
class TextLine;

// The banner of a wait that is going on. A click anywhere on it, or Space, is for its line.
class StallView : public QAbstractButton {
public:
    StallView();

    // Hides it if there is none.
    void present(const std::optional<StallBanner>& stall);

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    Ink ink_ = Ink::Violation;
    TextLine* clock_;
    TextLine* title_;
    Paragraph* text_;
    TextLine* lead_;
};

}  // namespace feedscope
