#include <QApplication>

#include "feedscope/run/built_in_models.h"
#include "support/test_registry.h"

int main(int argc, char** argv) {
    feedscope::let_torch_threads_sleep();
    // The pages are tested on runs on the CPU, also on a machine with a card.
    qputenv("CUDA_VISIBLE_DEVICES", "");
    if (qEnvironmentVariableIsEmpty("QT_QPA_PLATFORM")) qputenv("QT_QPA_PLATFORM", "offscreen");
    const QApplication application(argc, argv);
    QApplication::setOrganizationName("feedscope");
    QApplication::setAttribute(Qt::AA_DontUseNativeDialogs);
    return feedscope::test::run_registered_tests(argc, argv);
}
