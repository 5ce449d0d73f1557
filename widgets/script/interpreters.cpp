#include "widgets/script/interpreters.h"

#include <QDir>
#include <QStandardPaths>

#include "feedscope/output/shell_word.h"
#include "widgets/common/theme.h"

namespace feedscope {
namespace {

bool holdsTorch(const QString& prefix) {
    const QDir lib(prefix + "/lib");
    return std::ranges::any_of(lib.entryList({"python3*"}, QDir::Dirs), [&](const QString& version) {
        return lib.exists(version + "/site-packages/torch") || lib.exists(version + "/dist-packages/torch");
    });
}

// The link is not followed, since an environment's Python is one to the system's.
bool hasTorch(const QString& python) {
    const QString prefix = python.section('/', 0, -3);
    const bool is_the_systems = prefix.isEmpty() || prefix == "/usr" || prefix == "/usr/local";
    return holdsTorch(prefix) ||
           (is_the_systems && (holdsTorch("/usr/local") || holdsTorch(QDir::homePath() + "/.local")));
}

QStringList environmentsAround(const std::filesystem::path& script) {
    QStringList found;
    for (std::filesystem::path folder = script.parent_path(); folder.has_relative_path();
         folder = folder.parent_path()) {
        // In a folder such as /tmp, anyone could have left one.
        if (QFileInfo(qt(folder.native())).permission(QFile::WriteOther) && folder != script.parent_path())
            continue;
        for (const char* name : {".venv", "venv"}) found << qt((folder / name).native());
    }
    return found;
}

QStringList condaEnvironments() {
    QFile list(QDir::homePath() + "/.conda/environments.txt");
    return list.open(QIODevice::ReadOnly) ? QString::fromUtf8(list.readAll()).split('\n') : QStringList();
}

QString asTyped(const QString& python) {
    const QString word = qt(shell_word(python.toStdString()));
    return word == python ? shortPath(python.toStdString()) : word;
}

}  // namespace

QStringList likelyInterpreters(const std::filesystem::path& script, const QString& last_used) {
    QStringList pythons;
    const auto add_environments = [&](const QStringList& prefixes) {
        for (const QString& prefix : prefixes) {
            if (prefix.startsWith('/')) pythons << QDir::cleanPath(prefix.trimmed() + "/bin/python");
        }
    };
    add_environments(environmentsAround(script));
    pythons << (last_used.startsWith("~/") ? QDir::homePath() + last_used.mid(1) : last_used);
    add_environments({qEnvironmentVariable("VIRTUAL_ENV"), qEnvironmentVariable("CONDA_PREFIX")});
    pythons << QStandardPaths::findExecutable("python3");
    add_environments(condaEnvironments());

    // A launcher such as torchrun suits only the script that it was chosen for.
    pythons.removeIf([](const QString& python) {
        const QFileInfo file(python);
        return !file.isAbsolute() || !file.fileName().startsWith("python") || !file.isFile() ||
               !file.isExecutable();
    });
    pythons.removeDuplicates();
    std::stable_partition(pythons.begin(), pythons.end(), hasTorch);
    for (QString& python : pythons) python = asTyped(python);
    return pythons;
}

}  // namespace feedscope
