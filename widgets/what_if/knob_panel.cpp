#include "widgets/what_if/knob_panel.h"

#include <QAbstractSpinBox>
#include <QPainter>

#include "feedscope/base/error.h"
#include "feedscope/pages/what_if/what_if_knobs.h"
#include "widgets/common/parts.h"
#include "widgets/common/tick_slider.h"
#include "widgets/pipeline/field_row.h"
#include "widgets/what_if/forecaster.h"

namespace feedscope {

// Its editor is named "whatIf:SETTING" and its slider "slider:SETTING". A tick marks the session's value.
class KnobRow : public FieldRow {
public:
    KnobRow(const FormField& field, const Commit& commit) : FieldRow(field, commit, kPadding, "whatIf:") {
        slider_->setObjectName(qt("slider:" + field.setting));
        slider_->setAccessibleName(qt(field.label));
        slider_->setFixedHeight(21);
        slider_->setFocusPolicy(Qt::StrongFocus);
        aside_->setFixedWidth(98);
        auto* rest = new QHBoxLayout;
        rest->setContentsMargins(6, 0, 0, 0);
        rest->setSpacing(8);
        field.kind == FormField::Kind::Choice ? rest->addStretch(1) : rest->addWidget(slider_, 1);
        slider_->setParent(this);
        slider_->setHidden(field.kind == FormField::Kind::Choice);
        rest->addWidget(aside_);
        narrowFor(rest);
        connect(slider_, &QSlider::valueChanged, this, [this, commit](int stop) {
            const std::string setting = knob_.field.setting;
            const std::string value = knob_.stops.at(stop);
            dropTyping();
            commit(setting, value);
        });
    }

    void presentKnob(const KnobState& knob) {
        const bool was_changed = std::exchange(knob_, knob).is_changed;
        present(knob.field, {});
        setEnabled(knob.is_usable);
        setVisible(knob.is_shown);
        aside_->setText(qt(knob.aside));
        const QSignalBlocker quiet(slider_);
        slider_->setMaximum(static_cast<int>(std::max<std::ptrdiff_t>(std::ssize(knob.stops) - 1, 0)));
        slider_->setPageStep(slider_->maximum() / 8 + 1);
        slider_->setValue(knob.stop);
        slider_->setTicks({knob.own_stop});
        if (was_changed != knob.is_changed) update();
    }

protected:
    void paintEvent(QPaintEvent* event) override {
        if (knob_.is_changed) {
            QPainter painter(this);
            painter.fillRect(rect(), colour(Ink::Selection, 0.6F));
            painter.fillRect(0, 0, 2, height(), colour(Ink::Accent));
        }
        FieldRow::paintEvent(event);
    }

private:
    KnobState knob_;
    TickSlider* slider_ = new TickSlider;
    TextLine* aside_ = new TextLine(Type::Caption, Ink::Secondary);
};

KnobPanel::KnobPanel(Forecaster& forecaster) : forecaster_(forecaster) {
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(0, 0, 0, 4);
    column->setSpacing(0);
    for (const FormField& field : knob_fields({}))
        column->addWidget(rows_.emplace_back(new KnobRow(field, std::bind_front(&KnobPanel::change, this))));
    for (QAbstractSpinBox* box : findChildren<QAbstractSpinBox*>()) outlineInTheDark(box);
}

std::string KnobPanel::change(const std::string& setting, const std::string& typed) {
    const Predictor* predictor = forecaster_.predictor();
    if (!predictor) return {};
    try {
        forecaster_.setChanges(with_typed(*predictor, forecaster_.changes(), setting, typed));
    } catch (const ConfigError& error) {
        return error.what();
    }
    return {};
}

void KnobPanel::present() {
    const std::vector<KnobState> knobs = knobs_of(*forecaster_.predictor(), forecaster_.changes());
    for (std::size_t i = 0; i < rows_.size(); ++i) rows_[i]->presentKnob(knobs[i]);
}

std::string KnobPanel::finishTyping() {
    for (KnobRow* row : rows_) {
        if (std::string refusal = row->finishTyping(); !refusal.empty()) return refusal;
    }
    return {};
}

void KnobPanel::dropTyping() {
    for (KnobRow* row : rows_) row->dropTyping();
}

}  // namespace feedscope
