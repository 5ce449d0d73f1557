#include <QCheckBox>
#include <QSlider>
#include <set>

#include "feedscope/pages/tiers/tier_follower.h"
#include "feedscope/session/session_writer.h"
#include "fixtures.h"
#include "support/test_registry.h"
#include "widgets/tiers/dataset_map_view.h"
#include "widgets/tiers/occupancy_view.h"
#include "widgets/tiers/tiers_page.h"
#include "window_user.h"

namespace feedscope {
namespace {

namespace fs = std::filesystem;
using test::recorded;
using test::Scratch;
using test::synthetic;
using test::WindowUser;

constexpr std::int64_t kSamples = 256;
// Each of the three holds a part of the synthetic dataset.
const Overrides kSmallTiers{"loader.device=emulated", "tiers.vram=12KiB", "tiers.ram=16KiB",
                            "tiers.disk=8KiB"};

TierView look(const fs::path& session, const TierRequest& request) {
    TierFollower follower(session);
    for (;;) {
        if (TierView view = follower.look(request); view.progress.empty()) return view;
    }
}

// With a cell for each sample.
TierView after_step(const fs::path& session, std::int64_t step, MapOrder order = MapOrder::Number) {
    return look(session, {StepRange{step, step}, {order, 16, 16}});
}

Tier tier_of(const MapCell& cell) {
    return *std::find_if(kTiers.begin(), kTiers.end(), [&](Tier tier) { return cell.counts[tier] > 0; });
}

PerTier<std::int64_t> total_of(const DatasetMap& map) {
    PerTier<std::int64_t> total;
    for (const MapCell& cell : map.cells) total += cell.counts;
    return total;
}

std::int64_t number_in(const Cell& cell) {
    return qt(cell.text).remove(',').toLongLong();
}

// A session of one-step epochs, each with the trace that `trace_of` gives.
template <class Trace>
void script(const fs::path& file, const RunInfo& info, Trace trace_of) {
    Recorder recorder({});
    SessionWriter writer(file, info, recorder);
    for (std::int64_t step = 0; step < info.epochs; ++step) {
        BatchTrace trace = trace_of(step);
        trace.device = {kGiB, 0.61};
        recorder.add_step({.step = step, .epoch = step, .asked = now()}, std::move(trace));
    }
    recorder.end(RunStatus::Finished, "");
    writer.finish();
}

RunInfo scripted_run(std::int64_t epochs, std::int64_t samples) {
    return {.device = "cuda:0",
            .started_at = 1,
            .samples = samples,
            .epochs = epochs,
            .steps_per_epoch = 1,
            .batch_size = 1,
            .budget_bytes = {{2 * kGiB, kGiB, 0, 0}}};
}

class TiersUser : public WindowUser {
public:
    void open(const fs::path& session) {
        openSession(session);
        showPage(PageId::Tiers);
        EVENTUALLY(!lanes().empty());
    }
    const std::vector<OccupancyLane>& lanes() const { return find<OccupancyView>()->lanes(); }
    const DatasetMap& map() const { return find<DatasetMapView>()->map(); }
    bool seesStep(std::int64_t step) const {
        return text("mapMoment").endsWith(QString("step %1").arg(step));
    }
};

}  // namespace

class TiersTest : public QObject {
    Q_OBJECT

private slots:
    void theMapForetellsWhoServes_data() {
        QTest::addColumn<Overrides>("settings");
        QTest::addColumn<Tier>("filled");
        QTest::newRow("three tiers") << kSmallTiers << Tier::Vram;
        QTest::newRow("lru") << Overrides{"tiers.ram=40KiB", "tiers.disk=0", "tiers.policy=lru"} << Tier::Ram;
        QTest::newRow("resident") << Overrides{"loader.mode=resident"} << Tier::Ram;
        QTest::newRow("resident in VRAM")
            << Overrides{"loader.mode=resident", "loader.device=emulated"} << Tier::Vram;
    }
    void theMapForetellsWhoServes() {
        QFETCH(Overrides, settings);
        QFETCH(Tier, filled);
        const Scratch folder;
        const fs::path session = recorded(synthetic(folder, ""), settings);
        const SessionReader reader(session);
        for (std::int64_t step = 1; step < 24; ++step) {
            const DatasetMap map = after_step(session, step - 1).map;
            std::set<std::int64_t> evicted;  // by an earlier row of the same batch
            reader.for_each_moves(step, step + 1, [&](std::int64_t, const std::vector<Move>& moves) {
                for (const Move& move : moves) {
                    if (move.to == Tier::Source) evicted.insert(move.sample);
                }
            });
            for (const PickTrace& pick : reader.picks(step)) {
                if (pick.served != Tier::Source || !evicted.contains(pick.sample))
                    QCOMPARE(tier_of(map.cells.at(pick.sample)), pick.served);
            }
        }
        const PerTier<std::int64_t> samples = total_of(after_step(session, 23).map);
        const PerTier<std::int64_t> bytes = reader.occupancy().back().used_bytes;
        constexpr std::int64_t kSampleBytes = 8 * 8 * 4 + 8;
        QVERIFY(samples[filled] > 0 && samples.sum() == kSamples);
        for (const Tier tier : kKeepingTiers) QCOMPARE(samples[tier] * kSampleBytes, bytes[tier]);
    }

