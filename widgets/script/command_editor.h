#pragma once
#include <QWidget>

#include "widgets/script/script_draft.h"

class QComboBox;
class QLineEdit;

namespace feedscope {

class ErrorNote;

// The fields of the open script's command. What is typed counts at once.
class CommandEditor : public QWidget {
    Q_OBJECT

public:
    explicit CommandEditor(ScriptDraft& draft);

    // Call it only while a script is open.
    void present();

private:
    using Field = QString ScriptForm::*;

    // Returns the editor with its label.
    QWidget* addField(Field field, const QString& label, const QString& hint, const QString& tip,
                      QWidget* editor);
    void take(Field field, const QString& typed);

    ScriptDraft& draft_;
    QComboBox* launcher_;
    QWidget* program_ = nullptr;
    ErrorNote* fault_;
    QStringList offered_;
    std::vector<std::pair<Field, QLineEdit*>> lines_;
    bool is_presenting_ = false;
};

}  // namespace feedscope
