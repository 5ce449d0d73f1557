#include "widgets/sessions/session_view.h"

#include <QClipboard>
#include <QGuiApplication>
#include <QInputDialog>
#include <QKeyEvent>
#include <QMenu>
#include <QMessageBox>
#include <QPainter>
#include <QPushButton>
#include <QScrollBar>
#include <QStyledItemDelegate>

#include "feedscope/base/clock.h"

namespace feedscope {

class SessionModel : public QAbstractListModel {
public:
    using QAbstractListModel::QAbstractListModel;

    const std::vector<SessionEntry>& entries() const { return entries_; }

    void present(std::vector<SessionEntry> next) {
        const bool are_same_files =
            std::ranges::equal(entries_, next, {}, &SessionEntry::file, &SessionEntry::file);
        if (!are_same_files) beginResetModel();
        entries_ = std::move(next);
        if (!are_same_files) return endResetModel();
        if (!entries_.empty()) emit dataChanged(index(0), index(rowCount({}) - 1));
    }

    int rowCount(const QModelIndex& parent) const override {
        return parent.isValid() ? 0 : static_cast<int>(entries_.size());
    }

    QVariant data(const QModelIndex& index, int role) const override {
        if (!index.isValid()) return {};
        const SessionEntry& entry = entries_[index.row()];
        if (role == Qt::DisplayRole) return qt(entry.title());
        if (role != Qt::ToolTipRole) return {};
        QStringList changes;
        for (const std::string& change : entry.changes) changes << qt(change);
        QStringList lines{qt(entry.title()),
                          changes.isEmpty() ? ""
                                            : (entry.trial ? "Tried: " : "Changed since the run before: ") +
                                                  changes.join(", "),
                          entry.throughput.empty() ? "" : qt(entry.throughput + " in " + entry.scope),
                          entry.worst_problem.empty() ? "" : "Worst problem: " + qt(entry.worst_problem),
                          qt(entry.state + " · " + entry.when(unix_time()) +
                             (entry.host.empty() ? "" : " on " + entry.host)),
                          qt(entry.notes),
                          qt(entry.problem),
                          entry.data.empty() ? "" : "Data: " + shortPath(entry.data),
                          shortPath(entry.file)};
        lines.removeAll("");
        return plainTip(lines.join('\n'));
    }

private:
    std::vector<SessionEntry> entries_;
};

namespace {

class EntryPainter : public QStyledItemDelegate {
public:
    EntryPainter(SessionView* view, const Workspace& workspace)
        : QStyledItemDelegate(view), view_(*view), workspace_(workspace) {}

    QSize sizeHint(const QStyleOptionViewItem&, const QModelIndex&) const override {
        return {0, SessionView::kRowHeight};
    }

