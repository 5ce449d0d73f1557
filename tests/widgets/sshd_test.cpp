#include <QProcess>
#include <QSettings>

#include "feedscope/remote/table_rows.h"
#include "feedscope/session/session_reader.h"
#include "script_session.h"
#include "script_user.h"
#include "support/test_registry.h"

// The window against a real sshd, with 100 ms of delay each way.
namespace feedscope::through_sshd {
namespace {

namespace fs = std::filesystem;
using test::Scratch;
using test::ScriptUser;

constexpr std::string_view kTwoRanks = R"(
import itertools, os, pathlib, time, torch
torch.distributed.init_process_group("gloo")
rank = torch.distributed.get_rank()
pathlib.Path(f"pid{rank}").write_text(str(os.getpid()))
data = torch.utils.data.TensorDataset(torch.rand(160, 4))
sampler = torch.utils.data.DistributedSampler(data)
loader = torch.utils.data.DataLoader(data, 4, sampler=sampler)
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(4, 1))
for epoch in itertools.count():
    sampler.set_epoch(epoch)
    for (rows,) in loader:
        model(rows).square().mean().backward()
        time.sleep(0.02)
    if rank == 0:
        print("epoch", epoch)
        pathlib.Path(f"epoch{epoch}").touch()
)";

class Sshd {
public:
    Sshd() {
        server_.start("python3", {FEEDSCOPE_SSH_SERVER, "serve", qt(folder.path().native())});
        server_.waitForReadyRead(test::kPatience);
        ssh_.emplace("FEEDSCOPE_SSH", server_.readLine().trimmed().toStdString());
    }
    Sshd(const Sshd&) = delete;
    Sshd& operator=(const Sshd&) = delete;
    ~Sshd() {
        server_.closeWriteChannel();
        server_.waitForFinished();
    }

    void cut() const { folder.write("cut", ""); }
    void mend() const { remove(folder / "cut"); }
    std::uintmax_t crossed() const { return file_size(folder / "crossed"); }

    const Scratch folder;

private:
    QProcess server_;
    std::optional<test::Variable> ssh_;
    test::Variable program_{"FEEDSCOPE_REMOTE", FEEDSCOPE_PROGRAM};
};

std::vector<std::string> rowsOf(const fs::path& session) {
    const Database database(session, Database::Access::Read);
    std::vector<std::string> rows;
    for (const std::string& table : tables_of(database)) {
        for_each_row(database, table, kFirstRowid,
                     [&](const RowPrint&, const std::string& row) { rows.push_back(table + row); });
    }
    return rows;
}

RunInfo rankOfTwo(std::int64_t rank) {
    RunInfo info = test::watched_run();
    info.rank = rank;
    info.world_size = 2;
    info.job_id = "job";
    return info;
}

void openOnServer(ScriptUser& user, const fs::path& path) {
    user.click("openServerButton");
    user.type("serverName", qt("ssh://gpubox" + path.string()));
    QTest::keyClick(user.find<QComboBox>("serverName"), Qt::Key_Return);
}

}  // namespace

class SshdTest : public QObject {
    Q_OBJECT

private slots:
    void init() {
        if (!fs::exists("/usr/sbin/sshd")) QSKIP("openssh-server is not installed");
        QSettings().clear();
    }

