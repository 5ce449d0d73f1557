#include "widgets/views/views_bar.h"

#include <QComboBox>
#include <QLineEdit>
#include <QPainter>
#include <QStandardItemModel>
#include <QToolButton>

#include "widgets/common/paragraph.h"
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

    QSize sizeHint() const override { return {fontMetrics().horizontalAdvance(text()) + 12, kControlHeight}; }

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
      key_title_(new TextLine(Type::Body, Ink::Secondary)),
      key_(named("viewKey", new QLineEdit)),
      previous_(arrowButton("previousView", Qt::LeftArrow, tr("Previous"))),
      next_(arrowButton("nextView", Qt::RightArrow, tr("Next"))),
      field_title_(new TextLine(Type::Body, Ink::Secondary, tr("Field"))),
      field_(named("viewField", new QComboBox)),
      choice_title_(new TextLine(Type::Body, Ink::Secondary)),
      boxes_(named("viewBoxes", new QComboBox)),
      order_(named("viewOrder", new QComboBox)),
      survey_order_(named("surveyOrder", new QComboBox)),
      one_sample_(textButton("oneSample", tr("One sample"), new Segment)),
      whole_batch_(textButton("wholeBatch", tr("Whole batch"), new Segment)),
      survey_(textButton("survey", tr("Survey"), new Segment)),
      accent_(new Patch(Ink::Secondary)),
      notice_(named("viewNotice", new Paragraph(Type::Caption, Ink::Text, 3))),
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
    connect(order_, &QComboBox::activated, this,
            [this] { emit orderChosen(static_cast<RowOrder>(order_->currentData().toInt())); });
    connect(one_sample_, &QToolButton::clicked, this, [this] { emit modeAsked(Mode::Sample); });
    connect(whole_batch_, &QToolButton::clicked, this, [this] { emit modeAsked(Mode::Batch); });
    connect(survey_, &QToolButton::clicked, this, [this] { emit modeAsked(Mode::Survey); });
    connect(survey_order_, &QComboBox::activated, this,
            [this](int index) { emit surveyOrderChosen(static_cast<SurveyOrder>(index)); });
    connect(offer_, &QToolButton::clicked, this, &ViewsBar::offerTaken);
    presentPlace({});
}

QLayout* ViewsBar::controls() {
    connect(key_, &QLineEdit::returnPressed, this, [this] {
        const std::string text = key_->text().trimmed().toStdString();
        emit is_watched_ ? stepTyped(text) : keyTyped(text);
    });
    key_->setFixedSize(84, kControlHeight);
    field_->setAccessibleName(tr("Field"));
    field_->setFixedHeight(kControlHeight);
    field_->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    field_->setMinimumWidth(76);
    field_->setMaximumWidth(120);
    boxes_->setAccessibleName(tr("Boxes"));
    boxes_->addItems({tr("This view"), tr("This epoch"), tr("All views"), tr("None")});
    boxes_->setCurrentIndex(static_cast<int>(RawPicture::Boxes::ThisEpoch));
    boxes_->setFixedHeight(kControlHeight);
    order_->setAccessibleName(tr("Sort by"));
    order_->setFixedSize(96, kControlHeight);
    survey_order_->setAccessibleName(tr("Sort by"));
    survey_order_->addItems({tr("Smallest crop"), tr("Least contrast"), tr("Most erased"), tr("Random")});
    survey_order_->setFixedHeight(kControlHeight);
    survey_->setToolTip(tr("A thousand views, the worst first (Alt+S)"));
    one_sample_->setShortcut(tr("Alt+O"));
    whole_batch_->setShortcut(tr("Alt+B"));
    survey_->setShortcut(tr("Alt+S"));
    for (QToolButton* button : {previous_, next_}) button->setAutoRepeat(true);

    auto* row = new QHBoxLayout;
    row->setContentsMargins(kPadding, 6, kPadding, 6);
    row->setSpacing(0);
    const std::initializer_list<std::pair<QWidget*, int>> spaced{
        {key_title_, 4}, {key_, 3},          {previous_, 2}, {next_, 8},         {field_title_, 4},
        {field_, 8},     {choice_title_, 4}, {order_, 0},    {survey_order_, 0}, {boxes_, 4}};
    for (const auto& [widget, gap] : spaced) {
        row->addWidget(widget);
        row->addSpacing(gap);
    }
    row->addStretch(1);
    row->addWidget(one_sample_);
    row->addWidget(whole_batch_);
    row->addWidget(survey_);
    return row;
}