    void aKeptStageShowsOncePickedAndSkippedFilesShiftNothing() {
        const Scratch folder;
        const fs::path photos = test::photos(folder);
        write_file(test::photo(folder, 1), "not a picture");
        const Overrides settings{"tiers.disk_dir=" + (folder / "stage").string(),
                                 "tiers.ram=80KiB",
                                 "tiers.policy=fill",
                                 "source.on_error=skip",
                                 "loader.batch_size=8",
                                 "loader.shuffle=false"};
        for (const Tier first_served : {Tier::Source, Tier::Disk}) {
            const fs::path session = recorded(photos, settings);
            const SessionReader reader(session);
            QCOMPARE(reader.picks(2).at(0).served, first_served);
            QCOMPARE(tier_of(after_step(session, 1).map.cells.at(16)), Tier::Source);
            const DatasetMap map = after_step(session, 2).map;
            VERIFY_CONTAINS(map.remark, "only once it is picked");
            QVERIFY(total_of(map)[Tier::Ram] > 1 && total_of(map)[Tier::Disk] > 1);
            QCOMPARE(tier_of(map.cells.at(1)), Tier::Source);
            for (const std::int64_t step : {3, 4, 5}) {
                for (const PickTrace& pick : reader.picks(step))
                    QCOMPARE(tier_of(map.cells.at(pick.sample)), pick.served);
            }
        }
    }

    void byNextUseTheSamplesComeAsTheRunTookThem() {
        const Scratch folder;
        const fs::path session = recorded(
            synthetic(folder, ""), {"loader.augment=2", "loader.batch_size=48", "loader.drop_last=false"});
        const DatasetMap map = after_step(session, 7, MapOrder::NextUse).map;
        std::vector<std::int64_t> expected;
        SessionReader(session).for_each_picks(8, 22, [&](std::int64_t, const std::vector<PickTrace>& picks) {
            for (const PickTrace& pick : picks) {
                if (std::find(expected.begin(), expected.end(), pick.sample) == expected.end())
                    expected.push_back(pick.sample);
            }
        });
        std::vector<std::int64_t> shown;
        shown.reserve(map.cells.size());
        for (const MapCell& cell : map.cells)
            shown.push_back(cell.links[tier_of(cell)].selection.sample.value_or(-1));
        QCOMPARE(shown, expected);
        VERIFY_CONTAINS(map.cells.at(0).hover, "Next used at step 8\n");
        VERIFY_CONTAINS(map.cells.back().hover, "Next used at step 2");
    }

    void missesAddUpToTheSourcesPicks() {
        const Scratch folder;
        const fs::path session = recorded(synthetic(folder, ""), kSmallTiers);
        const std::vector<ListingRow> rows = after_step(session, 0).misses.rows;
        for (const EpochRecord& epoch : SessionReader(session).epochs()) {
            std::int64_t sum = 0;
            for (const ListingRow& row : std::span(rows).first(5))
                sum += number_in(row.cells.at(1 + epoch.epoch));
            QVERIFY(sum > 0);
            QCOMPARE(sum, epoch.served[Tier::Source]);
            QCOMPARE(number_in(rows.back().cells.at(1 + epoch.epoch)), sum);
            QCOMPARE(number_in(rows.front().cells.at(1 + epoch.epoch)), epoch.epoch == 0 ? kSamples : 0);
        }
    }

