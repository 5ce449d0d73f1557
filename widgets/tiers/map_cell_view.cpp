#include "widgets/tiers/map_cell_view.h"

#include <QPainter>
#include <QToolButton>

#include "widgets/common/icons.h"
#include "widgets/common/listing_view.h"
#include "widgets/common/navigator.h"
#include "widgets/common/parts.h"

namespace feedscope {

class TierBar : public QWidget {
public:
    TierBar() { setFixedHeight(10); }

    void present(const std::vector<Stretch>& stretches) {
        if (std::exchange(stretches_, stretches) != stretches) update();
    }

protected:
    void paintEvent(QPaintEvent*) override {
        QPainter painter(this);
        drawBar(painter, rect(), stretches_);
    }

private:
    std::vector<Stretch> stretches_;
};

namespace {

class Sentence : public QLabel {
public:
    Sentence() {
        setTextFormat(Qt::PlainText);
        setFont(fontOf(Type::Body));
        setWordWrap(true);
    }

protected:
    void paintEvent(QPaintEvent*) override {
        QPainter painter(this);
        painter.setPen(colour(Ink::Secondary));
        painter.drawText(rect(), Qt::TextWordWrap, text());
    }
};

}  // namespace

MapCellView::MapCellView(Navigator& navigator, ListingView* tiers)
    : heading_(new HeadingLine),
      hint_(new TextLine(Type::Body, Ink::Secondary, tr("Click a cell of the map."))),
      place_(named("samplePlace", new TextLine(Type::Body, Ink::Text))),
      bar_(new TierBar),
      tiers_(tiers),
      extent_(named("cellExtent", new TextLine(Type::Body, Ink::Secondary))),
      position_(new TextLine(Type::Body, Ink::Secondary)),
      previous_(named("previousInCell", new QToolButton)),
      next_(named("nextInCell", new QToolButton)),
      policy_(new HeadingLine),
      policy_meaning_(named("policyMeaning", new Sentence)),
      keep_(named("keep", new HeadingLine)),
      keep_reason_(named("keepReason", new Sentence)),
      mode_(new HeadingLine),
      mode_reason_(new Sentence) {
    tiers_->setGround(Ink::Window);
    tiers_->setFixedHeight(static_cast<int>(kTiers.size()) * ListingView::kRowHeight);
    const auto column = [](QWidget* owner) {
        auto* layout = new QVBoxLayout(owner);
        layout->setContentsMargins(0, 0, 0, 0);
        layout->setSpacing(0);
        return layout;
    };
    details_ = new QWidget;
    QVBoxLayout* details = column(details_);
    QVBoxLayout* above = panel({extent_, bar_}, 6);
    above->setContentsMargins(kPadding, 0, kPadding, 4);
    details->addLayout(above);
    details->addWidget(tiers_);
    QVBoxLayout* below = panel({place_});
    below->addLayout(stepper(navigator));
    details->addLayout(below);
    details_->hide();

    QVBoxLayout* all = column(this);
    all->addLayout(panel({heading_, hint_}));
    all->addWidget(details_);
    all->addWidget(Patch::rule(Qt::Horizontal));
    all->addLayout(panel({policy_, policy_meaning_}));
    all->addLayout(panel({keep_, keep_reason_}));
    all->addLayout(panel({mode_, mode_reason_}));
    all->addStretch();
}

QLayout* MapCellView::stepper(Navigator& navigator) {
    auto* row = new QHBoxLayout;
    row->addWidget(position_, 1);
    for (QToolButton* button : {previous_, next_}) {
        const bool back = button == previous_;
        button->setIcon(iconOf(back ? Glyph::Back : Glyph::Forward));
        button->setToolTip(back ? tr("The cell's previous sample") : tr("The cell's next sample"));
        button->setAccessibleName(button->toolTip());
        button->setFixedSize(26, 22);
        row->addWidget(button);
        connect(button, &QToolButton::clicked, this, [this, back, &navigator] {
            if (const std::optional<Link> link = back ? shown_.previous : shown_.next) navigator.go(*link);
        });
    }
    return row;
}

void MapCellView::present(const TierView& view) {
    shown_ = view.map.panel;
    heading_->present({"Its cell"}, qt(shown_.size));
    heading_->setVisible(!view.map.cells.empty());
    hint_->setVisible(!view.map.cells.empty() && shown_.size.empty());
    details_->setVisible(!shown_.size.empty());
    extent_->setText(qt(shown_.extent));
    bar_->present(shown_.bar);
    tiers_->present(shown_.tiers);
    place_->setText(qt(shown_.place));
    position_->setText(qt(shown_.position));
    previous_->setEnabled(shown_.previous.has_value());
    next_->setEnabled(shown_.next.has_value());
    policy_->present({"Policy"}, qt(view.policy));
    policy_meaning_->setText(qt(view.policy_meaning));
    keep_->present({"Samples are kept"}, qt(view.keep));
    keep_reason_->setText(qt(view.keep_reason));
    keep_->setVisible(!view.keep.empty());
    keep_reason_->setVisible(!view.keep.empty());
    mode_->present({"Mode"}, qt(view.mode));
    mode_reason_->setText(qt(view.mode_reason));
    policy_->setVisible(!view.policy.empty());
    mode_->setVisible(!view.mode.empty());
}

}  // namespace feedscope
