#pragma once
#include <QAbstractButton>
#include <QBoxLayout>

#include "feedscope/pipeline/setting_error.h"
#include "widgets/pipeline/field_row.h"

// The parts of the form that open and close.
namespace feedscope {

class FoldRow;

// A command that looks like a caption.
class LinkButton : public QAbstractButton {
    Q_OBJECT

public:
    LinkButton(const QString& name, const QString& text, const QString& tip);

    QSize sizeHint() const override;

protected:
    void paintEvent(QPaintEvent* event) override;
};

// A table of the pipeline. Its rare fields appear on request, or once they matter.
class SectionBox : public QWidget {
    Q_OBJECT

public:
    SectionBox(const FormSection& section, const FieldRow::Commit& commit, bool open);

    void present(const FormSection& section, const SettingFault& fault);
    void addToHeading(QWidget* widget) { heading_->addWidget(widget); }
    QVBoxLayout* body() const { return body_; }
    void open();

private:
    void showRows();

    FoldRow* fold_;
    LinkButton* more_;
    QHBoxLayout* heading_ = new QHBoxLayout;
    QVBoxLayout* body_ = new QVBoxLayout;
    std::vector<FieldRow*> rows_;
    std::vector<FormField> fields_;
    std::vector<bool> has_mattered_;
    std::string blamed_;
};

// A transform's row, which opens on its parameters.
class TransformBox : public QWidget {
    Q_OBJECT

public:
    TransformBox(const FormTransform& transform, std::size_t index, std::size_t count,
                 const FieldRow::Commit& commit);

    void present(const FormTransform& transform, const SettingFault& fault);
    const std::string& op() const { return op_; }
    bool isOpen() const;
    void setOpen(bool open);

signals:
    void switched(bool on);
    void moveWanted(int by);
    void removalWanted();

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    LinkButton* addCommand(const char* name, const QString& text, const QString& keys, bool enabled,
                           const std::function<void()>& command);

    std::string op_;
    QString name_;
    QCheckBox* enabled_;
    FoldRow* fold_;
    std::vector<FieldRow*> rows_;
    std::string blamed_;
};

}  // namespace feedscope
