#include <QElapsedTimer>
#include <QProcess>
#include <QSlider>

#include "feedscope/pages/timeline/timeline_text.h"
#include "fixtures.h"
#include "support/test_registry.h"
#include "views_user.h"
#include "widgets/data/sample_grid.h"
#include "widgets/timeline/lane_view.h"
#include "widgets/timeline/timeline_page.h"

namespace feedscope {
namespace {

using test::Scratch;
using test::WindowUser;

// A line on its input makes nginx hang.
constexpr const char* kServePhotos =
    "import signal, sys\n"
    "from store_servers import NO_NGINX, nginx\n"
    "if NO_NGINX: sys.exit()\n"
    "with nginx(sys.argv[1] + '/nginx', sys.argv[1], delay=0.05) as web:\n"
    "    print(web.url, flush=True)\n"
    "    for line in sys.stdin:\n"
    "        web.send_signal(signal.SIGSTOP)\n"
    "        print(flush=True)\n";

class PhotoServer {
public:
    PhotoServer() {
        test::photos(folder);
        std::string list = "image,label\n";
        for (int i = 0; i < test::kPhotos; ++i)
            list += fmt::format("{},{}\n", relative(test::photo(folder, i), folder.path()).native(), i % 2);
        folder.write("list.csv", list);
        qputenv("no_proxy", "*");
        process_.setWorkingDirectory(QFileInfo(FEEDSCOPE_SSH_SERVER).path());
        process_.start(qEnvironmentVariable("FEEDSCOPE_TEST_PYTHON", "python3"),
                       {"-B", "-c", kServePhotos, qt(folder.path().native())});
        if (process_.waitForReadyRead(test::kPatience)) url = process_.readAll().trimmed() + "/list.csv";
    }
    ~PhotoServer() {
        process_.closeWriteChannel();
        process_.waitForFinished();
    }

    void hang() {
        process_.write("\n");
        process_.waitForReadyRead(test::kPatience);
    }

    const Scratch folder;
    QString url;  // empty without nginx

private:
    QProcess process_;
};

#define NEED(server) \
    if ((server).url.isEmpty()) QSKIP("nginx or its echo module is not installed")

void enterUrl(WindowUser& user, const QString& url) {
    auto* field = user.find<QLineEdit>("url");
    QVERIFY(field && field->isVisible());
    QTest::keySequence(field, QKeySequence::SelectAll);
    QTest::keyClicks(field, url);
    QTest::keyClick(field, Qt::Key_Return);
    QApplication::sendPostedEvents(nullptr, QEvent::DeferredDelete);
}

void openUrl(WindowUser& user, const QString& url) {
    user.press(QKeySequence("Ctrl+L"));
    enterUrl(user, url);
    EVENTUALLY(user.can("run"));
}

std::string predicted(const WindowUser& user, const std::string& name) {
    for (const ListingRow& row : user.rows("predictedResults")) {
        if (row.cells[0].text == name) return row.cells.back().text;
    }
    return {};
}

const Overrides kFilesFit{"transform=[{op='random_resized_crop', size=16}]",
                          "loader.batch_size=4",
                          "tiers.ram=128KiB",
                          "tiers.disk=0",
                          "workload.kind=fixed",
                          "workload.step_ms=20"};

}  // namespace

class RemoteDataTest : public QObject {
    Q_OBJECT

private slots:
    void aUrlOpensFromTheStartPageAndItsSamplesShow() {
        PhotoServer server;
        NEED(server);
        test::ViewsUser user;
        for (auto* button : user.window.findChildren<QAbstractButton*>()) {
            if (button->text().contains("Open a URL")) QTest::mouseClick(button, Qt::LeftButton);
        }
        enterUrl(user, "photos");
        QVERIFY(user.sees("urlFault", "") && user.text("urlFault").contains("s3://"));
        enterUrl(user, server.url + "?token=secret");
        QVERIFY(user.text("urlFault").contains("query") && !user.text("urlFault").contains("secret"));
        enterUrl(user, server.url);
        EVENTUALLY(user.sees("readyTitle", "list is open"));

        user.showPage(PageId::Data);
        auto* grid = user.find<SampleGrid>();
        EVENTUALLY(grid->count() == test::kPhotos && grid->tileOf(3) && !grid->tileOf(3)->picture.isNull());
        user.click("check");
        EVENTUALLY(user.rows("sizes").size() == 7);
        user.showPage(PageId::Views);
        EVENTUALLY(std::ranges::any_of(user.window.findChildren<ViewSheet*>(), [](const ViewSheet* sheet) {
            return sheet->isVisible() && !sheet->tiles().empty();
        }));
        QCOMPARE(user.messages(), "");
    }

    void aUrlCanBeTypedIntoTheForm() {
        PhotoServer server;
        NEED(server);
        WindowUser user;
        user.drop(server.folder / "list.csv");
        EVENTUALLY(user.can("run"));
        auto* field = user.find<QLineEdit>("source.path");
        field->setFocus();
        QTest::keySequence(field, QKeySequence::SelectAll);
        QTest::keyClicks(field, server.url);
        QTest::keyClick(field, Qt::Key_Return);
        QCOMPARE(qt(user.window.workspace().pipeline()->source.path.native()), server.url);
        QCOMPARE(field->text(), server.url);
        user.click("run");
        EVENTUALLY(user.seesTheEnd("Finished"));
        QVERIFY(SessionReader(user.session()).has_traffic());
    }