    void paint(QPainter* painter, const QStyleOptionViewItem& option,
               const QModelIndex& index) const override {
        const SessionEntry& entry = view_.entries()[index.row()];
        const bool is_open = entry.file == workspace_.session();
        const QRect area = option.rect.adjusted(kPadding, 0, -kPadding, 0);
        painter->fillRect(area.left(), area.bottom(), area.width(), 1, colour(Ink::Rule, 0.5F));
        if (is_open) painter->fillRect(option.rect, colour(Ink::Selection));
        if (option.state & QStyle::State_MouseOver)
            painter->fillRect(option.rect, colour(Ink::Accent, 0.06F));
        if (option.state & QStyle::State_HasFocus) painter->fillRect(option.rect, colour(Ink::Accent, 0.12F));

        // Each takes its text's width from the line.
        const auto write = [&](QRect& line, const QString& text, Type type, Ink ink, Qt::Alignment side) {
            painter->setFont(fontOf(type));
            painter->setPen(colour(ink));
            const QString fitting = painter->fontMetrics().elidedText(text, Qt::ElideRight, line.width());
            painter->drawText(line, static_cast<int>(side | Qt::AlignVCenter), fitting);
            const int width = painter->fontMetrics().horizontalAdvance(fitting);
            side == Qt::AlignLeft ? line.adjust(width, 0, 0, 0) : line.adjust(0, 0, -width - 8, 0);
        };
        QRect first(area.left(), area.top() + 6, area.width(), 17);
        write(first, qt(entry.throughput), Type::Body, Ink::Secondary, Qt::AlignRight);
        if (!entry.worst_problem.empty()) {
            drawKey(*painter, QPointF(first.left() + 4.5, first.center().y() + 0.5), entry.problem_ink);
            first.adjust(15, 0, 0, 0);
        }
        // Where there is no room for both, the name goes to the second line.
        const Type type = is_open ? Type::Heading : Type::Body;
        const QString name = qt(entry.name).simplified();
        const QString title = qt(entry.title()).simplified();
        const bool is_split =
            title != name && QFontMetrics(fontOf(Type::Heading)).horizontalAdvance(title) > first.width();
        write(first, is_split ? title.mid(name.size() + 3) : title, type, Ink::Text, Qt::AlignLeft);

        QRect second(area.left(), area.top() + 23, area.width(), 15);
        const auto fits = [&](const QString& text) {
            return QFontMetrics(fontOf(Type::Caption)).horizontalAdvance(text) <= second.width();
        };
        const bool is_plain = entry.state == "Finished" && (is_split || !entry.host.empty());
        const QString state = is_plain ? "" : qt(entry.state);
        QStringList details{is_split ? name : "", qt(entry.host), qt(entry.when(unix_time())),
                            qt(entry.notes).left(200).simplified()};
        const auto joined = [&] {
            QStringList parts = details;
            parts.removeAll("");
            return (state.isEmpty() || parts.isEmpty() ? "" : " · ") + parts.join(" · ");
        };
        // A figure without its epochs would seem to contradict those of the pages.
        if (fits(state + "   " + qt(entry.scope)))
            write(second, qt(entry.scope), Type::Caption, Ink::Secondary, Qt::AlignRight);
        write(second, state, Type::Caption, entry.state_ink, Qt::AlignLeft);
        if (!fits(joined())) details[2].clear();
        write(second, joined(), Type::Caption, Ink::Secondary, Qt::AlignLeft);
    }

private:
    const SessionView& view_;
    const Workspace& workspace_;
};

QInputDialog* askForText(QWidget* parent, const QString& title, const QString& label, const std::string& text,
                         QInputDialog::InputDialogOptions options) {
    auto* dialog = new QInputDialog(parent);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setWindowTitle(title);
    dialog->setLabelText(label);
    dialog->setOptions(options);
    dialog->setTextValue(qt(text));
    dialog->resize(400, dialog->sizeHint().height());
    dialog->open();
    return dialog;
}

}  // namespace

SessionView::SessionView(WindowContext& context, std::size_t most)
    : context_(context),
      library_(SessionLibrary::of(context.workspace)),
      most_(most),
      model_(new SessionModel(this)) {
    setModel(model_);
    setItemDelegate(new EntryPainter(this, context.workspace));
    setAccessibleName(tr("Sessions"));
    setFrameShape(NoFrame);
    setUniformItemSizes(true);
    setSelectionMode(NoSelection);
    setVerticalScrollMode(ScrollPerPixel);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    viewport()->setAttribute(Qt::WA_Hover);

    addCommand("openSession", tr("&Open"), {}, &SessionView::open);
    compare_ = addCommand("compareSession", tr("Compare &with the Open Session"), tr("Ctrl+Return"),
                          &SessionView::compare);
    addCommand("renameSession", tr("&Rename…"), Qt::Key_F2, &SessionView::rename);
    addCommand("sessionNotes", tr("&Notes…"), tr("Shift+F2"), &SessionView::editNotes);
    addCommand("copySessionPath", tr("&Copy the Path"), QKeySequence::Copy, &SessionView::copyPath);
    forget_ = addCommand("forgetSession", tr("Remove from the &List"), {}, &SessionView::forget);
    addCommand("deleteSession", tr("&Delete…"), Qt::Key_Delete, &SessionView::remove);

    connect(this, &QListView::clicked, this, [this] { perform(&SessionView::open); });
    connect(&library_, &SessionLibrary::changed, this, &SessionView::list);
    connect(&context.workspace, &Workspace::changed, this, &SessionView::revealOpen);
    list();
}

QAction* SessionView::addCommand(const char* name, const QString& text, const QKeySequence& keys,
                                 Command command) {
    QAction* action = named(name, addAction(text, keys, this, [this, command] { perform(command); }));
    action->setShortcutContext(Qt::WidgetShortcut);
    action->setShortcutVisibleInContextMenu(true);
    return action;
}

const std::vector<SessionEntry>& SessionView::entries() const {
    return model_->entries();
}

const SessionEntry* SessionView::current() const {
    return currentIndex().isValid() ? &entries()[currentIndex().row()] : nullptr;
}

void SessionView::setSearch(const QString& words) {
    words_ = words.split(' ', Qt::SkipEmptyParts);
    list();
}

void SessionView::list() {
    std::vector<SessionEntry> found;
    for (const SessionEntry& entry : library_.entries()) {
        const auto has = [&](const QString& word) {
            return qt(entry.title() + '\n' + entry.notes + '\n' + entry.file.stem().string())
                .contains(word, Qt::CaseInsensitive);
        };
        if (found.size() < most_ && std::all_of(words_.cbegin(), words_.cend(), has)) found.push_back(entry);
    }
    const std::filesystem::path was_current = current() ? current()->file : "";
    const int scrolled = verticalScrollBar()->value();
    model_->present(std::move(found));
    if (!current()) {
        const auto row = std::ranges::find(entries(), was_current, &SessionEntry::file) - entries().begin();
        setCurrentIndex(model_->index(static_cast<int>(row)));
        executeDelayedItemsLayout();
        verticalScrollBar()->setValue(scrolled);
    }
    revealOpen();
    emit listed();
}

// Once for each session, so that the user can scroll away from it.
void SessionView::revealOpen() {
    const std::filesystem::path open = context_.workspace.session();
    if (open == revealed_) return;
    viewport()->update();
    const auto found = std::ranges::find(entries(), open, &SessionEntry::file);
    if (found != entries().end()) setCurrentIndex(model_->index(static_cast<int>(found - entries().begin())));
    if (found != entries().end() || open.empty()) revealed_ = open;
}

void SessionView::perform(Command command) {
    // A copy, since the command may change the list.
    if (const SessionEntry* entry = current()) (this->*command)(SessionEntry(*entry));
}

bool SessionView::refusesWhileLive(const SessionEntry& entry, const std::string& what) {
    if (entry.is_live)
        emit context_.workspace.announced(
            {Notice::Level::Note, "That run is still going", what + " once it has ended."});
    return entry.is_live;
}

void SessionView::open(const SessionEntry& entry) {
    if (entry.file != context_.workspace.session()) context_.workspace.open(entry.file);
}

void SessionView::compare(const SessionEntry& entry) {
    if (!context_.workspace.overview() || entry.file == context_.workspace.session()) return;
    emit library_.comparisonAsked(entry.file);
    context_.navigator.showPage(PageId::Compare);
}

void SessionView::rename(const SessionEntry& entry) {
    if (refusesWhileLive(entry, "It can be renamed")) return;
    connect(askForText(this, tr("Rename the session"), tr("Name (the file keeps its own):"), entry.name, {}),
            &QInputDialog::textValueSelected, this,
            [this, file = entry.file](const QString& name) { library_.rename(file, name.toStdString()); });
}

void SessionView::editNotes(const SessionEntry& entry) {
    if (refusesWhileLive(entry, "It can take notes")) return;
    connect(askForText(this, tr("Notes"), tr("Notes, which are kept in the session:"), entry.notes,
                       QInputDialog::UsePlainTextEditForTextInput),
            &QInputDialog::textValueSelected, this, [this, file = entry.file](const QString& notes) {
                library_.setNotes(file, notes.toStdString());
            });
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): it is a Command
void SessionView::copyPath(const SessionEntry& entry) {
    QGuiApplication::clipboard()->setText(qt(entry.file.native()));
}

void SessionView::forget(const SessionEntry& entry) {
    library_.forget(entry.file);
}

void SessionView::remove(const SessionEntry& entry) {
    if (refusesWhileLive(entry, "It can be deleted")) return;
    auto* question = new QMessageBox(
        QMessageBox::Warning, tr("Delete the session"),
        tr("Delete “%1”? This cannot be undone.\n\n%2").arg(qt(entry.name), shortPath(entry.file)),
        QMessageBox::Cancel, this);
    question->setAttribute(Qt::WA_DeleteOnClose);
    question->setTextFormat(Qt::PlainText);
    question->setDefaultButton(QMessageBox::Cancel);
    connect(named("confirmDelete", question->addButton(tr("&Delete"), QMessageBox::DestructiveRole)),
            &QPushButton::clicked, this, [this, file = entry.file] { library_.remove(file); });
    question->open();
}

void SessionView::paintEvent(QPaintEvent* event) {
    {
        QPainter painter(viewport());
        painter.fillRect(viewport()->rect(), colour(Ink::Page));
        if (entries().empty()) {
            drawWhyEmpty(painter, viewport()->rect().adjusted(kPadding, 0, -kPadding, 0),
                         library_.entries().empty() ? "No sessions yet. Each run is saved here."
                                                    : "No name or note has these words.");
        }
    }
    QListView::paintEvent(event);
}

void SessionView::keyPressEvent(QKeyEvent* event) {
    if (event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter) return perform(&SessionView::open);
    if (event->matches(QKeySequence::Copy)) return perform(&SessionView::copyPath);
    QListView::keyPressEvent(event);
}

void SessionView::contextMenuEvent(QContextMenuEvent* event) {
    const bool by_mouse = event->reason() == QContextMenuEvent::Mouse;
    if (by_mouse) setCurrentIndex(indexAt(event->pos()));
    if (!current()) return;
    compare_->setEnabled(context_.workspace.overview() && current()->file != context_.workspace.session());
    forget_->setVisible(SessionLibrary::isElsewhere(current()->file));
    auto* menu = new QMenu(this);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    menu->addActions(actions());
    menu->insertSeparator(actions().at(2));
    menu->insertSeparator(forget_);
    connect(menu, &QMenu::aboutToHide, this, [this] { compare_->setEnabled(true); });
    menu->popup(by_mouse ? event->globalPos() : viewport()->mapToGlobal(visualRect(currentIndex()).center()));
}

}  // namespace feedscope
