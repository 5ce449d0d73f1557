#include "widgets/views/stage_cards.h"

#include <QPainter>
#include <QTextEdit>
#include <algorithm>

#include "widgets/common/paragraph.h"
#include "widgets/common/parts.h"
#include "widgets/views/look_painter.h"
#include "widgets/views/sight_painter.h"

namespace feedscope {
namespace {

constexpr int kNarrowestStage = 100;
constexpr int kNarrowestDrawingStage = 116;
constexpr int kWidestStage = 240;
constexpr int kNarrowestWideStage = 220;
constexpr int kMostRemarkLines = 5;

class StagePicture : public QWidget {
public:
    StagePicture(const std::shared_ptr<const RowLook>& look, const std::shared_ptr<const Sight>& sight)
        : why_empty_(look->note.empty() ? tr("no picture") : qt(look->note)) {
        picture_.setLook(look, sight);
        setMinimumHeight(48);
        offerAsPng(this);
    }

protected:
    void paintEvent(QPaintEvent*) override {
        QPainter painter(this);
        if (picture_.empty()) return drawBlank(painter, rect(), why_empty_);
        // A card that is wider for its title must not look as if it had enlarged the picture.
        QRect room = rect();
        for (const auto* other : parentWidget()->parentWidget()->findChildren<QWidget*>(objectName()))
            room.setWidth(std::min(room.width(), other->width()));
        QRect place = picture_.placeIn(room);
        place.moveLeft(0);
        picture_.draw(painter, place);
    }

private:
    QString why_empty_;
    SightPainter picture_;
};

class StageText : public QTextEdit {
public:
    explicit StageText(std::shared_ptr<const RowLook> look) : look_(std::move(look)) {
        setReadOnly(true);
        setUndoRedoEnabled(false);
        setTabChangesFocus(true);
        setFont(fontOf(Type::Body));
        setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
        setMinimumHeight(48);
        fill();
    }

protected:
    void changeEvent(QEvent* event) override {
        if (event->type() == QEvent::PaletteChange) fill();
        QTextEdit::changeEvent(event);
    }

private:
    void fill() {
        clear();
        QTextCursor cursor(document());
        cursor.beginEditBlock();
        for (const TokenRun& run : look_->text)
            cursor.insertText(visibleText(run).replace(u'↵', QStringLiteral("↵\n")), formatOf(run.kind));
        cursor.endEditBlock();
        moveCursor(QTextCursor::Start);
    }

    std::shared_ptr<const RowLook> look_;
};

// Without its note, which the page gives once for all rows.
QString remarksOn(const RowLook& look) {
    QStringList remarks{qt(look.drawn), qt(look.contents())};
    remarks.removeAll(QString());
    return remarks.join('\n');
}

QWidget* stageCard(const QString& title, const std::shared_ptr<const RowLook>& look,
                   const std::shared_ptr<const Sight>& sight, int remark_lines) {
    auto* column = new QVBoxLayout;
    column->setContentsMargins(0, 0, 0, 0);
    column->setSpacing(2);
    const auto add_line = [&](const char* name, Type type, Ink ink, const QString& text) {
        auto* line = named(name, new TextLine(type, ink, text));
        line->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
        column->addWidget(line);
        return line;
    };
    const int title_width = add_line("stageTitle", Type::Body, Ink::Text, title)->sizeHint().width();
    if (look->text.empty()) {
        column->addWidget(named("stagePicture", new StagePicture(look, sight)), 1);
    } else {
        column->addWidget(named("stageText", new StageText(look)), 1);
    }
    add_line("stageType", Type::Caption, Ink::Secondary, qt(look->type()));
    if (look->text.empty()) add_line("stageRange", Type::Caption, Ink::Text, qt(look->range_text()));
    // Each card keeps the same room, so that the pictures stay in line.
    auto* room = new QWidget;
    auto* remarks = named("stageRemarks", new Paragraph(Type::Caption, Ink::Secondary, remark_lines));
    auto* top = new QVBoxLayout(room);
    top->setContentsMargins(0, 0, 0, 0);
    top->addWidget(remarks, 0, Qt::AlignTop);
    remarks->present(remarksOn(*look));
    room->setFixedHeight(remark_lines * (remarks->fontMetrics().height() + 1));
    column->addWidget(room);
    QWidget* card = holding(column);
    const int narrowest = look->drawn.empty() ? kNarrowestStage : kNarrowestDrawingStage;
    card->setMinimumWidth(look->is_wide() ? kNarrowestWideStage
                                          : std::clamp(title_width, narrowest, kWidestStage));
    return card;
}

// A collate_fn pads and masks text, and may change anything else.
bool differsFromItsStrip(const ViewTile& tile) {
    if (tile.strip.empty()) return true;
    const RowLook& last = *tile.strip.back();
    return tile.look->type() != last.type() || tile.look->range_text() != last.range_text() ||
           tile.look->contents() != last.contents();
}

}  // namespace

StageCards::StageCards() {
    setFrameShape(QFrame::NoFrame);
    setFocusPolicy(Qt::TabFocus);
    setWidgetResizable(true);
    viewport()->setAutoFillBackground(false);
}

void StageCards::present(const ViewTile& tile) {
    if (std::exchange(shown_, tile.look) == tile.look) return;
    std::vector<std::shared_ptr<const RowLook>> looks = tile.strip;
    if (differsFromItsStrip(tile)) looks.push_back(tile.look);
    int remark_lines = 0;
    for (const auto& look : looks) {
        const int line_length = looks.size() == 1 ? 100 : look->is_wide() ? 32 : 18;
        int lines = 0;
        for (const QString& remark : remarksOn(*look).split('\n'))
            lines += static_cast<int>(divide_up(remark.size(), line_length));
        remark_lines = std::clamp(lines, remark_lines, kMostRemarkLines);
    }
    auto* row = new QHBoxLayout;
    row->setContentsMargins(0, 0, 0, 0);
    row->setSpacing(10);
    for (std::size_t i = 0; i < looks.size(); ++i) {
        const bool is_stage = i < tile.strip.size();
        QWidget* card = stageCard(is_stage ? qt(looks[i]->title) : tr("As delivered"), looks[i],
                                  is_stage ? nullptr : tile.sight, remark_lines);
        if (!looks[i]->is_wide() && looks.size() > 1) card->setMaximumWidth(kWidestStage);
        row->addWidget(card, looks[i]->is_wide() ? 2 : 1);
    }
    row->addStretch(0);
    setWidget(holding(row));
    widget()->setAutoFillBackground(false);
}

}  // namespace feedscope
