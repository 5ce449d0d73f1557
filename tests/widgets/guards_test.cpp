#include <QTableView>

#include "feedscope/pages/guards/guard_advice.h"
#include "feedscope/pages/guards/guard_log.h"
#include "feedscope/session/database.h"
#include "feedscope/source/open_source.h"
#include "fixtures.h"
#include "support/test_registry.h"
#include "widgets/guards/evidence_view.h"
#include "widgets/guards/guards_page.h"
#include "window_user.h"

namespace feedscope {
namespace {

using test::Scratch;
using test::synthetic;
using test::WindowUser;

constexpr const char* kLogged = "[guards]\naction = 'log'\n";
constexpr QRgb kRed = 0xFFFF0000;

QImage decoded(const EvidencePicture& picture) {
    return QImage::fromData(QByteArrayView(picture.bmp));
}

std::vector<int> highlighted(const QTableView* table) {
    std::vector<int> elements;
    const int columns = table->model()->columnCount();
    for (int element = 0; element < table->model()->rowCount() * columns; ++element) {
        if (table->model()->index(element / columns, element % columns).data(Qt::BackgroundRole).isValid())
            elements.push_back(element);
    }
    return elements;
}

bool showsCurrent(const QTableView* table) {
    return table->viewport()->rect().contains(table->visualRect(table->currentIndex()));
}

std::size_t rowsThatOpen(const WindowUser& user) {
    return std::ranges::count_if(user.rows("violations"),
                                 [](const ListingRow& row) { return row.link.has_value(); });
}

}  // namespace

class GuardsTest : public QObject {
    Q_OBJECT

private slots:
    void aPlantedNanAppearsWhileTheRunGoesOnAndOpensItsEvidence() {
        const Scratch folder;
        WindowUser user;
        const auto pipeline = synthetic(folder, std::string("nan_at = [17]\n") + kLogged + test::kEndless);
        user.drop(pipeline);
        EVENTUALLY(user.can("run"));
        QCOMPARE(user.window.workspace().edit("source.shape", "[1, 40, 40]"), "");
        user.click("run");
        EVENTUALLY(user.sees("state", "Running"));
        user.showPage(PageId::Guards);
        EVENTUALLY(user.rows("violations").size() >= 2);
        user.clickRow("violations", 1);
        EVENTUALLY(user.text("caseWhen").contains("epoch 1") &&
                   user.sees("caseHeadline", "A batch holds NaN"));
        QVERIFY(user.sees("state", "Running") && user.sees("caseFact", "17:0:1"));

        SampleBuffer raw;
        open_source(user.window.workspace().pipeline()->source)->read(17, raw);
        const std::span values(reinterpret_cast<const float*>(raw.bytes.data()), 1600);
        const auto planted = static_cast<int>(
            std::ranges::find_if(values, [](float x) { return std::isnan(x); }) - values.begin());
        const auto* table = user.find<QTableView>("evidenceValues");
        QCOMPARE(highlighted(table), std::vector{planted});
        QCOMPARE(table->currentIndex(), table->model()->index(planted / 40, planted % 40));
        QCOMPARE(table->currentIndex().data(), "NaN");
        EVENTUALLY(showsCurrent(table));
        auto* pictures = user.find<EvidencePictures>();
        QCOMPARE(pictures->pictures().at(0).pixel(planted % 40, planted / 40), kRed);
        const QWidget* page = user.find<GuardsPage>();
        QCOMPARE(page->size(), page->parentWidget()->size());

        QTest::mouseClick(pictures, Qt::LeftButton, {}, pictures->pointOf(0, 41));
        QCOMPARE(user.text("evidenceElement"), qt(fmt::format("data[0, 1, 1] is {:.9g}", values[41])));
        user.press(Qt::Key_F8);
        EVENTUALLY(user.text("evidenceElement").endsWith("is NaN"));

        user.click("showPick");
        QCOMPARE(user.window.navigator().page(), PageId::Views);
        QCOMPARE(user.selection().pick.value_or(PickKey()).to_string(), "17:0:1");
        user.press(QKeySequence("Alt+Left"));
        user.click("showStep");
        QCOMPARE(user.window.navigator().page(), PageId::Timeline);
        QCOMPARE(user.selection().step(), SessionReader(user.session()).violations().at(1).step);
    }

