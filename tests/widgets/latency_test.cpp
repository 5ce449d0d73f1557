#include <QSpinBox>
#include <cmath>
#include <set>

#include "feedscope/session/session_writer.h"
#include "fixtures.h"
#include "support/helpers.h"
#include "support/test_registry.h"
#include "widgets/latency/latency_page.h"
#include "window_user.h"

namespace feedscope {
namespace {

using test::kMs;

namespace fs = std::filesystem;
using test::recorded;
using test::Scratch;
using test::synthetic;
using test::WindowUser;
using Measure = LatencyMeasure;

// Two epochs of 101 steps, each of which begins with a paused one that would outdo all others. Step n of an
// epoch waits n ms, or 2n in the second. In the first, sample n takes n ms to read and a tenth to decode; in
// the second, odd steps need the disk and even ones only RAM.
fs::path scripted(const Scratch& folder) {
    fs::path file = folder / "scripted.feedscope";
    Recorder recorder({});
    SessionWriter writer(file,
                         {.device = "cpu",
                          .started_at = 1,
                          .seed = 7,
                          .samples = 101,
                          .epochs = 2,
                          .steps_per_epoch = 101,
                          .batch_size = 2},
                         recorder);
    for (std::int64_t step = 0; step < 202; ++step) {
        const auto [epoch, place] = std::div(step, std::int64_t{101});
        const auto n = static_cast<std::uint32_t>(place == 0 ? 9999 : place);
        const Nanoseconds wait = n * (epoch + 1) * kMs;
        const PickTrace second =
            epoch == 0 ? PickTrace{place, 0, Tier::Source, MissReason::NoRoom, n * 1000, n * 100}
                       : PickTrace{place, 0, n % 2 == 1 ? Tier::Disk : Tier::Ram};
        recorder.add_step({step, epoch, now(), wait, kMs, wait + kMs, {}, place == 0},
                          {.ready = 3 * wait,
                           .picks = {{.served = Tier::Ram}, second},
                           .spans = {{.work = {{0, kMs}}}, {.worker = 1, .work = {{0, wait}}}}});
    }
    recorder.end(RunStatus::Finished, "");
    writer.finish();
    return file;
}

LatencyView look(const fs::path& session, const LatencyRequest& request) {
    LatencyFollower follower(session);
    for (;;) {
        if (LatencyView view = follower.look(request); view.progress.empty()) return view;
    }
}

QString line(const std::vector<ListingRow>& rows, std::size_t row) {
    if (row >= rows.size()) return {};
    QStringList texts;
    for (const Cell& cell : rows[row].cells) texts << qt(cell.text);
    return texts.join(' ');
}

}  // namespace

class LatencyTest : public QObject {
    Q_OBJECT

private slots:
    void percentilesAreThoseOfTheStepsThatWereNotPaused() {
        const Scratch folder;
        const fs::path session = scripted(folder);
        const LatencyView whole = look(session, {});
        QCOMPARE(line(whole.measures.rows, 0), "Loop's wait 200 67.0 160 196 200");
        QCOMPARE(line(whole.measures.rows, 1), "Request to ready 200 201 480 588 600");
        QCOMPARE(line(whole.measures.rows, 3), "Decode 200 68.0 161 197 201");
        QCOMPARE(line(whole.measures.rows, 7), "Sample read 100 50.0 90.0 99.0 100");
        QCOMPARE(line(whole.by_epoch.rows, 1), "1 100 100 180 198 200");
        QCOMPARE(line(whole.by_tier.rows, 0), "VRAM 0 — — — —");
        QCOMPARE(line(whole.by_tier.rows, 2), "Disk 50 98.0 178 198 198");
        QCOMPARE(line(whole.by_tier.rows, 3), "Source 100 50.0 90.0 99.0 100");
        VERIFY_CONTAINS(whole.scope, "2 left out");

        const LatencyView part = look(session, {StepRange{11, 20}, Measure::SampleDecode});
        QCOMPARE(line(part.measures.rows, 8), "Sample decode 10 1.50 1.90 2.00 2.00");
        QCOMPARE(line(part.slowest.rows, 0), "20:0:0 20.0 2.00 No room");
        QCOMPARE(line(part.by_epoch.rows, 0), "0 100 5.00 9.00 9.90 10.0");
        QCOMPARE(part.histogram.marks.at(0).x, std::log10(1.5));
    }

