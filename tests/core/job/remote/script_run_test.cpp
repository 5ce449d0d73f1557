#include "feedscope/remote/script_run.h"

#include <fmt/format.h>

#include <QScopeGuard>
#include <fstream>

#include "feedscope/base/error.h"
#include "feedscope/run/built_in_models.h"
#include "feedscope/session/writer_process.h"
#include "support/helpers.h"
#include "support/test_registry.h"

namespace feedscope {
namespace {

using Words = std::vector<std::string>;

// A launcher that is a shell script, and is given the words that Python would be.
class StandInRun {
public:
    explicit StandInRun(std::string_view launcher, const std::string& arguments = "") {
        folder.write("launcher", launcher);
        folder.write("a $job/-train.py", "");
        run.emplace(
            ScriptCommand{"sh " + shell_word(folder / "launcher"), folder / "a $job/-train.py", arguments});
    }

    bool hears(const std::function<bool()>& awaited) {
        return QTest::qWaitFor(
            [&] {
                const ScriptRun::News news = run->take_news();
                output += news.output;
                ending = news.ending;
                return awaited();
            },
            30000);
    }
    bool ends() {
        return hears([this] { return ending.has_value(); });
    }
    bool says(std::string_view text) {
        return hears([&] { return output.find(text) != std::string::npos; });
    }

    std::vector<WriterProcess> children() const {
        std::vector<WriterProcess> found;
        std::ifstream list(folder / "a $job/children");
        for (std::int64_t pid = 0; list >> pid;) found.push_back(WriterProcess::of(pid));
        return found;
    }

    test::Scratch folder;
    std::optional<ScriptRun> run;
    std::string output;
    std::optional<ScriptRun::Ending> ending;
};

std::int64_t living(const std::vector<WriterProcess>& processes) {
    return std::ranges::count_if(processes, [](const WriterProcess& each) { return each.is_alive(0); });
}

MissingPart missing_from(const std::string& launcher, std::string_view output) {
    return missing_part({launcher, "/project/train.py"}, 1, output).value_or(MissingPart{"nothing"});
}

}  // namespace

class ScriptRunTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void wordsAreSplitAsInATerminal() {
        QCOMPARE(split_words(" --name 'a \"b\" $c' --x=\"d \\\" e\" f\\ g '' \\ --y"),
                 (Words{"--name", "a \"b\" $c", "--x=d \" e", "f g", "", "--y"}));
        for (const char* text : {"a | tee log", "a > log", "$HOME/data", "\"$HOME\"", "a && b", "`a`"})
            VERIFY_CONTAINS(test::message_of<ConfigError>([&] { split_words(text); }), "no shell runs this");
        VERIFY_CONTAINS(test::message_of<ConfigError>([] { split_words("it's"); }), "is not closed");
    }

    void aTrialsOptionsComeBeforeTheScript() {
        const ScriptCommand command{.launcher = "A=1 ~/env/bin/torchrun --nproc_per_node 2",
                                    .script = "~/my job/train.py",
                                    .arguments = "--steps 5",
                                    .overrides = {"num_workers=4"},
                                    .steps = 20};
        QCOMPARE(command.to_string(),
                 "A=1 ~/env/bin/torchrun --nproc_per_node 2 -m feedscope --set num_workers=4 --steps 20 "
                 "~/'my job/train.py' --steps 5");
        QCOMPARE(command.working_folder(), "~/my job");
        QCOMPARE(command.likely_feedscope(), "~/env/bin/feedscope");
    }

    void theScriptGetsItsWordsAndFolderAsTheyAre() {
        StandInRun script("printf '[%s]' \"$PWD\" \"$@\"; exit 3", "'$(id)' * ~/data");
        QVERIFY(script.ends());
        const std::string job = script.folder / "a $job";
        QCOMPARE(script.output, fmt::format("[{0}][-m][feedscope][{0}/-train.py][$(id)][*][{1}/data]", job,
                                            resolve_path("~", "/").string()));
        QVERIFY(script.ending->has_failed);
        VERIFY_CONTAINS(script.ending->text, "status 3");
    }

    void aPathWithAnEqualsSignIsNoVariable() {
        const test::Scratch folder;
        folder.write("lr=0.1/python", "#!/bin/sh\necho $SEED");
        permissions(folder / "lr=0.1/python", std::filesystem::perms::owner_all);
        ScriptRun run({"SEED=7 " + (folder / "lr=0.1/python").string(), folder / "train.py"});
        std::string output;
        QTRY_COMPARE_WITH_TIMEOUT(output.append(run.take_news().output), "7\n", 30000);
    }