    void anImpureDatasetShowsBothAnswersAndTheirDifference() {
        const Scratch folder;
        WindowUser user;
        user.dropAndRun(synthetic(folder, std::string("impure = true\n") + kLogged + test::kEndless));
        EVENTUALLY(!user.rows("latestViolations").empty());
        user.clickRow("latestViolations", 0);
        EVENTUALLY(user.sees("caseHeadline", "The source gave two answers"));
        QVERIFY(user.sees("state", "Running") && user.text("caseAdvice").contains("into the transform"));

        const auto both = SessionReader(user.session()).evidence(user.selection().violation.value_or(-1));
        const std::vector<float> values = both ? both->to_vector<float>() : std::vector<float>();
        const auto at = static_cast<int>(
            std::mismatch(values.begin(), values.begin() + 64, values.begin() + 64).first - values.begin());
        const auto* table = user.find<QTableView>("evidenceValues");
        QCOMPARE(highlighted(table), std::vector{at});
        for (const float expected : {values[at], values[64 + at], values[64 + at] - values[at]}) {
            QVERIFY(std::abs(table->currentIndex().data().toFloat() - expected) < 1e-3);
            QTest::keyClick(user.find<QComboBox>("evidenceLayer"), Qt::Key_Down);
        }
        const std::vector<QImage>& pictures = user.find<EvidencePictures>()->pictures();
        QCOMPARE(pictures.size(), 3U);
        QCOMPARE(pictures[2].pixel(at % 8, at / 8), kRed);
        QCOMPARE(pictures[2].pixel((at + 1) % 8, at / 8), qRgb(0, 0, 0));
    }

    void violationsAreGroupedAndFiltered() {
        const Scratch folder;
        WindowUser user;
        user.openSession(test::recorded(synthetic(folder, std::string("nan_at = [5, 17]\n") + kLogged)));
        user.showPage(PageId::Guards);
        EVENTUALLY(rowsThatOpen(user) == 6 && user.text("caseWhen").contains("epoch 0"));
        QCOMPARE(user.rows("guardChecks").at(0).cells.at(1).text, "checked 24 steps");
        QCOMPARE(user.rows("guardChecks").at(0).cells.at(2).text, "6");

        QTest::keyClick(user.find<QComboBox>("violationGrouping"), Qt::Key_Down);
        QTest::keyClick(user.find<QComboBox>("violationGrouping"), Qt::Key_Down);
        EVENTUALLY(user.rows("violations").size() == 5);
        const std::string folded = user.rows("violations").back().cells[0].text;
        user.clickRow("violations", 4);
        EVENTUALLY(user.rows("violations").at(1).cells[0].text == folded);
        VERIFY_CONTAINS(folded, fmt::format("Sample {} ", user.selection().sample.value_or(-1)));

        QTest::keyClicks(user.find<QLineEdit>("violationSearch"), "SYNTHETIC[17]");
        EVENTUALLY(user.find<HeadingLine>("violationsHeading")->heading().caption == "3 of 6 in 1 group");
        user.choose("violationGuard", "purity");
        EVENTUALLY(user.rows("violations").empty());
    }

    void aCleanRunSaysWhatEachGuardDid() {
        const Scratch folder;
        WindowUser user;
        user.openSession(test::recorded(synthetic(folder, "[guards]\npurity = false\n[tiers]\ndisk = 0\n")));
        user.showPage(PageId::Guards);
        EVENTUALLY(user.find<HeadingLine>("guardsHeading")->heading().title == "No guard fired");
        const auto did = [&](Guard guard) {
            return user.rows("guardChecks").at(static_cast<int>(guard)).cells.at(2).text;
        };
        QCOMPARE(did(Guard::Finite), "checked 24 steps");
        QCOMPARE(did(Guard::Purity), "off: guards.purity is false");
        QCOMPARE(did(Guard::Determinism), "nothing to check: no C++ or Python transform");
        QCOMPARE(did(Guard::Integrity), "nothing to check: the disk tier is off");
        QVERIFY(!user.find<QWidget>("violations")->isVisible());
    }

