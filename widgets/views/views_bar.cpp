#include "widgets/views/views_bar.h"

#include <QComboBox>
#include <QLineEdit>
#include <QPainter>
#include <QToolButton>

#include "widgets/views/sample_pane.h"

namespace feedscope {
namespace {

constexpr int kControlHeight = 22;

QToolButton* textButton(const char* name, const QString& text, QToolButton* button = new QToolButton) {
    button->setObjectName(name);
    button->setText(text);
    button->setFixedHeight(kControlHeight);
    return button;
}

// One half of a switch. Whoever hears its click checks it.
class Segment : public QToolButton {
public:
    Segment() { setCheckable(true); }

    QSize sizeHint() const override { return {fontMetrics().horizontalAdvance(text()) + 18, kControlHeight}; }

protected:
    void nextCheckState() override {}

    void paintEvent(QPaintEvent*) override {
        QPainter painter(this);
        painter.setBrush(colour(isChecked() ? Ink::Selection : Ink::Page));
        painter.setPen(QPen(colour(isChecked() || hasFocus() ? Ink::Accent : Ink::Rule), 1,
                            hasFocus() ? Qt::DotLine : Qt::SolidLine));
        painter.drawRect(QRectF(rect()).adjusted(0.5, 0.5, -0.5, -0.5));
        painter.setPen(palette().buttonText().color());
        painter.drawText(rect(), Qt::AlignCenter, text());
    }
};

}  // namespace

ViewsBar::ViewsBar()
    : Patch(Ink::Window),
      key_(named("viewKey", new QLineEdit)),
      turning_(new TextLine(Type::Body, Ink::Secondary, tr("Sample"))),
      previous_(arrowButton("previousView", Qt::LeftArrow, tr("Previous"))),
      next_(arrowButton("nextView", Qt::RightArrow, tr("Next"))),
      field_(named("viewField", new QComboBox)),
      boxes_(named("viewBoxes", new QComboBox)),
      one_sample_(textButton("oneSample", tr("One sample"), new Segment)),
      whole_batch_(textButton("wholeBatch", tr("Whole batch"), new Segment)),
      accent_(new Patch(Ink::Secondary)),
      notice_(named("viewNotice", new TextLine(Type::Caption, Ink::Text))),
      offer_(textButton("viewOffer", {})) {
    auto* rows = new QVBoxLayout(this);
    rows->setContentsMargins(0, 0, 0, 0);
    rows->setSpacing(0);
    rows->addLayout(controls());
    rows->addWidget(Patch::rule(Qt::Horizontal));
    rows->addWidget(noticeLine());
    rows->addWidget(Patch::rule(Qt::Horizontal));

    connect(previous_, &QToolButton::clicked, this, [this] { emit turned(-1); });
    connect(next_, &QToolButton::clicked, this, [this] { emit turned(1); });
    connect(field_, &QComboBox::textActivated, this,
            [this](const QString& field) { emit fieldChosen(field.toStdString()); });
    connect(boxes_, &QComboBox::activated, this,
            [this](int index) { emit boxesChosen(static_cast<RawPicture::Boxes>(index)); });
    connect(one_sample_, &QToolButton::clicked, this, [this] { emit batchAsked(false); });
    connect(whole_batch_, &QToolButton::clicked, this, [this] { emit batchAsked(true); });
    connect(offer_, &QToolButton::clicked, this, &ViewsBar::offerTaken);
}

QLayout* ViewsBar::controls() {
    QToolButton* go = textButton("goToKey", tr("Go"));
    const auto submit = [this] { emit keyTyped(key_->text().trimmed().toStdString()); };
    connect(key_, &QLineEdit::returnPressed, this, submit);
    connect(go, &QToolButton::clicked, this, submit);
    key_->setPlaceholderText("17:0:2");
    key_->setToolTip(tr("SAMPLE:REPEAT:EPOCH"));
    key_->setAccessibleName(tr("Key"));
    key_->setFixedSize(96, kControlHeight);
    turning_->setFixedWidth(turning_->sizeHint().width());
    turning_->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
    field_->setAccessibleName(tr("Field"));
    field_->setFixedHeight(kControlHeight);
    field_->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    field_->setMinimumWidth(76);
    field_->setMaximumWidth(120);
    boxes_->setAccessibleName(tr("Boxes"));
    boxes_->addItems({tr("This view"), tr("This epoch"), tr("All views"), tr("None")});
    boxes_->setCurrentIndex(static_cast<int>(RawPicture::Boxes::ThisEpoch));
    boxes_->setFixedHeight(kControlHeight);
    for (QToolButton* button : {previous_, next_}) button->setAutoRepeat(true);

    const auto title = [](const QString& text) { return new TextLine(Type::Body, Ink::Secondary, text); };
    auto* row = new QHBoxLayout;
    row->setContentsMargins(kPadding, 6, kPadding, 6);
    row->setSpacing(0);
    const std::initializer_list<std::pair<QWidget*, int>> spaced{{title(tr("Key")), 4},
                                                                 {key_, 3},
                                                                 {go, 10},
                                                                 {turning_, 4},
                                                                 {previous_, 2},
                                                                 {next_, 10},
                                                                 {title(tr("Field")), 4},
                                                                 {field_, 10},
                                                                 {title(tr("Boxes")), 4},
                                                                 {boxes_, 10}};
    for (const auto& [widget, gap] : spaced) {
        row->addWidget(widget);
        row->addSpacing(gap);
    }
    row->addStretch(1);
    row->addWidget(one_sample_);
    row->addWidget(whole_batch_);
    return row;
}

QWidget* ViewsBar::noticeLine() {
    auto* line = new Patch(Ink::Page);
    line->setFixedHeight(24);
    accent_->setFixedSize(3, 14);
    notice_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    offer_->setFont(fontOf(Type::Caption));
    offer_->setFixedHeight(20);
    offer_->hide();
    auto* row = new QHBoxLayout(line);
    row->setContentsMargins(kPadding, 0, kPadding, 0);
    row->setSpacing(7);
    row->addWidget(accent_);
    row->addWidget(notice_, 1);
    row->addWidget(offer_);
    return line;
}

void ViewsBar::presentPlace(const Place& place) {
    // What is being typed stays until the selection moves.
    if (std::exchange(shown_key_, place.key) != place.key)
        key_->setText(place.key ? qt(place.key->to_string()) : "");
    turning_->setText(place.is_batch ? tr("Step") : tr("Sample"));
    previous_->setEnabled(place.has_previous);
    next_->setEnabled(place.has_next);
    boxes_->setEnabled(!place.is_batch);
    one_sample_->setChecked(!place.is_batch);
    whole_batch_->setChecked(place.is_batch);
    whole_batch_->setEnabled(place.has_batches);
    whole_batch_->setToolTip(place.has_batches ? "" : tr("Run the pipeline to see its batches"));
}

void ViewsBar::presentFields(const std::vector<std::string>& fields, const std::string& current) {
    QStringList names;
    for (const std::string& field : fields) names << qt(field);
    QStringList listed;
    for (int i = 0; i < field_->count(); ++i) listed << field_->itemText(i);
    if (names != listed) {
        field_->clear();
        field_->addItems(names);
    }
    field_->setCurrentText(qt(current));
    field_->setEnabled(names.size() > 1);
}

void ViewsBar::presentNotice(const ViewNotice& notice, const QString& offer) {
    accent_->setInk(notice.ink);
    notice_->setText(qt(notice.text));
    QFont font = fontOf(Type::Caption);
    if (notice.ink == Ink::Violation || notice.ink == Ink::Wait) font.setWeight(QFont::DemiBold);
    notice_->setFont(font);
    offer_->setText(offer);
    offer_->setVisible(!offer.isEmpty());
}

}  // namespace feedscope