    void aRealRunAgreesWithItsSummaryAndItsPicks() {
        const Scratch folder;
        const fs::path session =
            recorded(synthetic(folder, "read_ms = 1\n"), {"tiers.ram=32KiB", "tiers.disk=0"});
        const LatencyView view = look(session, {});
        const SessionReader reader(session);
        for (const EpochRecord& epoch : reader.epochs()) {
            QCOMPARE(view.by_epoch.rows.at(epoch.epoch).cells.at(2).text, format_figure(epoch.wait_p50_ms));
            QCOMPARE(view.by_epoch.rows.at(epoch.epoch).cells.at(4).text, format_figure(epoch.wait_p99_ms));
        }
        std::vector<double> reads_ms;
        reader.for_each_picks(0, 24, [&](std::int64_t, const std::vector<PickTrace>& picks) {
            for (const PickTrace& pick : picks) {
                if (pick.served == Tier::Source) reads_ms.push_back(pick.read_us / 1000.0);
            }
        });
        std::sort(reads_ms.begin(), reads_ms.end());
        const std::vector<Cell>& read = view.measures.rows.at(7).cells;
        QCOMPARE(read.at(1).text, std::to_string(reads_ms.size()));
        QVERIFY(std::abs(std::stod(read.at(2).text) / reads_ms[(reads_ms.size() - 1) / 2] - 1) < 0.011);
        QCOMPARE(read.at(5).text, format_figure(reads_ms.back()));
        std::set<std::optional<std::int64_t>> samples;
        for (const ListingRow& row : view.slowest.rows) samples.insert(row.sample);
        QCOMPARE(samples.size(), SourceReads::kSlowest);
    }

    void barsAndSamplesLeadToTheirSlowest() {
        const Scratch folder;
        WindowUser user;
        user.openSession(scripted(folder));
        user.showPage(PageId::Latency);
        const Chart& histogram = user.find<ChartView>("histogram")->chart();
        EVENTUALLY(!histogram.columns.empty());
        const QWidget* page = user.find<LatencyPage>();
        QCOMPARE(page->size(), page->parentWidget()->size());
        // That bar runs from 121 to 147 ms.
        user.clickChart("histogram", std::log10(133));
        QCOMPARE(user.selection(), Selection::of_step(101 + 73));

        user.clickRow("latencyMeasures", 6);
        EVENTUALLY(histogram.why_empty.starts_with("This took no"));
        QTest::keyClick(user.find<ListingView>("latencyMeasures"), Qt::Key_Down);
        EVENTUALLY(histogram.heading.title == "Sample read");
        user.clickChart("histogram", std::log10(11));
        QCOMPARE(user.selection(), Selection::of_pick({12, 0, 0, 7}, 12));
        user.clickRow("slowestSamples", 1);
        QCOMPARE(user.selection(), Selection::of_pick({99, 0, 0, 7}, 99));
    }

    void theScopeIsAnEpochOrTheSelectedRange() {
        const Scratch folder;
        WindowUser user;
        user.openSession(scripted(folder));
        user.showPage(PageId::Latency);
        const auto waits = [&] { return line(user.rows("latencyMeasures"), 0); };
        EVENTUALLY(waits().contains(" 200 67.0"));
        user.choose("latencyScope", "One");
        EVENTUALLY(waits().endsWith(" 100 50.0 90.0 99.0 100"));
        QTest::keyClick(user.find<QSpinBox>("latencyEpoch"), Qt::Key_Up);
        EVENTUALLY(waits().endsWith(" 100 100 180 198 200"));
        QVERIFY(user.rows("slowestSamples").empty());

        user.clickRow("latencyByEpoch", 0);
        QCOMPARE(user.selection(), Selection::of_steps(0, 100));
        EVENTUALLY(waits().endsWith(" 100 50.0 90.0 99.0 100"));
        user.clickRow("slowestSamples", 0);
        QCOMPARE(user.find<QComboBox>("latencyScope")->currentText(), "Selected steps 0 to 100");
    }

    void growsWithALiveRun() {
        const Scratch folder;
        WindowUser user;
        user.dropAndRun(synthetic(folder, test::kEndless));
        user.showPage(PageId::Latency);
        EVENTUALLY(!user.rows("latencyByEpoch").empty());
        const std::size_t epochs = user.rows("latencyByEpoch").size();
        EVENTUALLY(user.rows("latencyByEpoch").size() > std::min<std::size_t>(epochs, 99));
        user.click("stop");
        EVENTUALLY(user.seesTheEnd("Stopped"));
        EVENTUALLY(user.text("latencyScopeSize") ==
                   qt(format_counted(SessionReader(user.session()).step_count(), "step")));
    }

    void saysWhyItIsEmpty() {
        const Scratch folder;
        const fs::path pipeline = synthetic(folder, "");
        VERIFY_CONTAINS(look(recorded(pipeline, {"run.record=false"}), {}).measures.why_empty, "run.record");
        const LatencyView resident =
            look(recorded(pipeline, {"loader.mode=resident"}), {{}, Measure::SampleRead});
        QVERIFY(resident.slowest.rows.empty());
        VERIFY_CONTAINS(resident.histogram.why_empty, "No sample");
    }
};

FEEDSCOPE_TEST(LatencyTest);

}  // namespace feedscope

#include "latency_test.moc"
