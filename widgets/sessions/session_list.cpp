#include "widgets/sessions/session_list.h"

#include <QLineEdit>

#include "feedscope/base/units.h"
#include "widgets/sessions/session_view.h"

namespace feedscope {

SessionList::SessionList(WindowContext& context) {
    auto* view = named("sessions", new SessionView(context, SIZE_MAX));
    view->setMinimumHeight(SessionView::kRowHeight);
    auto* search = named("sessionSearch", new QLineEdit);
    search->setPlaceholderText(tr("Search names and notes"));
    search->setAccessibleName(search->placeholderText());
    search->setClearButtonEnabled(true);
    connect(search, &QLineEdit::textChanged, view, &SessionView::setSearch);
    const auto enter_list = [view] {
        view->setCurrentIndex(view->model()->index(0, 0));
        view->setFocus();
    };
    connect(search, &QLineEdit::returnPressed, view, enter_list);
    search->addAction({}, Qt::Key_Down, view, enter_list)->setShortcutContext(Qt::WidgetShortcut);

    connect(view, &SessionView::listed, this, [this, view, &library = SessionLibrary::of(context.workspace)] {
        const auto all = static_cast<double>(library.entries().size());
        const auto listed = static_cast<double>(view->entries().size());
        setWindowTitle(
            all == 0 ? "" : qt((listed < all ? format_count(listed) + " of " : "") + format_count(all)));
    });

    auto* ground = new Patch(Ink::Page);
    auto* padded = new QVBoxLayout(ground);
    padded->setContentsMargins(kPadding, 7, kPadding, 7);
    padded->addWidget(search);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(0, 0, 0, 0);
    column->setSpacing(0);
    column->addWidget(ground);
    column->addWidget(view, 1);
}

}  // namespace feedscope
