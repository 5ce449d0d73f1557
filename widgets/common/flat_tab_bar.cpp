#include "widgets/common/flat_tab_bar.h"

#include <QPainter>

#include "feedscope/base/units.h"
#include "widgets/common/theme.h"

namespace feedscope {
namespace {

constexpr int kHeight = 28;
constexpr int kMargin = 11;

int badgeWidth(const QString& count) {
    return count.isEmpty() ? 0 : 17 + QFontMetrics(fontOf(Type::Caption)).horizontalAdvance(count);
}

}  // namespace

FlatTabBar::FlatTabBar() {
    setExpanding(false);
    setDrawBase(false);
}

void FlatTabBar::setViolations(int tab, std::int64_t count) {
    const QString text = count > 0 ? qt(format_count(static_cast<double>(count))) : "";
    if (text == tabData(tab).toString()) return;
    setTabData(tab, text);
    setTabText(tab, tabText(tab));  // lays the tabs out again
}

QSize FlatTabBar::tabSizeHint(int tab) const {
    return {QFontMetrics(fontOf(Type::Heading)).horizontalAdvance(tabText(tab)) +
                badgeWidth(tabData(tab).toString()) + 2 * kMargin,
            kHeight};
}

void FlatTabBar::paintEvent(QPaintEvent*) {
    QPainter painter(this);
    painter.fillRect(0, height() - 1, width(), 1, colour(Ink::Rule));
    for (int tab = 0; tab < count(); ++tab) {
        if (!isTabVisible(tab)) continue;
        const QRect area = tabRect(tab);
        const bool is_current = tab == currentIndex();
        if (is_current) {
            painter.fillRect(area, colour(Ink::Page));
            painter.fillRect(area.x(), 0, area.width(), 2, colour(Ink::Accent));
            if (tab > 0) painter.fillRect(area.x() - 1, 0, 1, kHeight, colour(Ink::Rule));
        }
        painter.fillRect(area.right(), is_current ? 2 : 7, 1, is_current ? kHeight : 14, colour(Ink::Rule));

        const QString badge = tabData(tab).toString();
        const QRect text = area.adjusted(0, 1, -badgeWidth(badge), 0);
        QFont font = fontOf(is_current ? Type::Heading : Type::Body);
        font.setUnderline(is_current && hasFocus() && window()->testAttribute(Qt::WA_KeyboardFocusChange));
        painter.setFont(font);
        painter.setPen(colour(is_current ? Ink::Text : Ink::Secondary));
        painter.drawText(text, Qt::AlignCenter, tabText(tab));
        if (badge.isEmpty()) continue;
        drawKey(painter, QPointF(text.right() - 5, 14.5), Ink::Violation);
        painter.setFont(fontOf(Type::Caption));
        painter.setPen(colour(Ink::Violation));
        painter.drawText(QRect(text.right() + 3, 1, area.right() - text.right(), kHeight - 1),
                         Qt::AlignVCenter, badge);
    }
}

}  // namespace feedscope
