#pragma once
#include <QObject>
#include <functional>
#include <memory>

namespace feedscope::test {

// Many test classes share one executable, because each executable costs a link.
bool register_test(std::function<std::unique_ptr<QObject>()> make);

// Runs every registered class, or only the one that the first argument names. The other arguments are
// Qt Test's. The user's data, cache and settings folders are replaced by temporary ones.
int run_registered_tests(int argc, char** argv);

}  // namespace feedscope::test

#define FEEDSCOPE_TEST(Class)                \
    static const bool k##Class##Registered = \
        feedscope::test::register_test([] { return std::make_unique<Class>(); })
