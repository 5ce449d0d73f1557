#include <QCoreApplication>

#include "support/test_registry.h"

int main(int argc, char** argv) {
    const QCoreApplication application(argc, argv);
    return feedscope::test::run_registered_tests(argc, argv);
}