    void theAuditFollowsARunAndLeadsToItsPick() {
        const Scratch folder;
        WindowUser user;
        user.drop(synthetic(folder, test::kEndless));
        EVENTUALLY(user.can("run"));
        QCOMPARE(user.window.workspace().edit("loader.augment", "2"), "");
        user.click("run");
        EVENTUALLY(user.sees("state", "Running"));
        user.showPage(PageId::Guards);
        EVENTUALLY(user.sees("auditAdvice", "No transform is random"));
        const auto cell = [&](int row) { return user.rows("auditFindings").at(row).cells.at(1); };
        QCOMPARE(cell(0).text, "Each sample comes as 2 identical copies");
        QCOMPARE(cell(1).text, "No pick is missing");
        const std::string counted = cell(1).note;
        EVENTUALLY(cell(1).note != counted);

        user.clickRow("auditFindings", 0);
        const PickKey key = user.selection().pick.value_or(PickKey{-1});
        const std::vector<PickTrace> picks =
            SessionReader(user.session()).picks(user.selection().step().value_or(-1));
        QVERIFY(std::ranges::count(picks, key.sample, &PickTrace::sample) > 0);
        const QWidget* page = user.find<GuardsPage>();
        QCOMPARE(page->size(), page->parentWidget()->size());
    }

    void theAuditIsBriefBesideAViolationAndSaysWhenItCannotLook() {
        const Scratch folder;
        const auto pipeline = synthetic(folder, std::string("nan_at = [5]\n") + kLogged);
        const auto session = test::recorded(pipeline);
        Database(session, Database::Access::Write)
            .execute(
                "UPDATE step_details SET picks = (SELECT picks FROM step_details WHERE step = 9) WHERE step "
                "= 12");
        WindowUser user;
        user.openSession(session);
        user.showPage(PageId::Guards);
        EVENTUALLY(user.find<HeadingLine>("auditHeading")->heading().title == "The audit found 2 faults");
        QCOMPARE(user.rows("auditFindings").size(), 2U);
        QCOMPARE(user.rows("auditFindings")[1].cells[0].text, "Repeated: 32 picks in epoch 1");
        user.clickRow("auditFindings", 1);
        QCOMPARE(user.selection().step(), 12);
        EVENTUALLY(user.text("auditAdvice").contains("came again at step 12"));
        const QWidget* page = user.find<GuardsPage>();
        QCOMPARE(page->size(), page->parentWidget()->size());

        user.openSession(test::recorded(pipeline, {"run.record=false"}));
        user.showPage(PageId::Guards);
        EVENTUALLY(user.sees("auditAdvice", "Steps were not recorded"));
    }

    void missingAndDamagedEvidenceIsExplained() {
        const Scratch folder;
        const auto session = test::recorded(synthetic(folder, std::string("nan_at = [5]\n") + kLogged));
        Database(session, Database::Access::Write)
            .execute_script(
                "UPDATE violations SET evidence = zeroblob(400) WHERE rowid = 1;"
                "UPDATE violations SET evidence_cid = '', evidence = NULL WHERE rowid = 2");
        WindowUser user;
        user.openSession(session);
        user.showPage(PageId::Guards);
        EVENTUALLY(user.sees("whyNoEvidence", "The values cannot be shown"));
        QVERIFY(user.text("whyNoEvidence").contains("damaged") && user.messages().isEmpty());
        user.clickRow("violations", 1);
        EVENTUALLY(user.sees("whyNoEvidence", "No evidence was kept"));
        QTest::keyClick(user.find<QWidget>("violations"), Qt::Key_Down);
        QTest::keyClick(user.find<QWidget>("violations"), Qt::Key_Return);
        EVENTUALLY(user.find<QWidget>("evidenceValues")->isVisible());
    }