    void theScriptDoesNotInheritOurWayOfWaitingForThreads() {
        const QByteArray own = qgetenv("OMP_WAIT_POLICY");
        const auto restore = qScopeGuard([&] { qputenv("OMP_WAIT_POLICY", own); });
        qunsetenv("OMP_WAIT_POLICY");
        let_torch_threads_sleep();
        StandInRun script("echo ${OMP_WAIT_POLICY-unset}");
        QVERIFY(script.ends());
        QCOMPARE(script.output, "unset\n");
        VERIFY_CONTAINS(script.ending->text, "nothing was recorded");
    }

    void aCharacterIsNotCutInTwo() {
        StandInRun script("printf 'a\\342\\226'; until [ -e go ]; do sleep 0.01; done; printf '\\210'");
        QVERIFY(script.says("a"));
        QCOMPARE(script.output, "a");
        script.folder.write("a $job/go", "");
        QVERIFY(script.ends());
        QCOMPARE(script.output, "a█");
    }

    void stopLetsItCleanUpAndThenEndsChildrenThatHaveStrayed() {
        StandInRun script(
            "trap 'sleep 0.3; echo saved; exit' INT\n"
            "sleep 600 & echo $! >>children\n"
            "setsid env -i sleep 600 & echo $! >>children\n"
            "(setsid sleep 600 & echo $! >>children)\n"
            "echo ready; wait");
        QVERIFY(script.says("ready"));
        const std::vector<WriterProcess> children = script.children();
        QCOMPARE(living(children), 3);
        script.run->stop();
        QVERIFY(script.ends());
        QVERIFY(script.ending->was_stopped && !script.ending->has_failed);
        VERIFY_CONTAINS(script.output, "saved");
        QCOMPARE(living(children), 0);
    }

    void aSecondStopEndsAScriptThatWillNotListen() {
        StandInRun script("trap '' INT TERM; echo $$ >children; echo ready; sleep 600");
        QVERIFY(script.says("ready"));
        const std::vector<WriterProcess> children = script.children();
        script.run->stop();
        script.run->stop();
        QVERIFY(script.ends());
        QCOMPARE(living(children), 0);
    }

    void whatCannotStartSaysWhy() {
        const test::Scratch folder;
        for (const auto& [command, why] :
             {std::pair(ScriptCommand{"/no/python", folder / "train.py"}, "cannot be run"),
              std::pair(ScriptCommand{"sh", "/no/train.py"}, "there is no folder /no")}) {
            ScriptRun run(command);
            QTRY_VERIFY_WITH_TIMEOUT(run.take_news().ending, 30000);
            VERIFY_CONTAINS(run.take_news().ending->text, why);
        }
    }

    void aMissingPackageIsInstalledInThatVeryPython() {
        const std::string lacks = "Traceback (most recent call last):\nModuleNotFoundError: No module named ";
        QCOMPARE(missing_from("A=/b .venv/bin/python -u", lacks + "'cv2'\n").install,
                 "/project/.venv/bin/python -m pip install opencv-python-headless");
        QCOMPARE(
            missing_from("/env/bin/torchrun --standalone", lacks + "'timm'\nTraceback (\nChildFailedError")
                .install,
            "/env/bin/python -m pip install timm");
        QCOMPARE(missing_from("conda run -n gpu python", lacks + "'torch'").install,
                 "conda run -n gpu python -m pip install torch");
        VERIFY_CONTAINS(missing_from("python3", "/my env/python3: No module named feedscope\n").install,
                        "'/my env/python3' -m pip install /");
    }

    void noPackageIsGuessed() {
        const MissingPart own = missing_from("python3", "ModuleNotFoundError: No module named 'utils'");
        VERIFY_CONTAINS(own.text, "cannot be told");
        QCOMPARE(own.install, "");
        QCOMPARE(missing_from("python3", "ModuleNotFoundError: No module named 'torch._six'").install, "");
        QCOMPARE(missing_from("python3", "Warning: No module named 'timm'\n").text, "nothing");
        QCOMPARE(
            missing_from("python3", "ModuleNotFoundError: No module named 'timm'\nTraceback (\nKeyError: 1")
                .text,
            "nothing");
    }
};

FEEDSCOPE_TEST(ScriptRunTest);

}  // namespace feedscope

#include "script_run_test.moc"
