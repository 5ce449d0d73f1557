#include "support/test_registry.h"

#include <QTemporaryDir>
#include <QTest>
#include <vector>

namespace feedscope::test {
namespace {

std::vector<std::function<std::unique_ptr<QObject>()>>& registry() {
    static std::vector<std::function<std::unique_ptr<QObject>()>> makers;
    return makers;
}

}  // namespace

bool register_test(std::function<std::unique_ptr<QObject>()> make) {
    registry().push_back(std::move(make));
    return true;
}

int run_registered_tests(int argc, char** argv) {
    const QTemporaryDir home;
    for (const char* variable : {"XDG_DATA_HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME"}) {
        qputenv(variable, home.filePath(variable).toLocal8Bit());
    }
    QStringList arguments(argv, argv + argc);
    const QString only = argc > 1 && arguments[1].endsWith("Test") ? arguments.takeAt(1) : QString();

    int classes_run = 0;
    int failures = 0;
    for (const auto& make : registry()) {
        const std::unique_ptr<QObject> test = make();
        if (!only.isEmpty() && QString(test->metaObject()->className()).section("::", -1) != only) continue;
        failures += QTest::qExec(test.get(), arguments);
        ++classes_run;
    }
    if (classes_run == 0) qWarning("There is no test class of that name.");
    return failures == 0 && classes_run > 0 ? 0 : 1;
}

}  // namespace feedscope::test
