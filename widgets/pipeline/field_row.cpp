#include "widgets/pipeline/field_row.h"

#include <QAbstractSpinBox>
#include <QCheckBox>
#include <QComboBox>
#include <QKeyEvent>
#include <QLineEdit>
#include <QMenu>
#include <QPainter>
#include <QToolButton>

#include "widgets/common/file_dialogs.h"
#include "widgets/common/parts.h"

namespace feedscope {
namespace {

using Kind = FormField::Kind;

constexpr int kEditorHeight = 21;
constexpr int kEditorLeft = 112;
constexpr int kKeyRoom = 14;

std::optional<Ink> keyOf(const std::string& setting) {
    if (setting == "tiers.vram") return Ink::Vram;
    if (setting == "tiers.ram") return Ink::Ram;
    return setting == "tiers.disk" ? std::optional(Ink::Disk) : std::nullopt;
}

// It takes any text, such as "auto", and leaves the checking to the pipeline.
class CountBox : public QAbstractSpinBox {
public:
    explicit CountBox(std::function<void(int steps)> step) : step_(std::move(step)) {}

    using QAbstractSpinBox::lineEdit;
    void stepBy(int steps) override { step_(steps); }

protected:
    StepEnabled stepEnabled() const override { return StepUpEnabled | StepDownEnabled; }

private:
    std::function<void(int)> step_;
};

}  // namespace

ErrorNote::ErrorNote(const QString& name) {
    setObjectName(name);
    setTextFormat(Qt::PlainText);
    setFont(fontOf(Type::Caption));
    setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    setWordWrap(true);
    hide();
}

void ErrorNote::present(const std::string& reason) {
    constexpr int kLongest = 300;
    const QString whole = qt(reason);
    setText(whole.size() > kLongest ? whole.left(kLongest) + "…" : whole);
    setVisible(!reason.empty());
}

void ErrorNote::paintEvent(QPaintEvent*) {
    QPainter painter(this);
    painter.setPen(colour(Ink::Violation));
    painter.drawText(contentsRect(), Qt::TextWordWrap, text());
}

FieldRow::FieldRow(const FormField& field, Commit commit, int indent, const std::string& name_prefix)
    : field_(field),
      commit_(std::move(commit)),
      indent_(indent),
      error_(new ErrorNote(qt(name_prefix + field.setting + ":error"))) {
    QWidget* editor = makeEditor();
    editor->setObjectName(qt(name_prefix + field.setting));
    editor->setAccessibleName(qt(field.label));
    editor->setFocusPolicy(Qt::StrongFocus);
    editor->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    editor->setFixedHeight(kEditorHeight);
    editor->installEventFilter(this);
    setToolTip(plainTip(qt(field.hint.empty() ? field.setting : field.hint + "\n" + field.setting)));

    const int key_room = keyOf(field.setting) ? kKeyRoom : 0;
    auto* label = new TextLine(Type::Body, Ink::Secondary, qt(field.label));
    label->setFixedWidth(kEditorLeft - indent - key_room - 2);
    row_ = new QHBoxLayout;
    row_->setContentsMargins(key_room, 0, 0, 0);
    row_->setSpacing(2);
    row_->addWidget(label);
    row_->addWidget(editor, 1);
    if (field.kind == Kind::Path) row_->addWidget(makeBrowseButton());

    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(indent, 1, kPadding, 1);
    column->setSpacing(2);
    column->addLayout(row_);
    column->addWidget(error_);
    showValue();
}

void FieldRow::narrowFor(QLayout* rest) {
    constexpr int kLabelShorter = 36;
    constexpr int kEditorWidth = 86;
    QWidget* label = row_->itemAt(0)->widget();
    label->setFixedWidth(label->minimumWidth() - kLabelShorter);
    QWidget* editor = row_->itemAt(1)->widget();
    editor->setSizePolicy(QSizePolicy::Fixed, QSizePolicy::Fixed);
    editor->setFixedWidth(kEditorWidth);
    row_->addLayout(rest, 1);
}

QWidget* FieldRow::makeEditor() {
    if (field_.kind == Kind::Flag) {
        flag_ = new QCheckBox;
        connect(flag_, &QCheckBox::clicked, this, [this](bool on) { commit(on ? "true" : "false"); });
        return flag_;
    }
    if (field_.kind == Kind::Choice) {
        choice_ = new QComboBox;
        for (const std::string& name : field_.choices) choice_->addItem(qt(name));
        connect(choice_, &QComboBox::activated, this, [this](int index) { commit(field_.choices[index]); });
        return choice_;
    }
    QWidget* editor = nullptr;
    if (field_.kind == Kind::Count) {
        auto* box = new CountBox([this](int steps) {
            finishTyping();
            commit(std::to_string(std::clamp(field_.count + steps, field_.minimum, field_.maximum)));
        });
        connect(box, &QAbstractSpinBox::editingFinished, this, &FieldRow::finishTyping);
        line_ = box->lineEdit();
        editor = box;
    } else {
        editor = line_ = new QLineEdit;
        connect(line_, &QLineEdit::editingFinished, this, &FieldRow::finishTyping);
    }
    line_->setPlaceholderText(qt(field_.placeholder));
    connect(line_, &QLineEdit::textEdited, this, [this] { is_typing_ = true; });
    return editor;
}

QWidget* FieldRow::makeBrowseButton() {
    auto* button = new QToolButton;
    button->setObjectName(qt(field_.setting + ":browse"));
    button->setText("…");
    button->setAccessibleName(tr("Browse"));
    button->setFixedSize(22, kEditorHeight);
    const auto chosen = [this](const std::filesystem::path& path) {
        line_->setText(qt(path.native()));
        commit(path);
    };
    connect(button, &QToolButton::clicked, this, [=, this] {
        if (field_.setting != "source.path") return askForFolder(window(), chosen);
        auto* menu = new QMenu(this);
        menu->setAttribute(Qt::WA_DeleteOnClose);
        menu->addAction(tr("&Folder…"), this, [=, this] { askForFolder(window(), chosen); });
        menu->addAction(tr("F&ile…"), this, [=, this] { askForFile(window(), chosen); });
        menu->popup(button->mapToGlobal(QPoint(0, button->height())));
    });
    return button;
}

void FieldRow::present(const FormField& field, const std::string& fault) {
    if (field == field_ && fault == fault_) return;
    const bool has_new_value = field.text != field_.text || !field.applies;
    field_ = field;
    fault_ = fault;
    has_new_value && !is_typing_ ? dropTyping() : showError();
}

std::string FieldRow::finishTyping() {
    if (is_typing_) commit(line_->text().toStdString());
    return refusal_.empty() || !line_ ? "" : field_.label + ": " + error_->text().toStdString();
}

void FieldRow::dropTyping() {
    is_typing_ = false;
    refusal_.clear();
    showValue();
    showError();
}

void FieldRow::commit(const std::string& typed) {
    is_typing_ = false;
    refusal_ = commit_(field_.setting, typed);
    if (refusal_.empty() || !line_) showValue();
    showError();
}

void FieldRow::showValue() {
    const QString text = qt(field_.text);
    if (flag_) flag_->setChecked(text == "true");
    if (choice_) choice_->setCurrentText(text);
    if (!line_ || line_->text() == text) return;
    line_->setText(text);
    if (field_.kind == Kind::Path) line_->setToolTip(plainTip(text));
    // The end of a path says most, and the start of anything else.
    if (field_.kind != Kind::Path && !line_->hasFocus()) line_->setCursorPosition(0);
}

void FieldRow::showError() {
    std::string reason = refusal_.empty() ? fault_ : refusal_;
    // The label names the setting, but not a part of its value.
    const std::size_t start = reason.find(": expected ");
    if (start < reason.find('"')) reason.erase(0, start + 2);
    error_->present(reason);
    update();
}

bool FieldRow::eventFilter(QObject* /*watched*/, QEvent* event) {
    if (event->type() == QEvent::Wheel) {
        event->ignore();  // so that the form scrolls
        return true;
    }
    if (event->type() != QEvent::ShortcutOverride && event->type() != QEvent::KeyPress) return false;
    const auto* key = static_cast<QKeyEvent*>(event);
    if (key->key() == Qt::Key_Escape && (is_typing_ || !refusal_.empty())) {
        event->type() == QEvent::KeyPress ? dropTyping() : event->accept();
        return true;
    }
    // Outside of typing, these keys are for the document's history.
    return !is_typing_ && (key->matches(QKeySequence::Undo) || key->matches(QKeySequence::Redo));
}

void FieldRow::paintEvent(QPaintEvent*) {
    QPainter painter(this);
    if (const auto ink = keyOf(field_.setting))
        drawKey(painter, QPointF(indent_ + kKeySize / 2.0, 11.5), *ink);
    if (error_->isHidden()) return;
    painter.fillRect(rect(), colour(Ink::Violation, 0.08F));
    painter.fillRect(0, 0, 2, height(), colour(Ink::Violation));
}

}  // namespace feedscope
