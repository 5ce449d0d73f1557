#include <QDockWidget>
#include <QProcess>
#include <QSettings>

#include "feedscope/history/deliveries.h"
#include "fixtures.h"
#include "support/test_registry.h"
#include "widgets/overview/view_strip.h"
#include "window_user.h"

namespace feedscope {
namespace {

namespace fs = std::filesystem;
using test::recorded;
using test::Scratch;
using test::synthetic;
using test::WindowUser;

bool inspects(const WindowUser& user, const std::string& title) {
    return user.text("inspected") == qt(title);
}

std::string valueOf(const WindowUser& user, const QString& section, const std::string& name) {
    for (const ListingRow& row : user.rows(section)) {
        if (row.cells[0].text == name) return row.cells[1].text;
    }
    return "no such row";
}

// One photo is so much larger than the rest that it is the slowest read of any step.
constexpr int kLargePhoto = 5;
fs::path photosWithALargeOne(const Scratch& folder) {
    fs::path photos = test::photos(folder);
    test::write_picture(test::photo(folder, kLargePhoto), test::wavy_picture(2400, 3200));
    return photos;
}

}  // namespace

class FrameTest : public QObject {
    Q_OBJECT

private slots:
    void init() { QSettings().clear(); }
    void cleanup() { QSettings().clear(); }

    void theTallestWaitLeadsToTheSlowestFileAndWhyItMissed_data() {
        QTest::addColumn<bool>("keeps_data");
        QTest::newRow("with the data") << true;
        QTest::newRow("from the session alone") << false;
    }
    void theTallestWaitLeadsToTheSlowestFileAndWhyItMissed() {
        QFETCH(bool, keeps_data);
        const Scratch folder;
        const fs::path session = recorded(
            photosWithALargeOne(folder),
            {"tiers.ram=1MiB", "tiers.disk=0", "loader.workers=1", "loader.prefetch=1", "run.epochs=2"});
        if (!keeps_data) fs::remove_all(folder / "photos");
        const Delivery slow = deliveries_of(SessionReader(session), kLargePhoto, 1, 2).at(0);
        WindowUser user;
        user.openSession(session);

        const std::vector<StepRecord> later =
            SessionReader(session).steps(SessionReader(session).info().steps_per_epoch);
        QCOMPARE(std::ranges::max(later, {}, &StepRecord::wait_ms).step, slow.step);
        user.clickChart("steps", static_cast<double>(slow.step) + 0.5);
        EVENTUALLY(inspects(user, fmt::format("Step {}", slow.step)));
        const StepRecord step = SessionReader(session).steps(slow.step, 1).at(0);
        QCOMPARE(valueOf(user, "Training loop", fmt::format("wait: {}", name_of(step.held_by))),
                 format_figure(step.wait_ms) + " ms");
        user.click("Show in Timeline");
        EVENTUALLY(user.find<ListingView>("Request to delivery"));
        QCOMPARE(user.find<QTabBar>("pageTabs")->currentIndex(), static_cast<int>(PageId::Timeline));

        user.clickRow("Missed samples", 0);
        EVENTUALLY(inspects(user, "Pick 5:0:1"));
        QCOMPARE(valueOf(user, "facts", "File"), "cats/05.jpg");
        QCOMPARE(valueOf(user, "facts", "Missed"), "too large");
        QVERIFY(user.text("inspectorSentence").contains("larger than any tier's budget"));
        QCOMPARE(user.rows("Its picks").size(), 2U);
        if (keeps_data) QVERIFY(user.find<QWidget>("samplePicture")->isVisible());
        QCOMPARE(valueOf(user, "facts", "Stored as").starts_with("3×2400×3200 uint8"), keeps_data);
    }

    void backAndForwardRetraceSelectionsAndPages() {
        const Scratch folder;
        WindowUser user;
        user.openSession(recorded(synthetic(folder, "")));
        QVERIFY(!user.can("back"));
        user.clickChart("steps", 3.5);
        QTest::keyClick(user.find<ChartView>("steps")->canvas(), Qt::Key_Right);
        EVENTUALLY(inspects(user, "Step 4"));
        auto* views = user.find<ViewStrip>();
        const Link first_view = views->tiles().at(0).link;
        QTest::mouseClick(views, Qt::LeftButton, {}, views->tileRect(0).center());
        EVENTUALLY(inspects(user, "Pick " + views->tiles().at(0).key.toStdString()));
        QVERIFY(!views->isVisible());

        user.press(QKeySequence("Alt+Left"));
        QVERIFY(views->isVisible() && user.selection() == Selection::of_step(4));
        user.click("back");
        EVENTUALLY(inspects(user, "Step 3"));
        user.click("forward");
        user.press(QKeySequence("Alt+Right"));
        QVERIFY(user.selection() == first_view.selection && !user.can("forward"));

        user.openSession(recorded(synthetic(folder, "", "other")));
        EVENTUALLY(inspects(user, "other"));
        QVERIFY(!user.can("back"));
    }