    void twoRanksAreFollowedThroughABrokenConnectionAndEndEqual() {
        const Sshd server;
        test::ScriptSession first(server.folder / "run.rank0.feedscope", rankOfTwo(0));
        test::ScriptSession second(server.folder / "run.rank1.feedscope", rankOfTwo(1));
        std::int64_t epoch = 0;
        const auto train = [&](int epochs) {
            for (const std::int64_t end = epoch + epochs; epoch < end; ++epoch) {
                for (test::ScriptSession* rank : {&first, &second}) rank->add_steps(epoch, 30);
            }
            return QLocale(QLocale::English).toString(static_cast<int>(30 * epoch)) + " steps";
        };
        QString steps = train(60);
        ScriptUser user;
        openOnServer(user, server.folder / "run.feedscope");
        EVENTUALLY(user.sees("progress", steps) && user.rows("ranks").size() == 2);
        const std::uintmax_t whole = server.crossed();

        Nanoseconds lag = 0;
        for (int round = 0; round < 5; ++round) {
            const Nanoseconds trained = now();
            steps = train(1);
            EVENTUALLY(user.sees("progress", steps));
            lag = std::max(lag, now() - trained);
        }
        qInfo("The window was at most %.2f s behind.", to_seconds(lag));
        if (qEnvironmentVariableIsSet("FEEDSCOPE_THOROUGH")) QCOMPARE_LE(to_seconds(lag), 2);

        server.cut();
        EVENTUALLY(user.sees("link", "No answer from gpubox"));
        steps = train(1);
        QVERIFY(user.sees("state", "Running"));
        server.mend();
        EVENTUALLY(!user.shows("link") && user.sees("progress", steps));
        first.finish();
        second.finish();
        EVENTUALLY(user.sees("state", "Finished") && !user.shows("server"));
        QCOMPARE_LT(server.crossed() - whole, whole / 2);

        const std::vector<fs::path> copies = user.window.workspace().jobSessions();
        QCOMPARE(copies.size(), 2);
        QVERIFY(copies[0] != first.file() && rowsOf(copies[0]) == rowsOf(first.file()));
        QVERIFY(rowsOf(copies[1]) == rowsOf(second.file()));
    }

    void aScriptIsStartedThereOutlivesTheConnectionAndIsStopped() {
        const QString python = qEnvironmentVariable("FEEDSCOPE_TEST_PYTHON");
        if (python.isEmpty()) QSKIP("FEEDSCOPE_TEST_PYTHON names no interpreter");
        const Sshd server;
        const fs::path job = server.folder / "my $job";
        server.folder.write(job / "train.py", kTwoRanks);
        ScriptUser user;
        openOnServer(user, job / "train.py");
        EVENTUALLY(user.sees("readyTitle", "train.py is open"));
        user.type("scriptLauncher", python + " -m torch.distributed.run --standalone --nproc-per-node 2");
        user.click("run");
        // Before the answer that it has started can cross.
        QVERIFY(QTest::qWaitFor([&] { return exists(server.folder / "cache/feedscope/launches"); },
                                test::kPatience));
        server.cut();
        EVENTUALLY(user.sees("runLink", "No answer from gpubox"));
        server.mend();
        QTRY_VERIFY_WITH_TIMEOUT(user.output().contains("epoch 0\n"), 4 * test::kPatience);
        EVENTUALLY(user.rows("ranks").size() == 2);

        server.cut();
        EVENTUALLY(user.sees("runLink", "No answer from gpubox"));
        const qsizetype unheard = user.output().count("epoch ") + 1;
        EVENTUALLY(exists(job / fmt::format("epoch{}", unheard)));
        server.mend();
        EVENTUALLY(user.output().contains(QString("epoch %1\n").arg(unheard)));
        for (qsizetype epoch = 0; epoch <= unheard; ++epoch)
            QCOMPARE(user.output().count(QString("epoch %1\n").arg(epoch)), 1);

        fs::rename(server.folder / "data", server.folder / "tidied");
        EVENTUALLY(user.output().contains("no longer copied") && !user.shows("runLink"));

        std::vector<WriterProcess> ranks;
        for (const char* name : {"pid0", "pid1"})
            ranks.push_back(WriterProcess::of(std::stoi(read_file(job / name))));
        QVERIFY(ranks[0].is_alive(0) && ranks[1].is_alive(0));
        user.click("stop");
        QTRY_VERIFY_WITH_TIMEOUT(user.can("run"), 2 * test::kPatience);
        QVERIFY(!ranks[0].is_alive(0) && !ranks[1].is_alive(0));
        QVERIFY(is_empty(server.folder / "cache/feedscope/launches"));
    }
};

FEEDSCOPE_TEST(SshdTest);

}  // namespace feedscope::through_sshd

#include "sshd_test.moc"