    void thinnedCheckpointsGiveEveryStepInAnyOrder() {
        // At each step a thousand samples arrive in RAM, and those of two steps before leave.
        constexpr std::int64_t kSteps = 600;
        const Scratch folder;
        script(folder / "s", scripted_run(kSteps, kSteps * 1000), [](std::int64_t step) {
            BatchTrace trace{.picks = {{.miss = MissReason::FirstUse}}};
            for (std::int64_t sample = step * 1000; sample < (step + 1) * 1000; ++sample) {
                trace.moves.push_back({sample, Tier::Ram});
                if (step >= 2) trace.moves.push_back({sample - 2000});
            }
            return trace;
        });
        const SessionReader reader(folder / "s");
        WhereaboutsHistory history(kSteps * 1000, 600 * kKiB);
        history.read_until(reader, 250);
        history.read_until(reader, kSteps);
        for (const std::int64_t step : {599, 1, 300, 301, 598, 299, 25, 450}) {
            const Whereabouts& whereabouts = history.after(reader, step);
            QCOMPARE(whereabouts.count((step - 1) * 1000, (step + 1) * 1000)[Tier::Ram], 2000);
            QCOMPARE(whereabouts.count(0, kSteps * 1000)[Tier::Source], kSteps * 1000 - 2000);
        }

        const TierView view = after_step(folder / "s", 412, MapOrder::NextUse);
        VERIFY_CONTAINS(view.map.heading.caption, "not known");
        const Chart served = view.served.many.value_or(Chart());
        QCOMPARE(served.columns.size(), 101U);
        QCOMPARE(served.columns.back().link, Link{Selection::of_steps(594, 599)});
        QCOMPARE(view.misses.columns.at(2).title, "Epoch 412");
        QCOMPARE(number_in(view.misses.rows.at(0).cells.at(3)), kSteps);
    }

    void theBudgetFollowsItsDecisions() {
        const Scratch folder;
        script(folder / "s", scripted_run(8, 4), [](std::int64_t step) {
            BatchTrace trace{.picks = {{}}, .used_bytes = {{1010 * kMiB}}};
            if (step == 1) trace.decisions = {{"vram", format_bytes(2 * kGiB), "there is room"}};
            if (step == 5)
                trace.decisions = {{"vram", format_bytes(1010 * kMiB), "cuda:0 ran out of memory"}};
            QTest::qSleep(5);
            return trace;
        });
        const std::vector<OccupancyLane> lanes = after_step(folder / "s", 7).lanes;
        const Chart& vram = lanes.at(0).chart;
        for (std::size_t i = 0; i < vram.columns.size(); ++i) {
            const bool lowered = vram.columns[i].link.value_or(Link()).selection.step() >= 5;
            QCOMPARE(vram.series.at(1).values[i], static_cast<double>(lowered ? 1010 * kMiB : 2 * kGiB));
        }
        QCOMPARE(vram.marks.size(), 8U + 1);
        QCOMPARE(vram.marks.back().label, "Lowered to 1,010 MiB at step 5: cuda:0 ran out of memory");
        QCOMPARE(lanes.at(1).chart.why_empty, "holds nothing of its 1.00 GiB");
        QCOMPARE(lanes.at(2).chart.why_empty, "off");
        QCOMPARE(lanes.at(4).figures.at(0), "61% busy");
    }

    void marksLeadToTheirStepsAndSamples() {
        const Scratch folder;
        const fs::path session =
            recorded(synthetic(folder, "[workload]\nkind = 'fixed'\nstep_ms = 10\n"), kSmallTiers);
        TiersUser user;
        user.open(session);
        const QWidget* page = user.find<TiersPage>();
        QCOMPARE(page->size(), page->parentWidget()->size());
        QCOMPARE(user.lanes().at(0).title, "VRAM, emulated");

        user.clickChart("ramLane", SessionReader(session).steps().at(11).start_s + 0.005);
        QCOMPARE(user.selection(), Selection::of_step(11));
        EVENTUALLY(user.seesStep(11));
        QCOMPARE(user.find<QSlider>("mapTime")->value(), 11);

        auto* map = user.find<DatasetMapView>();
        const std::int64_t per_cell = user.map().cells.at(0).counts.sum();
        QTest::mouseMove(user.window.windowHandle(), map->mapTo(&user.window, map->cellRect(9).center()));
        QTRY_VERIFY(QToolTip::text().contains(qt(user.map().cells.at(9).hover)));
        QTest::mouseClick(map, Qt::LeftButton, {}, map->cellRect(9).center());
        QVERIFY(user.selection().step() == 11 && user.selection().sample.value_or(0) / per_cell == 9);
        EVENTUALLY(user.map().selected == 9);
        QTest::keyClick(map, Qt::Key_Down);
        EVENTUALLY(user.map().selected == 10);

        user.clickRow("servedRows", 1);
        QCOMPARE(user.selection(), Selection::of_steps(8, 15));
        EVENTUALLY(user.seesStep(15));
        user.clickRow("misses", 0);
        QCOMPARE(user.selection().sample, SessionReader(session).picks(7).back().sample);
        QCOMPARE(user.selection().step(), 7);
    }

