#include "widgets/shell/message_bar.h"

#include <QBoxLayout>

#include "widgets/common/theme.h"
#include "widgets/shell/banner.h"

namespace feedscope {
namespace {

using Level = Notice::Level;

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
    auto* banner = new Banner("message");
    banner->present(notice.level, qt(notice.title), qt(notice.text));
    banner->addDismissButton([this, notice] { dismiss(notice); });
    return banner;
}

}  // namespace feedscope
