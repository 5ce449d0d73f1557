#include "widgets/script/script_memory.h"

#include <QSettings>
#include <QUrl>

#include "widgets/common/theme.h"

namespace feedscope {
namespace {

constexpr const char* kRunsKey = "scripts/runs";
constexpr const char* kInterpreterKey = "scripts/interpreter";
constexpr const char* kServerNamesKey = "servers/recent";
constexpr int kMostRuns = 200;
constexpr int kMostServerNames = 12;

// In the order in which they are stored.
constexpr std::array kStoredFields{&ScriptForm::name,      &ScriptForm::launcher, &ScriptForm::script,
                                   &ScriptForm::arguments, &ScriptForm::folder,   &ScriptForm::host,
                                   &ScriptForm::program,   &ScriptForm::overrides};

QStringList stored(const ScriptForm& form) {
    QStringList texts;
    for (const auto field : kStoredFields) texts << form.*field;
    return texts;
}

ScriptForm restored(const QStringList& texts) {
    ScriptForm form;
    for (int index = 0; const auto field : kStoredFields) form.*field = texts.value(index++);
    return form;
}

// A slash in a key would begin a group.
QString keyIn(const QString& group, const QString& name) {
    return group + '/' + QUrl::toPercentEncoding(name);
}

}  // namespace

void rememberScript(const ScriptForm& form) {
    QSettings().setValue(keyIn("commands", form.name), stored(form));
}

std::optional<ScriptForm> rememberedScript(const QString& name) {
    const QStringList texts = QSettings().value(keyIn("commands", name)).toStringList();
    return texts.isEmpty() ? std::nullopt : std::optional(restored(texts));
}

void rememberRun(const std::filesystem::path& session, const ScriptForm& form) {
    QVariantList runs = QSettings().value(kRunsKey).toList();
    runs.prepend(QStringList(qt(session.native())) + stored(form));
    QSettings().setValue(kRunsKey, runs.mid(0, kMostRuns));
}

std::optional<ScriptForm> rememberedRun(std::span<const std::filesystem::path> ranks) {
    for (const QVariant& run : QSettings().value(kRunsKey).toList()) {
        const QStringList texts = run.toStringList();
        if (std::ranges::count(ranks, std::filesystem::path(texts.value(0).toStdString())) > 0)
            return restored(texts.mid(1));
    }
    return std::nullopt;
}

void rememberInterpreter(const QString& launcher) {
    QSettings().setValue(kInterpreterKey, launcher);
}

QString lastInterpreter() {
    return QSettings().value(kInterpreterKey).toString();
}

void rememberProgram(const Host& host, const QString& program) {
    QSettings().setValue(keyIn("programs", qt(host.to_string())), program);
}

QString programOn(const Host& host) {
    return QSettings().value(keyIn("programs", qt(host.to_string()))).toString();
}

void rememberServerName(const QString& name) {
    QStringList names = recentServerNames();
    names.removeAll(name);
    names.prepend(name);
    QSettings().setValue(kServerNamesKey, names.mid(0, kMostServerNames));
}

QStringList recentServerNames() {
    return QSettings().value(kServerNamesKey).toStringList();
}

}  // namespace feedscope
