#include "widgets/shell/message_bar.h"

#include <QBoxLayout>
#include <QPainter>
#include <QToolButton>

#include "widgets/common/icons.h"
#include "widgets/common/parts.h"

namespace feedscope {
namespace {

using Level = Notice::Level;

// A longer message is cut short, as it would push the page out of the window.
constexpr int kLongestMessage = 1000;

class Banner : public QWidget {
public:
    explicit Banner(Level level)
        : ink_(EnumArray<Level, Ink, 3>{{Ink::Violation, Ink::Wait, Ink::Accent}}[level]) {}

protected:
    void paintEvent(QPaintEvent*) override {
        QPainter painter(this);
        painter.fillRect(rect(), colour(Ink::Page));
        painter.fillRect(rect(), colour(ink_, 0.12F));
        painter.fillRect(0, height() - 1, width(), 1, colour(Ink::Rule));
        painter.fillRect(0, 0, 3, height(), colour(ink_));
    }

private:
    Ink ink_;
};

}  // namespace

MessageBar::MessageBar() {
    auto* rows = new QVBoxLayout(this);
    rows->setContentsMargins(0, 0, 0, 0);
    rows->setSpacing(0);
}

void MessageBar::announce(const Notice& notice) {
    announced_ = notice;
    rebuild();
}

void MessageBar::setSessionNotices(const std::vector<Notice>& notices) {
    of_session_ = notices;
    rebuild();
}

void MessageBar::setMachineWarning(const std::string& text) {
    if (!text.empty()) machine_ = {Level::Warning, "Warning", text};
    rebuild();
}

void MessageBar::clear() {
    announced_.reset();
    of_session_.clear();
    dismissed_.clear();
    rebuild();
}

void MessageBar::dismissAll() {
    while (!shown_.empty()) dismiss(Notice(shown_.front()));
}

void MessageBar::dismiss(const Notice& notice) {
    if (announced_ == notice) announced_.reset();
    if (machine_ == notice) machine_.reset();
    for (const Notice& own : of_session_) {
        if (own.text == notice.text) dismissed_.push_back(own);
    }
    rebuild();
}

void MessageBar::rebuild() {
    std::vector<Notice> shown;
    const auto add = [&](const Notice& notice) {
        const auto repeats = [&](const Notice& other) {
            return other.text == notice.text || (other.level == Level::Error && notice.level == Level::Error);
        };
        if (std::none_of(shown.begin(), shown.end(), repeats)) shown.push_back(notice);
    };
    if (announced_) add(*announced_);
    for (const Notice& notice : of_session_) {
        // Matched by text, as a title's count may grow.
        const auto same = [&](const Notice& other) { return other.text == notice.text; };
        if (std::none_of(dismissed_.begin(), dismissed_.end(), same)) add(notice);
    }
    if (machine_) add(*machine_);
    if (shown == shown_) return;

    shown_ = std::move(shown);
    while (const std::unique_ptr<QLayoutItem> item{layout()->takeAt(0)}) {
        item->widget()->hide();
        item->widget()->deleteLater();  // its button may be what called
    }
    for (const Notice& notice : shown_) layout()->addWidget(makeRow(notice));
}

QWidget* MessageBar::makeRow(const Notice& notice) {
    const QString message = qt(notice.text);
    auto* text = new QLabel;
    text->setObjectName("message");
    text->setTextFormat(Qt::PlainText);
    text->setText(message.size() > kLongestMessage ? message.left(kLongestMessage) + "…" : message);
    text->setWordWrap(true);
    text->setTextInteractionFlags(Qt::TextSelectableByMouse);
    text->setMinimumWidth(1);

    auto* close = new QToolButton;
    close->setAutoRaise(true);
    close->setIcon(iconOf(Glyph::Close));
    close->setToolTip(tr("Dismiss (Esc)"));
    close->setAccessibleName(tr("Dismiss"));
    connect(close, &QToolButton::clicked, this, [this, notice] { dismiss(notice); });

    auto* banner = new Banner(notice.level);
    auto* row = new QHBoxLayout(banner);
    row->setContentsMargins(kPadding, 3, 6, 4);
    row->setSpacing(10);
    row->addWidget(new TextLine(Type::Heading, Ink::Text, qt(notice.title)));
    row->addWidget(text, 1);
    row->addWidget(close);
    return banner;
}

}  // namespace feedscope