    void aDragAlongTheStripSumsItsSteps() {
        const Scratch folder;
        WindowUser user;
        user.openSession(recorded(synthetic(folder, "")));
        user.window.grab();
        const auto* steps = user.find<ChartView>("steps");
        QTest::mousePress(steps->canvas(), Qt::LeftButton, {}, steps->pointAt(6.5));
        QTest::mouseMove(steps->canvas(), steps->pointAt(10.5));
        QTest::mouseRelease(steps->canvas(), Qt::LeftButton, {}, steps->pointAt(10.5));
        EVENTUALLY(inspects(user, "Steps 6 to 10"));
        // The first epoch's last two steps, and three of the second.
        QCOMPARE(valueOf(user, "Served by", "Source"), "64");
        QCOMPARE(valueOf(user, "Served by", "RAM"), "96");
    }

    void noFigureIsCutShortInASmallWindow() {
        const Scratch folder;
        WindowUser user;
        user.openSession(recorded(synthetic(folder, "")));
        user.window.grab();
        for (const QLabel* figure : user.window.findChildren<QLabel*>("figure"))
            QTRY_VERIFY(figure->width() >= figure->sizeHint().width());
    }

    void aSessionFindsItsDataWhereItWasMoved() {
        const Scratch folder;
        const fs::path session = recorded(test::photos(folder));
        const ViewRecord view = SessionReader(session).latest_views().at(0);
        fs::rename(folder / "photos", folder / "moved");
        WindowUser user;
        user.openSession(session);
        auto* path = user.find<QLineEdit>("source.path");
        QTest::keySequence(path, QKeySequence::SelectAll);
        QTest::keyClicks(path, qt((folder / "moved").native()));
        QTest::keyClick(path, Qt::Key_Return);
        auto* views = user.find<ViewStrip>();
        QTest::mouseClick(views, Qt::LeftButton, {}, views->tileRect(0).center());
        QVERIFY(user.selection().pick == view.key);
        EVENTUALLY(user.sees("viewNotice", "Verified"));
    }

    void aChartIsSavedAsPng() {
        const Scratch folder;
        WindowUser user;
        user.openSession(recorded(synthetic(folder, "")));
        auto* steps = user.find<ChartView>("steps");
        QTimer::singleShot(0, [] { QTest::keyClick(QApplication::activePopupWidget(), Qt::Key_S); });
        QContextMenuEvent request(QContextMenuEvent::Keyboard, {50, 50},
                                  steps->canvas()->mapToGlobal(QPoint(50, 50)));
        QApplication::sendEvent(steps->canvas(), &request);
        user.answerDialog(folder / "steps");
        const QImage saved(qt((folder / "steps.png").native()));
        QCOMPARE(saved.size(), steps->size());
        bool has_a_wait = false;
        for (int x = 0; x < saved.width(); ++x) {
            for (int y = 30; y < saved.height(); ++y)
                has_a_wait |= saved.pixelColor(x, y) == colour(Ink::Wait);
        }
        QVERIFY(has_a_wait);
    }

    void thePdfTellsTheSummarysStory() {
        const Scratch folder;
        WindowUser user;
        user.openSession(recorded(synthetic(folder, "nan_at = [17]\n[guards]\naction = 'log'\n", "<b>made")));
        user.chooseFromMenu("export", "exportPdf");
        user.answerDialog(folder / "out");
        EVENTUALLY(user.messages().contains("out.pdf"));

        QProcess reader;
        reader.start("pdftotext", {"-layout", qt((folder / "out.pdf").native()), "-"});
        QVERIFY2(reader.waitForFinished(), "this test needs pdftotext, from poppler-utils");
        const std::string text = QString(reader.readAllStandardOutput()).simplified().toStdString();
        const SessionReader session(user.session());
        for (const std::string& part :
             {std::string("<b>made"), user.window.workspace().overview()->verdict.text,
              format_count(session.epochs().at(1).picks_per_s), session.latest_views().at(0).key.to_string(),
              std::string("17:0:2"), std::string("nan_at = [17]")}) {
            VERIFY_CONTAINS(text, part);
        }
        VERIFY_CONTAINS(read_file(folder / "out.pdf"), "/Subtype /Image");
    }

    void docksAnswerTheKeyboardAndTheirLayoutIsRemembered() {
        {
            WindowUser user;
            user.press(QKeySequence("Alt+2"));
            QVERIFY(user.find<QDockWidget>("sessionsDock")->isAncestorOf(QApplication::focusWidget()));
            user.press(QKeySequence("Alt+2"));
            QVERIFY(!user.find<QDockWidget>("sessionsDock")->isVisible());
            user.window.resize(790, 560);
            user.window.close();
        }
        QCOMPARE(MainWindow(FEEDSCOPE_EXAMPLES).height(), 560);
        WindowUser later;
        QVERIFY(!later.find<QDockWidget>("sessionsDock")->isVisible());
        later.press(QKeySequence("Alt+0"));
        QVERIFY(later.find<QDockWidget>("sessionsDock")->isVisible());
    }
};

FEEDSCOPE_TEST(FrameTest);

}  // namespace feedscope

#include "frame_test.moc"