    void aHundredThousandViolationsMakeAShortList() {
        const Scratch folder;
        const auto session = test::recorded(synthetic(folder, ""));
        Database(session, Database::Access::Write)
            .execute_script(
                "WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 99999) "
                "INSERT INTO violations (guard, step, message, sample, origin) "
                "SELECT 'labels', i, 'bad', i % 5000, 'f' || (i % 2) || '.npy[' || i || ']' FROM n");
        GuardLog log(session, {});
        const GuardReport all = log.refresh({}, {.violation = 54321});
        QCOMPARE(all.violations.rows.size(), GuardLog::kMostRows + 9);
        QCOMPARE(all.violations.rows[204].cells[1].text, "54,321");
        QCOMPARE(all.violations.rows.back().cells[1].text, "99,999");
        using Grouping = ViolationFilter::Grouping;
        QVERIFY(log.refresh({Grouping::Sample}, {}).violations.rows.size() < 450);
        QCOMPARE(log.refresh({Grouping::File}, {}).violations.heading.caption, "100,000 in 2 groups");
        QCOMPARE(log.refresh({.text = "step 77,777"}, {}).open->number, 77777);
        QCOMPARE(log.refresh({}, Selection::of_steps(40, 50)).open->number, 40);
    }

    void faultsOfAnyShapeAreFoundAndStayVisible() {
        std::vector<float> batch(std::size_t{5} * 3 * 200 * 300, 1);
        const std::int64_t bad = ((4 * 3 + 2) * 200 + 7) * 300 + 11;
        batch[bad] = batch[3] = INFINITY;
        const Evidence tiled({.guard = "finite"}, TensorBlock::from<float>(batch, {5, 3, 200, 300}), 0);
        QCOMPARE(tiled.summary(), "5×3×200×300 float32 · 2 of 900,000 not finite");
        QCOMPARE(tiled.next_bad(3, 1), bad);
        QCOMPARE(tiled.next_bad(3, -1), bad);
        QCOMPARE(tiled.line_label(bad / tiled.columns()), "4, 2, 7");
        QCOMPARE(tiled.element_under(tiled.spot_of(bad)), bad);
        const QImage small = decoded(tiled.pictures(90).at(0));
        QCOMPARE(small.size(), QSize(90, 40));
        QCOMPARE(small.pixel(31, 20), kRed);

        const std::vector<double> rows{NAN, 1, 2, 3, NAN, 1.05, 2.5, NAN};
        const TensorBlock pair =
            TensorBlock::from<double>(rows, {2, 4}).with_attribute(Violation::kPair, "x, y");
        QCOMPARE(Evidence({.guard = "purity"}, pair, 0.1).bad_count(), 3);
        const Evidence diverged({.guard = "divergence"}, pair, 0.1);
        QCOMPARE(diverged.bad_count(), 2);
        QCOMPARE(diverged.describe(2), "[2] 2 against 2.5");

        const std::vector<std::uint16_t> halves{0xC100, 0x0001, 0xFC00};
        const auto bytes = std::as_bytes(std::span(halves));
        const Evidence half({.guard = "finite"}, {{bytes.begin(), bytes.end()}, {Dtype::Float16, {3}}}, 0);
        QCOMPARE(half.text(0, 0) + " " + half.text(0, 1) + " " + half.text(0, 2), "-2.5 5.96e-08 -Inf");

        const Violation label{.guard = "labels", .field = "label", .element = 0};
        const Evidence scalar(label, TensorBlock::from<std::int64_t>(std::array<std::int64_t, 1>{12}, {}), 0);
        QVERIFY(scalar.is_bad(0) && scalar.pictures(90).empty());
        QCOMPARE(scalar.describe(0), "label is 12");
        VERIFY_CONTAINS(advice_for(label), "workload.classes");
    }
};

FEEDSCOPE_TEST(GuardsTest);

}  // namespace feedscope

#include "guards_test.moc"
