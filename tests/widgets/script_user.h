#pragma once
#include <QDialog>
#include <QPlainTextEdit>
#include <QPushButton>

#include "support/helpers.h"
#include "window_user.h"

namespace feedscope::test {

inline std::filesystem::path shellProgram(const Scratch& folder, const std::filesystem::path& name,
                                          const std::string& lines) {
    folder.write(name, "#!/bin/sh\n" + lines + "\n");
    permissions(folder / name, std::filesystem::perms::owner_all);
    return folder / name;
}

// An environment that seems to have torch, and whose Python is these lines of shell.
inline std::filesystem::path environment(const Scratch& folder, const std::filesystem::path& name,
                                         const std::string& lines) {
    folder.write(name / "lib/python3.12/site-packages/torch/__init__.py", "");
    return shellProgram(folder, name / "bin/python", lines);
}

// Sets a variable of the environment while it lives.
class Variable {
public:
    Variable(const char* name, const std::string& value) : name_(name), before_(qgetenv(name)) {
        qputenv(name, QByteArray::fromStdString(value));
    }
    Variable(const Variable&) = delete;
    Variable& operator=(const Variable&) = delete;
    ~Variable() { before_.isNull() ? qunsetenv(name_) : qputenv(name_, before_); }

private:
    const char* name_;
    QByteArray before_;
};

class ScriptUser : public WindowUser {
public:
    QLineEdit* field(const QString& name) const {
        const auto* box = find<QComboBox>(name);
        return box ? box->lineEdit() : find<QLineEdit>(name);
    }
    void type(const QString& name, const QString& text) {
        QVERIFY(field(name)->isVisible());
        QTest::keySequence(field(name), QKeySequence::SelectAll);
        QTest::keyClick(field(name), Qt::Key_Backspace);
        QTest::keyClicks(field(name), text);
    }
    bool shows(const QString& name) const { return find<QWidget>(name) && find<QWidget>(name)->isVisible(); }
    QString output() const { return find<QPlainTextEdit>("scriptOutput")->toPlainText(); }

    QStringList pages() const {
        const auto* tabs = find<QTabBar>("pageTabs");
        QStringList titles;
        for (int tab = 0; tab < tabs->count(); ++tab) {
            if (tabs->isTabVisible(tab)) titles << tabs->tabText(tab);
        }
        return titles;
    }
};

}  // namespace feedscope::test