    void anotherMachinesSessionContactsNoServer() {
        PhotoServer server;
        NEED(server);
        WindowUser user;
        const std::filesystem::path session = test::recorded(server.url.toStdString(), kFilesFit);
        user.openSession(session);
        QCOMPARE(user.window.workspace().data()->reader()->size(), test::kPhotos);

        const std::filesystem::path copy = server.folder / "foreign.feedscope";
        copy_file(session, copy);
        Database(copy, Database::Access::Write).execute("UPDATE run SET host = 'elsewhere', started_at = 1");
        user.openSession(copy);
        QVERIFY_THROWS_EXCEPTION(DataError, user.window.workspace().data()->reader());
    }

    void trafficShowsUnderTiersAndOnTheTimeline() {
        PhotoServer server;
        NEED(server);
        WindowUser user;
        user.openSession(test::recorded(server.url.toStdString(), kFilesFit));
        const Traffic traffic = *SessionReader(user.session()).epochs().front().traffic;
        user.showPage(PageId::Tiers);
        EVENTUALLY(user.find<QWidget>("traffic")->isVisible() && user.rows("traffic").size() == 2);
        QCOMPARE(user.rows("traffic")[0].cells[1].text, format_count(traffic.requests));
        QCOMPARE(user.rows("traffic")[1].cells[1].text, "0");
        EVENTUALLY(user.sees("keepReason", "RAM and disk keep the files as stored"));

        user.showPage(PageId::Timeline);
        auto* lanes = user.find<LaneView>();
        EVENTUALLY(lanes->hasSteps() && !user.find<TimelinePage>()->isReading());
        const LaneScene scene = lanes->scene();
        const int store = scene.plan().store();
        const Lane& all = scene.data.whole->tracks.lane(store);
        QVERIFY(traffic_in_view(all, {-1, 1e3})
                    .starts_with(fmt::format("In view: {} requests for {}", traffic.requests,
                                             format_bytes(traffic.bytes))));
        const Piece longest = std::ranges::max(scene.pieces(store), {}, &Piece::busy);
        const QPoint point(scene.xAt(longest.time.middle()), scene.rectOf(store).center().y());
        QMouseEvent move(QEvent::MouseMove, point, lanes->mapToGlobal(point), {}, {}, {});
        QApplication::sendEvent(lanes, &move);
        QVERIFY(QToolTip::text().contains("in flight"));
        QTest::mouseClick(lanes, Qt::LeftButton, {}, point);
        QVERIFY(user.selection().steps);

        user.openSession(test::recorded(server.folder / "list.csv", kFilesFit));
        user.showPage(PageId::Timeline);
        EVENTUALLY(lanes->hasSteps() && !lanes->scene().plan().has_store);
        user.showPage(PageId::Tiers);
        EVENTUALLY(user.sees("keepReason", "The tiers keep pixels"));
        QVERIFY(!user.find<QWidget>("traffic")->isVisible());
    }

    void whatIfVariesKeepAndTheShortSide() {
        const Scratch folder;
        WindowUser user;
        user.openSession(test::recorded(test::photos(folder), kFilesFit));
        user.press(QKeySequence("Ctrl+8"));
        EVENTUALLY(user.sees("forecast", "Change a setting"));
        QVERIFY(predicted(user, "All the data").ends_with("decoded"));
        user.choose("whatIf:tiers.keep", "enc");
        EVENTUALLY(predicted(user, "All the data").ends_with("encoded") &&
                   predicted(user, "RAM") == "100.0%");
        user.click("resetChanges");
        QTest::keyClick(user.find<QSlider>("slider:source.short_side"), Qt::Key_Left);
        QCOMPARE(user.find<QLineEdit>("setOptions")->text(), "--set source.short_side=64");
        EVENTUALLY(user.sees("assumptions", "It changes the pixels: 25% of the 24 pictures measured shrink"));

        user.openSession(test::recorded(test::synthetic(folder, "")));
        user.press(QKeySequence("Ctrl+8"));
        EVENTUALLY(user.sees("forecast", "Change a setting"));
        QVERIFY(!user.find<QWidget>("whatIf:tiers.keep")->isVisible());
    }

    void stopWorksWhileTheServerHangs() {
        PhotoServer server;
        NEED(server);
        WindowUser user;
        user.window.workspace().open(server.url.toStdString(),
                                     {"tiers.ram=0", "tiers.disk=0", "run.epochs=100000"}, true);
        EVENTUALLY(user.window.workspace().overview() && user.can("stop"));
        server.hang();
        QTest::qWait(500);
        user.click("stop");
        QTRY_VERIFY_WITH_TIMEOUT(user.seesTheEnd("Stopped"), 10'000);
        user.click("run");
        EVENTUALLY(user.can("stop"));
        user.click("stop");
        QTRY_VERIFY_WITH_TIMEOUT(user.can("run"), 10'000);
    }

    void theWindowClosesWhileTheServerHangs() {
        PhotoServer server;
        NEED(server);
        std::optional<WindowUser> user(std::in_place);
        openUrl(*user, server.url);
        server.hang();
        for (const PageId page : {PageId::Data, PageId::Views}) {
            user->showPage(page);
            QTest::qWait(200);
        }
        user->press(QKeySequence("Ctrl+L"));
        enterUrl(*user, server.url);
        QElapsedTimer closing;
        closing.start();
        QVERIFY(user->window.close());
        user.reset();
        QVERIFY(closing.elapsed() < 10'000);
    }
};

FEEDSCOPE_TEST(RemoteDataTest);

}  // namespace feedscope

#include "feedscope/session/database.h"
#include "remote_data_test.moc"
