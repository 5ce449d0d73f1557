#pragma once
#include <QDialog>

class QComboBox;
class QLineEdit;

namespace feedscope {

class ErrorNote;

// Asks for an ssh:// name, and for where feedscope is on its host. It deletes itself.
class ServerDialog : public QDialog {
    Q_OBJECT

public:
    explicit ServerDialog(QWidget* window);

    // Stays open, and says why, while the name is not valid.
    void accept() override;

signals:
    void chosen(const QString& name);

private:
    void offerProgram();

    QComboBox* name_;
    QLineEdit* program_;
    ErrorNote* fault_;
};

}  // namespace feedscope
