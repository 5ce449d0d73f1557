#include "widgets/script/script_form.h"

#include <QRegularExpression>
#include <QStringList>

#include "feedscope/base/error.h"

namespace feedscope {
namespace {

// They may be pasted from a call: "num_workers = 4, pin_memory=True".
QStringList assignmentsIn(QString typed) {
    static const QRegularExpression equals(R"(\s*=\s*)");
    static const QRegularExpression gaps(R"([\s,]+)");
    return typed.replace(equals, "=").split(gaps, Qt::SkipEmptyParts);
}

}  // namespace

QString ScriptForm::title() const {
    return (script.trimmed().isEmpty() ? name : script.trimmed()).section('/', -1);
}

ScriptForm ScriptForm::with(const Overrides& changes) const {
    ScriptForm changed = *this;
    for (const std::string& change : changes) {
        const QString assignment = QString::fromStdString(change);
        QStringList all = assignmentsIn(changed.overrides);
        if (all.contains(assignment)) continue;
        all.removeIf(
            [&](const QString& old) { return old.section('=', 0, 0) == assignment.section('=', 0, 0); });
        changed.overrides = (all << assignment).join(' ');
    }
    return changed;
}

ScriptCommand ScriptForm::command() const {
    const auto text = [](const QString& typed) { return typed.trimmed().toStdString(); };
    ScriptCommand command{.launcher = text(launcher),
                          .script = text(script),
                          .arguments = text(arguments),
                          .folder = text(folder)};
    if (command.launcher.empty()) throw ConfigError("Choose the interpreter that runs this script.");
    if (command.script.empty()) throw ConfigError("Give the script's path.");
    if (!text(host).empty()) {
        command.host = Host::parse(text(host));
        command.host->program = text(program);
    }
    for (const QString& assignment : assignmentsIn(overrides)) {
        if (assignment.indexOf('=') < 1 || assignment.endsWith('='))
            throw ConfigError("Write an override as in num_workers=4, not " + assignment.toStdString());
        command.overrides.push_back(assignment.toStdString());
    }
    command.words();
    return command;
}

std::string ScriptForm::fault() const {
    try {
        command();
    } catch (const ConfigError& error) {
        return error.what();
    }
    return {};
}

}  // namespace feedscope
