#include "widgets/shell/run_tool_bar.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QMenu>
#include <QPainter>
#include <QPainterPath>
#include <QShortcut>
#include <QToolButton>

#include "widgets/common/navigator.h"
#include "widgets/common/parts.h"
#include "widgets/common/workspace.h"

namespace feedscope {
namespace {

QString describe(const DeviceInfo& device) {
    if (device.kind == DeviceKind::Emulated) return "emulated · a GPU's logic in RAM";
    if (device.kind == DeviceKind::Cpu) return qt(device.name + " · " + device.model);
    return qt(device.name + " · " + device.model + " · " + format_bytes(device.memory_bytes));
}

QComboBox* deviceChooser() {
    auto* box = named("device", new QComboBox);
    box->setAccessibleName(QObject::tr("Device of the next run"));
    box->setToolTip(box->accessibleName() + " (Ctrl+D)");
    box->setPlaceholderText(QObject::tr("Device"));
    // This and the bar give way in a narrow window, or the toolbar would hide all of its controls.
    box->setMinimumWidth(120);
    box->setMaximumWidth(220);
    new QShortcut(QObject::tr("Ctrl+D"), box, [box] {
        box->setFocus();
        box->showPopup();
    });
    return box;
}

// Its title shows only where there is room for it too.
class SelectionLine : public QWidget {
public:
    explicit SelectionLine(const Navigator& navigator) {
        auto* row = new QHBoxLayout(this);
        row->setContentsMargins(0, 0, 0, 0);
        row->setSpacing(kGap);
        row->addWidget(title_);
        row->addWidget(selection_, 1);
        connect(&navigator, &Navigator::moved, this, [this, &navigator] {
            selection_->setText(qt(navigator.selection().to_string()));
            setMinimumWidth(std::min(selection_->sizeHint().width(), kWidestClaim));
            fitTitle();
        });
    }

protected:
    void resizeEvent(QResizeEvent*) override { fitTitle(); }

private:
    static constexpr int kGap = 8;
    static constexpr int kWidestClaim = 190;

    void fitTitle() {
        const int needed = title_->sizeHint().width() + kGap + selection_->sizeHint().width();
        title_->setVisible(!selection_->text().isEmpty() && needed <= width());
    }

    TextLine* title_ = new TextLine(Type::Body, Ink::Secondary, QObject::tr("Selection"));
    TextLine* selection_ = named("selection", new TextLine(Type::Body, Ink::Text));
};

}  // namespace

// The whole run, with a segment for each epoch.
class EpochBar : public QWidget {
public:
    EpochBar() {
        setMinimumWidth(48);
        setSizePolicy(QSizePolicy::Maximum, QSizePolicy::Fixed);
    }

    QSize sizeHint() const override { return {160, 12}; }

