#include "widgets/pipeline/form_boxes.h"

#include <QAction>
#include <QCheckBox>
#include <QPainter>

#include "widgets/common/parts.h"

namespace feedscope {
namespace {

constexpr int kIndent = 24;
constexpr int kTransformIndent = 44;

bool showsFocus(const QWidget* widget) {
    return widget->hasFocus() && widget->window()->testAttribute(Qt::WA_KeyboardFocusChange);
}

std::string reasonFor(const FormField& field, const SettingFault& fault) {
    return fault.setting == field.setting ? fault.reason : "";
}

}  // namespace

// A title with a summary at its right. Checked means open.
class FoldRow : public QAbstractButton {
public:
    FoldRow(const QString& name, const QString& title, Type type) : type_(type) {
        setObjectName(name);
        setText(title);
        setCheckable(true);
        setFocusPolicy(Qt::StrongFocus);
        setAttribute(Qt::WA_Hover);
        setFixedHeight(type == Type::Heading ? 27 : 21);
        setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    }

    void present(const QString& summary, Ink ink) {
        if (summary == accessibleDescription() && ink == ink_) return;
        setAccessibleDescription(summary);
        ink_ = ink;
        update();
    }

protected:
    void paintEvent(QPaintEvent*) override {
        QPainter painter(this);
        QFont font = fontOf(type_);
        font.setUnderline(showsFocus(this));
        painter.setFont(font);
        painter.setPen(colour(underMouse() && type_ == Type::Body ? Ink::Accent : ink_));
        QRect area = rect().adjusted(type_ == Type::Heading ? kIndent : 0, 0, 0, 0);
        painter.drawText(area, Qt::AlignVCenter, text());
        area.setLeft(area.left() + painter.fontMetrics().horizontalAdvance(text()) + 8);
        painter.setFont(fontOf(Type::Caption));
        painter.setPen(colour(Ink::Secondary));
        // The last of a list's parts give way whole, and are counted.
        QStringList parts = accessibleDescription().split(", ");
        QString summary = accessibleDescription();
        for (int more = 1;
             parts.size() > 1 && painter.fontMetrics().horizontalAdvance(summary) > area.width(); ++more) {
            parts.removeLast();
            summary = QString("%1 +%2").arg(parts.join(", ")).arg(more);
        }
        painter.drawText(area, Qt::AlignVCenter | Qt::AlignRight,
                         painter.fontMetrics().elidedText(summary, Qt::ElideRight, area.width()));
        if (type_ != Type::Heading) return;
        painter.setRenderHint(QPainter::Antialiasing);
        painter.translate(15, height() / 2.0);
        painter.rotate(isChecked() ? 90 : 0);
        painter.setPen(Qt::NoPen);
        painter.setBrush(colour(underMouse() ? Ink::Accent : Ink::Secondary));
        painter.drawPolygon(QPolygonF({{-2, -3.5}, {2.5, 0}, {-2, 3.5}}));
    }

private:
    Type type_;
    Ink ink_ = Ink::Text;
};

LinkButton::LinkButton(const QString& name, const QString& text, const QString& tip) {
    setObjectName(name);
    setText(text);
    setToolTip(tip);
    setFont(fontOf(Type::Caption));
    setFocusPolicy(Qt::TabFocus);
    setCursor(Qt::PointingHandCursor);
    setAttribute(Qt::WA_Hover);
    setSizePolicy(QSizePolicy::Fixed, QSizePolicy::Fixed);
}

QSize LinkButton::sizeHint() const {
    return {fontMetrics().horizontalAdvance(text()) + 10, 21};
}

void LinkButton::paintEvent(QPaintEvent*) {
    QPainter painter(this);
    QFont drawn = font();
    drawn.setUnderline(isEnabled() && (underMouse() || showsFocus(this)));
    painter.setFont(drawn);
    painter.setPen(colour(isEnabled() ? Ink::Accent : Ink::Compute));
    painter.drawText(rect(), Qt::AlignVCenter | Qt::AlignRight, text());
}

SectionBox::SectionBox(const FormSection& section, const FieldRow::Commit& commit, bool open)
    : fold_(new FoldRow(qt(section.table + ":fold"), qt(section.title), Type::Heading)),
      more_(
          new LinkButton(qt(section.table + ":more"), tr("More"), tr("The settings that are seldom needed"))),
      fields_(section.fields),
      has_mattered_(section.fields.size()) {
    heading_->setContentsMargins(0, 0, kPadding, 0);
    heading_->addWidget(fold_, 1);
    heading_->addWidget(more_);
    body_->setContentsMargins(0, 0, 0, 5);
    body_->setSpacing(0);
    for (const FormField& field : section.fields)
        body_->addWidget(rows_.emplace_back(new FieldRow(field, commit, kIndent)));
    QWidget* contents = holding(body_);

    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(0, 0, 0, 0);
    column->setSpacing(0);
    column->addLayout(heading_);
    column->addWidget(contents);
    column->addWidget(new Patch(Ink::Grid));
    column->itemAt(2)->widget()->setFixedHeight(1);

    fold_->setChecked(open);
    contents->setVisible(open);
    more_->setCheckable(true);
    connect(fold_, &QAbstractButton::toggled, contents, &QWidget::setVisible);
    connect(fold_, &QAbstractButton::toggled, this, &SectionBox::showRows);
    connect(more_, &QAbstractButton::toggled, this, [this](bool all) {
        more_->setText(all ? tr("Less") : tr("More"));
        has_mattered_.assign(has_mattered_.size(), false);
        showRows();
    });
}

void SectionBox::open() {
    fold_->setChecked(true);
}

void SectionBox::present(const FormSection& section, const SettingFault& fault) {
    const bool is_blamed = fault.setting.starts_with(section.table + ".");
    fold_->present(qt(section.summary), is_blamed ? Ink::Violation : Ink::Text);
    fields_ = section.fields;
    for (std::size_t i = 0; i < rows_.size(); ++i)
        rows_[i]->present(fields_[i], reasonFor(fields_[i], fault));
    if (std::exchange(blamed_, fault.setting) != fault.setting && is_blamed) open();
    showRows();
}

void SectionBox::showRows() {
    bool has_more = more_->isChecked();
    for (std::size_t i = 0; i < rows_.size(); ++i) {
        const FormField& field = fields_[i];
        // A field does not vanish from under the keyboard when it is set back to its default.
        const bool is_in_use = has_mattered_[i] && rows_[i]->isAncestorOf(window()->focusWidget());
        has_mattered_[i] = !field.is_rare || is_in_use;
        const bool is_shown =
            field.setting == blamed_ || (field.applies && (has_mattered_[i] || more_->isChecked()));
        rows_[i]->setVisible(is_shown);
        has_more = has_more || (field.applies && !is_shown);
    }
    more_->setVisible(has_more && fold_->isChecked());
}

TransformBox::TransformBox(const FormTransform& transform, std::size_t index, std::size_t count,
                           const FieldRow::Commit& commit)
    : op_(transform.op),
      name_(QString("transform.%1").arg(index)),
      enabled_(new QCheckBox),
      fold_(new FoldRow(name_ + ":fold", qt(transform.op), Type::Body)) {
    enabled_->setObjectName(name_ + ".enabled");
    enabled_->setAccessibleName(qt(transform.op));
    enabled_->setToolTip(tr("Switching a transform off leaves the other transforms' draws as they are"));
    enabled_->setFixedWidth(kTransformIndent - kIndent);
    connect(enabled_, &QCheckBox::clicked, this, &TransformBox::switched);
    setFocusProxy(fold_);
    auto* heading = new QHBoxLayout;
    heading->setContentsMargins(kIndent, 0, kPadding, 0);
    heading->addWidget(enabled_);
    heading->addWidget(fold_, 1);

    auto* commands = new QHBoxLayout;
    commands->setContentsMargins(0, 0, kPadding, 0);
    commands->addStretch();
    commands->addWidget(
        addCommand("up", tr("Move up"), tr("Ctrl+Up"), index > 0, [this] { emit moveWanted(-1); }));
    commands->addWidget(addCommand("down", tr("Move down"), tr("Ctrl+Down"), index + 1 < count,
                                   [this] { emit moveWanted(1); }));
    commands->addWidget(
        addCommand("remove", tr("Remove"), tr("Del"), true, [this] { emit removalWanted(); }));
    fold_->setContextMenuPolicy(Qt::ActionsContextMenu);

    auto* body = new QVBoxLayout;
    body->setContentsMargins(0, 2, 0, 2);
    body->setSpacing(0);
    for (const FormField& field : transform.fields)
        body->addWidget(rows_.emplace_back(new FieldRow(field, commit, kTransformIndent)));
    body->addLayout(commands);
    QWidget* contents = holding(body);

    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(0, 0, 0, 0);
    column->setSpacing(0);
    column->addLayout(heading);
    column->addWidget(contents);
    contents->hide();
    connect(fold_, &QAbstractButton::toggled, contents, &QWidget::setVisible);
    connect(fold_, &QAbstractButton::toggled, this, qOverload<>(&QWidget::update));
}

// It is also in the row's context menu, and has `keys` while the row has the keyboard.
LinkButton* TransformBox::addCommand(const char* name, const QString& text, const QString& keys, bool enabled,
                                     const std::function<void()>& command) {
    QAction* action = fold_->addAction(text, keys, this, command);
    action->setShortcutContext(Qt::WidgetShortcut);
    action->setEnabled(enabled);
    auto* button = new LinkButton(name_ + ":" + name, text, keys);
    button->setEnabled(enabled);
    connect(button, &QAbstractButton::clicked, action, &QAction::trigger);
    return button;
}

bool TransformBox::isOpen() const {
    return fold_->isChecked();
}

void TransformBox::setOpen(bool open) {
    fold_->setChecked(open);
}

void TransformBox::present(const FormTransform& transform, const SettingFault& fault) {
    const bool is_blamed = (fault.setting + ".").starts_with(name_.toStdString() + ".");
    enabled_->setChecked(transform.enabled);
    fold_->present(qt(transform.summary), is_blamed           ? Ink::Violation
                                          : transform.enabled ? Ink::Text
                                                              : Ink::Secondary);
    for (std::size_t i = 0; i < rows_.size(); ++i)
        rows_[i]->present(transform.fields[i], reasonFor(transform.fields[i], fault));
    if (std::exchange(blamed_, fault.setting) != fault.setting && is_blamed) setOpen(true);
}

void TransformBox::paintEvent(QPaintEvent*) {
    if (!isOpen()) return;
    QPainter painter(this);
    painter.fillRect(rect(), colour(Ink::Selection, 0.3F));
    painter.fillRect(0, 0, width(), fold_->height(), colour(Ink::Selection));
}

}  // namespace feedscope