QWidget* ViewsBar::noticeLine() {
    auto* line = new Patch(Ink::Page);
    accent_->setFixedSize(3, 14);
    offer_->setFont(fontOf(Type::Caption));
    offer_->setFixedHeight(20);
    offer_->hide();
    auto* row = new QHBoxLayout(line);
    row->setContentsMargins(kPadding, 2, kPadding, 2);
    row->addStrut(offer_->height());
    row->setSpacing(7);
    row->addWidget(accent_);
    row->addWidget(notice_, 1);
    row->addWidget(offer_);
    return line;
}

void ViewsBar::presentPlace(const Place& place) {
    // What is being typed stays until the selection moves.
    const QString text = place.step  ? QString::number(*place.step)
                         : place.key ? qt(place.key->to_string())
                                     : "";
    if (std::exchange(shown_place_, text) != text) key_->setText(text);
    is_watched_ = place.is_watched;
    key_title_->setText(is_watched_ ? tr("Step") : tr("Key"));
    key_->setAccessibleName(key_title_->text());
    key_->setPlaceholderText(is_watched_ ? "" : "17:0:2");
    key_->setToolTip(is_watched_ ? "" : tr("SAMPLE:REPEAT:EPOCH"));
    const bool is_survey = place.mode == Mode::Survey;
    choice_title_->setText(is_watched_ || is_survey ? tr("Sort by") : tr("Boxes"));
    survey_order_->setVisible(is_survey);
    order_->setVisible(is_watched_);
    for (QWidget* part : std::initializer_list<QWidget*>{one_sample_, whole_batch_, survey_})
        part->setVisible(!is_watched_);
    boxes_->setVisible(!is_watched_ && !is_survey);
    for (QWidget* part : {previous_, next_}) part->setVisible(!is_survey);
    for (QWidget* part : std::initializer_list<QWidget*>{field_title_, field_})
        part->setVisible(!is_watched_ || field_->count() > 0);
    previous_->setToolTip(place.mode == Mode::Batch ? tr("Previous step") : tr("Previous sample"));
    next_->setToolTip(place.mode == Mode::Batch ? tr("Next step") : tr("Next sample"));
    previous_->setEnabled(place.has_previous);
    next_->setEnabled(place.has_next);
    boxes_->setEnabled(place.mode == Mode::Sample);
    one_sample_->setChecked(place.mode == Mode::Sample);
    whole_batch_->setChecked(place.mode == Mode::Batch);
    survey_->setChecked(is_survey);
    survey_->setEnabled(place.has_survey);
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

void ViewsBar::presentOrder(RowOrder order, bool has_odd_rows) {
    const std::array titles{tr("Odd first"), tr("Row"), tr("Class"), tr("Range"), tr("File")};
    const int first = has_odd_rows ? 0 : 1;
    if (order_->count() != std::ssize(titles) - first) {
        order_->clear();
        for (int each = first; each < std::ssize(titles); ++each) order_->addItem(titles[each], each);
    }
    order_->setCurrentIndex(std::max(static_cast<int>(order) - first, 0));
}

void ViewsBar::presentSurveyOrder(SurveyOrder order, const Survey& survey) {
    const auto* orders = qobject_cast<QStandardItemModel*>(survey_order_->model());
    for (int each = 0; each < orders->rowCount(); ++each)
        orders->item(each)->setEnabled(survey.views.empty() ||
                                       survey.can_sort(static_cast<SurveyOrder>(each)));
    survey_order_->setCurrentIndex(static_cast<int>(order));
}

QString ViewsBar::offerOf(std::int64_t step) {
    return tr("Go to step %1").arg(qt(format_count(static_cast<double>(step))));
}

void ViewsBar::presentNotice(const ViewNotice& notice, const QString& offer) {
    accent_->setInk(notice.ink);
    QFont font = fontOf(Type::Caption);
    if (notice.ink == Ink::Violation || notice.ink == Ink::Wait) font.setWeight(QFont::DemiBold);
    notice_->setFont(font);
    notice_->present(qt(notice.text));
    offer_->setText(offer);
    offer_->setVisible(!offer.isEmpty());
}

}  // namespace feedscope