    void present(const Progress& progress) {
        if (std::exchange(progress_, progress) != progress) update();
    }

protected:
    void paintEvent(QPaintEvent*) override {
        constexpr int kMostSegments = 32;
        QPainter painter(this);
        painter.setRenderHint(QPainter::Antialiasing);
        QPainterPath frame;
        frame.addRoundedRect(QRectF(rect()).adjusted(0.5, 0.5, -0.5, -0.5), 2, 2);
        painter.fillPath(frame, colour(Ink::Page));
        const int done = qRound(progress_.done * (width() - 2));
        painter.fillRect(1, 1, done, height() - 2, colour(Ink::Accent));
        for (int epoch = 1; epoch < progress_.epochs && progress_.epochs <= kMostSegments; ++epoch) {
            const auto x = static_cast<int>(epoch * width() / progress_.epochs);
            painter.fillRect(x, 1, 1, height() - 2, colour(x <= done ? Ink::Page : Ink::Rule));
        }
        painter.strokePath(frame, colour(Ink::Compute));
    }

private:
    Progress progress_;
};

RunToolBar::RunToolBar(Workspace& workspace)
    : QToolBar(tr("Toolbar")),
      workspace_(workspace),
      epoch_(new TextLine(Type::Body, Ink::Text)),
      bar_(new EpochBar),
      steps_(new TextLine(Type::Body, Ink::Secondary)),
      device_(deviceChooser()) {
    setObjectName("toolBar");
    setMovable(false);
    setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
    setIconSize({24, 16});  // the spare width parts an icon from its text
    layout()->setSpacing(4);
    setMinimumHeight(36);
    toggleViewAction()->setVisible(false);
}

void RunToolBar::paintEvent(QPaintEvent*) {
    QPainter painter(this);
    painter.fillRect(0, 0, width(), 1, colour(Ink::Rule, 0.6F));
    painter.fillRect(0, height() - 1, width(), 1, colour(Ink::Rule));
}

void RunToolBar::addMenuButton(QMenu* menu, const QString& name, const QString& tip) {
    QAction* button = addAction(menu->icon(), menu->menuAction()->iconText());
    button->setObjectName(name);
    button->setToolTip(tip);
    connect(button, &QAction::triggered, this, [this, button, menu] {
        const QWidget* widget = widgetForAction(button);
        menu->popup(widget->mapToGlobal(QPoint(0, widget->height())));
    });
    connect(menu->menuAction(), &QAction::enabledChanged, button, &QAction::setEnabled);
}

void RunToolBar::addIconButtons(const QList<QAction*>& actions) {
    addActions(actions);
    for (QAction* action : actions) {
        auto* button = static_cast<QToolButton*>(widgetForAction(action));
        button->setToolButtonStyle(Qt::ToolButtonIconOnly);
        button->setFixedWidth(24);
    }
}

void RunToolBar::addRunControls(const Navigator& navigator) {
    steps_->setObjectName("progress");
    connect(device_, &QComboBox::activated, this,
            [this] { workspace_.edit("loader.device", device_->currentData().toString().toStdString()); });

    auto* controls = new QWidget;
    controls->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Preferred);
    controls->setMinimumWidth(300);  // squeezed rather than hidden
    auto* row = new QHBoxLayout(controls);
    row->setContentsMargins(4, 0, 8, 0);
    row->setSpacing(10);
    row->addWidget(new SelectionLine(navigator), 1);
    for (QWidget* widget : std::initializer_list<QWidget*>{epoch_, bar_, steps_, device_}) {
        row->addWidget(widget);
    }
    addWidget(controls);
    connect(&workspace_, &Workspace::changed, this, &RunToolBar::present);
    present();
}

void RunToolBar::present() {
    const Overview* overview = workspace_.overview();
    const Progress progress = overview ? overview->progress : Progress();
    const bool estimated = !progress.time_left.empty();
    epoch_->setText(qt(progress.epoch));
    epoch_->setMinimumWidth(epoch_->sizeHint().width());
    bar_->present(progress);
    bar_->setVisible(overview && overview->info.offers().schedule && overview->info.steps_per_epoch > 0);
    steps_->setText(qt(progress.steps + (estimated ? " · " + progress.time_left : "")));
    steps_->setToolTip(estimated ? tr("The time left is an estimate, from the pace of the last two epochs.")
                                 : "");
    // Wide enough for any digits, so that the bar does not shiver as they change.
    QString widest = steps_->text();
    std::replace_if(
        widest.begin(), widest.end(), [](QChar each) { return each.isDigit(); }, QChar('0'));
    steps_->setFixedWidth(steps_->fontMetrics().horizontalAdvance(widest) + kPadding);
    presentDevices();
}

void RunToolBar::presentDevices() {
    const std::vector<DeviceInfo>& devices = workspace_.devices();
    const Pipeline* pipeline = workspace_.pipeline();
    // A script chooses its own, perhaps on another machine.
    device_->setVisible(!workspace_.needsItsScript());
    device_->setEnabled(pipeline && !devices.empty() && !workspace_.needsItsScript());
    if (devices.empty()) return;
    if (device_->count() == 0) {
        for (const DeviceInfo& device : devices) device_->addItem(describe(device), qt(device.name));
    }
    std::string name = pipeline ? pipeline->loader.device : "auto";
    if (name == "auto") name = devices.front().name;
    if (name == "cuda") name = "cuda:0";
    device_->setPlaceholderText(tr("%1 · not on this machine").arg(qt(name)));
    device_->setCurrentIndex(device_->findData(qt(name)));
}

}  // namespace feedscope