    void theInspectorWalksThroughACell() {
        const Scratch folder;
        TiersUser user;
        user.open(recorded(synthetic(folder, ""),
                           {"source.samples=4096", "loader.shuffle=false", "tiers.policy=fill",
                            "tiers.ram=528", "tiers.disk=0", "run.epochs=1"}));
        auto* map = user.find<DatasetMapView>();
        QTest::mouseClick(map, Qt::LeftButton, {}, map->cellRect(0).bottomLeft());
        EVENTUALLY(user.sees("samplePlace", "Sample 0 is in RAM"));
        QCOMPARE(user.rows("cellTiers").at(1).cells.at(1).text, "2");
        QVERIFY(user.sees("policyMeaning", "The tiers keep the first"));
        user.clickRow("cellTiers", 3);
        EVENTUALLY(user.sees("samplePlace", "Sample 2 is only in the source"));
        user.click("previousInCell");
        QCOMPARE(user.selection(), Selection::of_sample(1, 127));

        user.choose("mapOrder", "By n");
        EVENTUALLY(user.sees("cellExtent", "Due after the run, at step 128"));
    }

    void aDragOfTheSliderIsOneSelection() {
        const Scratch folder;
        TiersUser user;
        user.open(recorded(synthetic(folder, "")));
        auto* slider = user.find<QSlider>("mapTime");
        QTest::mousePress(slider, Qt::LeftButton, {}, slider->rect().center());
        QTest::mouseMove(slider, {1, 10});
        EVENTUALLY(user.seesStep(0));
        QCOMPARE(total_of(user.map())[Tier::Ram], 32);
        QVERIFY(user.selection().empty());
        QTest::mouseRelease(slider, Qt::LeftButton, {}, {1, 10});
        QCOMPARE(user.selection(), Selection::of_step(0));
        QTest::keyClick(slider, Qt::Key_Right);
        QCOMPARE(user.selection(), Selection::of_step(1));
        EVENTUALLY(total_of(user.map())[Tier::Ram] == 64);

        user.click("playMap");
        EVENTUALLY(user.selection() == Selection::of_step(23));
        user.press(QKeySequence("Alt+Left"));
        EVENTUALLY(user.seesStep(1));
    }

    void growsWithALiveRun() {
        const Scratch folder;
        TiersUser user;
        user.dropAndRun(synthetic(folder, test::kEndless));
        user.showPage(PageId::Tiers);
        auto* slider = user.find<QSlider>("mapTime");
        EVENTUALLY(slider->value() > 0);
        QTest::keyClick(slider, Qt::Key_Home);
        const int steps = slider->maximum();
        EVENTUALLY(slider->maximum() > steps + 40 && user.find<ChartView>("served")->isVisible());
        auto* live = user.find<QCheckBox>("mapLive");
        QVERIFY(user.seesStep(0) && !live->isChecked());
        QTest::mouseClick(live, Qt::LeftButton, {}, {6, live->height() / 2});
        EVENTUALLY(total_of(user.map())[Tier::Ram] == kSamples);
        user.clickChart("served", 2.5);
        QCOMPARE(user.selection(), Selection::of_steps(16, 23));
        user.click("stop");
        EVENTUALLY(user.seesTheEnd("Stopped"));
    }

    void saysWhyItIsEmpty() {
        const Scratch folder;
        TiersUser user;
        user.open(recorded(synthetic(folder, ""), {"tiers.ram=0", "tiers.disk=0", "loader.device=cpu"}));
        QCOMPARE(user.lanes().at(0).chart.why_empty, "no CUDA device");
        VERIFY_CONTAINS(user.map().why_empty, "Every tier is off");
        QCOMPARE(number_in(user.rows("misses").at(4).cells.at(1)), kSamples);

        user.open(recorded(synthetic(folder, ""), {"run.record=false"}));
        VERIFY_CONTAINS(user.map().why_empty, "run.record");
        QVERIFY(user.rows("misses").empty() && user.rows("servedRows").size() == 3);
        QCOMPARE(user.messages(), "");
    }
};

FEEDSCOPE_TEST(TiersTest);

}  // namespace feedscope

#include "tiers_test.moc"
