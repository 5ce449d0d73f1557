#pragma once
#include "widgets/common/page.h"
#include "widgets/what_if/forecaster.h"

class QComboBox;
class QLineEdit;
class QPushButton;

namespace feedscope {

class KnobPanel;
class Paragraph;
class ScriptAdvice;
class SessionLibrary;

class WhatIfPage : public Page {
    Q_OBJECT

public:
    explicit WhatIfPage(WindowContext& context);

protected:
    void refresh() override;
    void forget() override;

private:
    QWidget* trialBar();
    QLayout* headRow();
    QLayout* leftColumn();
    QLayout* rightColumn();
    void connectChanges();

    void present();
    void presentTrial();
    void presentForecast();
    void presentChart();
    void presentRecord();
    void toggleAdvice(int row);
    bool finishTyping();
    void offerToApply(QPushButton* button, const Overrides& changes);

    SessionLibrary& library_;
    Forecaster forecaster_;
    std::vector<std::filesystem::path> recorded_sessions_;

    Paragraph* trial_;
    QPushButton* apply_trial_;
    QWidget* trial_bar_ = nullptr;
    Patch* accent_;
    Paragraph* headline_;
    QLineEdit* options_;
    Paragraph* why_not_;
    ScriptAdvice* script_advice_;
    Paragraph* assumptions_;
    QWidget* assumptions_bar_;
    QPushButton* reset_;
    QPushButton* apply_;
    QPushButton* try_;
    QPushButton* copy_;
    KnobPanel* knobs_;
    HeadingLine* advice_heading_;
    ListingView* advice_;
    HeadingLine* results_heading_;
    ListingView* results_;
    ChartView* chart_;
    QComboBox* tier_;
    QWidget* body_ = nullptr;
    HeadingLine* record_heading_;
    ListingView* record_;
};

}  // namespace feedscope
