#pragma once
#include "feedscope/inspect/survey.h"
#include "feedscope/inspect/view_order.h"
#include "widgets/common/parts.h"
#include "widgets/views/raw_picture.h"

class QComboBox;
class QLineEdit;
class QToolButton;

namespace feedscope {

class Paragraph;

// The controls above the Views page, and under them a line that says how far to trust what is shown.
class ViewsBar : public Patch {
    Q_OBJECT

public:
    ViewsBar();

    enum class Mode { Sample, Batch, Survey };

    struct Place {
        Mode mode = Mode::Sample;
        bool has_survey = false;
        std::optional<PickKey> key;
        bool has_previous = false;
        bool has_next = false;
        // If so, it takes a step in place of a key, and sorts.
        bool is_watched = false;
        std::optional<std::int64_t> step;
    };
    void presentPlace(const Place& place);
    void presentFields(const std::vector<std::string>& fields, const std::string& current);
    void presentOrder(RowOrder order, bool has_odd_rows);
    void presentSurveyOrder(SurveyOrder order, const Survey& survey);
    static QString offerOf(std::int64_t step);
    // `offer` names a button beside the notice; without it there is none.
    void presentNotice(const ViewNotice& notice, const QString& offer = {});

signals:
    void keyTyped(const std::string& text);
    void stepTyped(const std::string& text);
    void orderChosen(feedscope::RowOrder order);
    // To the next sample or step, or with -1 the previous one.
    void turned(int by);
    void fieldChosen(const std::string& field);
    void boxesChosen(feedscope::RawPicture::Boxes boxes);
    void surveyOrderChosen(feedscope::SurveyOrder order);
    void modeAsked(feedscope::ViewsBar::Mode mode);
    void offerTaken();

private:
    QLayout* controls();
    QWidget* noticeLine();

    bool is_watched_ = false;
    QString shown_place_;
    TextLine* key_title_;
    QLineEdit* key_;
    QToolButton* previous_;
    QToolButton* next_;
    TextLine* field_title_;
    QComboBox* field_;
    TextLine* choice_title_;
    QComboBox* boxes_;
    QComboBox* order_;
    QComboBox* survey_order_;
    QToolButton* one_sample_;
    QToolButton* whole_batch_;
    QToolButton* survey_;
    Patch* accent_;
    Paragraph* notice_;
    QToolButton* offer_;
};

}  // namespace feedscope
