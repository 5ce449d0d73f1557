#include <QCheckBox>
#include <cmath>
#include <cstring>
#include <numeric>

#include "feedscope/block/npy_writer.h"
#include "feedscope/output/dump.h"
#include "fixtures.h"
#include "support/test_registry.h"
#include "widgets/views/probe_panel.h"
#include "widgets/views/sample_pane.h"
#include "widgets/views/transform_cards.h"
#include "widgets/views/view_sheet.h"
#include "window_user.h"

namespace feedscope {
namespace {

namespace fs = std::filesystem;
using test::Scratch;

constexpr int kSide = 16;
constexpr int kBatch = 8;

// 24 photos with 2 views each, in 2 epochs of 6 steps.
fs::path photoPipeline(const Scratch& folder) {
    test::photos(folder);
    folder.write("lab.toml", R"(# Cats and dogs
[source]
path = "photos"
[loader]
batch_size = 8
augment = 2
[run]
epochs = 2

[[transform]]
op = "random_resized_crop"
size = 16
scale = [0.1, 0.4]  # close up

[[transform]]
op = "horizontal_flip"

[[transform]]
op = "normalize"
mean = 0.5
std = 0.25
)");
    return folder / "lab.toml";
}

// Red is twice the column and green twice the row, so a pixel tells where it came from.
fs::path rampPipeline(const Scratch& folder, const std::string& steps) {
    Picture ramp{3, 80, 120};
    for (int y = 0; y < ramp.height; ++y) {
        for (int x = 0; x < ramp.width; ++x)
            ramp.pixels.insert(ramp.pixels.end(), {std::uint8_t(2 * x), std::uint8_t(2 * y), 255});
    }
    test::write_picture(folder / "ramp/0.png", ramp);
    folder.write("ramp.toml", "transform = [" + steps + "]\n[source]\npath = 'ramp'\n");
    return folder / "ramp.toml";
}

template <class Element>
std::vector<Element> lastElementsOf(const fs::path& npy, std::size_t count) {
    const std::string bytes = read_file(npy);
    std::vector<Element> elements(count);
    std::memcpy(elements.data(), &bytes[bytes.size() - count * sizeof(Element)], count * sizeof(Element));
    return elements;
}

class LabUser : public test::WindowUser {
public:
    void openLab(const fs::path& file) {
        drop(file);
        EVENTUALLY(window.workspace().pipeline());
        showPage(PageId::Views);
        EVENTUALLY(shows("0:0:0"));
    }

    const SampleStudy* study() const { return find<SamplePane>()->study(); }
    bool shows(const std::string& key) const {
        return find<SamplePane>()->isVisible() && study() && study()->key.to_string() == key;
    }
    ViewSheet* grid() const { return find<ViewSheet>("viewGrid"); }
    ViewSheet* batch() const { return find<ViewSheet>("batchSheet"); }
    TransformCard* card(std::size_t step) const { return find<TransformCards>()->cards().at(step); }
    bool isTold(const QString& start) const { return sees("viewNotice", start); }
    QString probed() const { return find<QWidget>("probeValues")->accessibleName(); }
    std::string drawn(std::size_t step, const std::string& name) const {
        const DrawnParameters& lines = card(step)->view().drawn;
        return std::map(lines.begin(), lines.end())[name];
    }

    void type(const QString& field, const QString& text) {
        auto* editor = find<QWidget>(field);
        QTest::mouseClick(editor, Qt::LeftButton);
        QTest::keyClick(editor, Qt::Key_A, Qt::ControlModifier);
        QTest::keyClicks(editor, text);
        QTest::keyClick(editor, Qt::Key_Return);
    }
    void goTo(const std::string& key) {
        type("viewKey", qt(key));
        EVENTUALLY(shows(key));
    }
    void toggle(const QString& box) {
        auto* check = find<QCheckBox>(box);
        QTest::mouseClick(check, Qt::LeftButton, {}, {6, check->height() / 2});
    }
    static void clickTile(ViewSheet* sheet, std::size_t index) {
        QTest::mouseClick(sheet, Qt::LeftButton, {}, sheet->tileRect(index).center());
    }
    void probe(std::size_t step, const QPointF& share) {
        QTest::mouseClick(card(step), Qt::LeftButton, {}, pointIn(card(step)->pictureRect(), share));
    }
};

}  // namespace

class ViewsTest : public QObject {
    Q_OBJECT

private slots:
    void aSpikeInTheLossLeadsToTheBatchAndToEachStepOfAView() {
        const Scratch folder;
        const fs::path pipeline = photoPipeline(folder);
        LabUser user;
        user.openSession(test::recorded(pipeline, {"workload.kind=mlp"}));
        const StepRecord worst =
            std::ranges::max(SessionReader(user.session()).steps(), {}, &StepRecord::loss);
        user.clickChart("loss", static_cast<double>(worst.step) + 0.5);
        user.showPage(PageId::Views);
        const std::vector<ViewTile>& tiles = user.batch()->tiles();
        EVENTUALLY(tiles.size() == kBatch && tiles.back().sight);

        dump({open_pipeline(pipeline, {}), folder / "dump", static_cast<std::uint64_t>(worst.epoch),
              worst.step % 6, 1},
             RunControl());
        constexpr int kArea = kSide * kSide;
        const auto rows = lastElementsOf<float>(folder / "dump/image.npy", kBatch * 3 * kArea);
        const auto labels = lastElementsOf<std::int64_t>(folder / "dump/label.npy", kBatch);
        const auto level = [&](int row, int channel, int pixel) {
            return qRound((rows[(row * 3 + channel) * kArea + pixel] * 0.25 + 0.5) * 255);
        };
        const QImage screen = user.batch()->grab().toImage();
        for (int row = 0; row < kBatch; ++row) {
            QCOMPARE(tiles[row].label, std::to_string(labels[row]));
            for (int i = 0; i < 3 * kArea; ++i)
                QCOMPARE(int{tiles[row].sight->picture.pixels[i]}, level(row, i % 3, i / 3));
            const QRect tile = user.batch()->tileRect(row);
            const QRect picture(tile.topLeft(), QSize(tile.width(), tile.width()));
            constexpr int kPixel = 9 * kSide + 4;
            QCOMPARE(screen.pixelColor(pointIn(picture, {4.5 / kSide, 9.5 / kSide})),
                     QColor(level(row, 0, kPixel), level(row, 1, kPixel), level(row, 2, kPixel)));
        }

        const PickKey key = tiles[5].key;
        user.clickTile(user.batch(), 5);
        QCOMPARE(user.selection(), Selection::of_pick(key, worst.step));
        EVENTUALLY(user.shows(key.to_string()));
        const View view = make_view(open_pipeline(pipeline, {}), key);
        std::map window(view.transforms[0].parameters.begin(), view.transforms[0].parameters.end());
        QCOMPARE(user.drawn(1, "left, top"), window["left"] + ", " + window["top"]);
        QCOMPARE(user.drawn(1, "width, height"), window["width"] + ", " + window["height"]);
        QCOMPARE(user.drawn(2, "flipped"), view.transforms[1].parameters[0].second);
        QCOMPARE(user.card(2)->view().array->sight.type.to_string(), "3×16×16 uint8");
        QVERIFY(user.card(3)->isVisible() && user.card(3)->view().array->bytes == view.bytes);

        // The run had two epochs, of the four in the grid.
        for (const ViewTile& tile : user.grid()->tiles()) {
            QCOMPARE(tile.delivery.has_value(), tile.key.epoch < 2);
            if (!tile.delivery) continue;
            QCOMPARE(SessionReader(user.session()).picks(tile.delivery->step)[tile.delivery->row].sample,
                     key.sample);
        }
        user.click("wholeBatch");
        QCOMPARE(user.selection(), Selection::of_step(worst.step));
        const int by = worst.step == 0 ? 1 : -1;
        user.click(by > 0 ? "nextView" : "previousView");
        EVENTUALLY(tiles[0].delivery->step == worst.step + by);
    }

    void editsRedrawAtOnceAndLeaveTheOtherDraws() {
        const Scratch folder;
        LabUser user;
        user.openLab(test::recorded(photoPipeline(folder)));
        const auto pixels = [&] { return user.grid()->grab().toImage(); };
        const auto area = [&] {
            const RawBox& box = user.grid()->tiles()[0].box;
            return (box.right - box.left) * (box.bottom - box.top) / (60 * 80);
        };
        const QImage recorded = pixels();
        QVERIFY(area() < 0.42);

        user.type("card.0.scale", "0.6, 0.7");
        EVENTUALLY(user.isTold("Edited: not what the run saw"));
        QVERIFY(pixels() != recorded);
        QVERIFY(area() > 0.58 && area() < 0.72);

        user.click("viewOffer");
        EVENTUALLY(pixels() == recorded);
        QVERIFY(!user.find<QLineEdit>("card.0.scale")->isEnabled());
        user.click("viewOffer");
        EVENTUALLY(area() > 0.58);

        user.type("card.0.scale", "2, 1");
        QVERIFY(user.isTold("Not changed: "));
        QVERIFY(user.text("viewNotice").contains("expected [smallest, largest]"));
        QCOMPARE(user.window.workspace().pipeline()->transform[0].parameters.at("scale"),
                 (std::vector{0.6, 0.7}));

        user.click("viewKey");
        QCOMPARE(user.find<QLineEdit>("card.0.scale")->text(), "0.6, 0.7");

        const auto flips = [&] {
            std::string drawn;
            for (int epoch = 11; epoch >= 0; --epoch) {
                user.goTo(fmt::format("0:0:{}", epoch));
                drawn += user.drawn(2, "flipped");
            }
            return drawn;
        };
        const std::string with_crop = flips();
        QVERIFY(with_crop.find("yes") != std::string::npos && with_crop.find("no") != std::string::npos);
        user.toggle("card.0.enabled");
        EVENTUALLY(!user.card(1)->view().array);
        QCOMPARE(user.card(2)->view().array->sight.type.to_string(), "3×60×80 uint8");
        QCOMPARE(flips(), with_crop);

        user.click("wholeBatch");
        const std::vector<ViewTile>& tiles = user.batch()->tiles();
        EVENTUALLY(user.batch()->isVisible() && tiles.back().sight &&
                   user.isTold("Edited: not what the run saw"));
        QCOMPARE(tiles.back().sight->picture.width, 80);
        QVERIFY(tiles.back().delivery && tiles[0].match == ViewTile::Match::Unknown);
        user.click("viewOffer");
        EVENTUALLY(tiles.back().sight && tiles.back().sight->picture.width == kSide);
    }

    void aBatchBeforeAnyRunIsTheOneThatTheRunDelivers() {
        const Scratch folder;
        LabUser user;
        user.openLab(photoPipeline(folder));
        const std::vector<ViewTile>& tiles = user.batch()->tiles();
        const auto shown = [&] {
            std::string rows;
            for (const ViewTile& tile : tiles)
                rows += fmt::format("{}={} ", tile.key.to_string(), tile.checksum);
            return rows;
        };
        const auto turnToTheSecondEpoch = [&] {
            for (int step = 0; step < 7; ++step) user.click("nextView");
            EVENTUALLY(tiles.size() == kBatch && tiles.back().sight && tiles[0].key.epoch == 1);
        };
        user.click("wholeBatch");
        turnToTheSecondEpoch();
        QVERIFY(user.isTold("Computed from the open pipeline"));
        const std::string planned = shown();

        user.click("run");
        EVENTUALLY(user.seesTheEnd("Finished"));
        user.showPage(PageId::Views);
        user.window.navigator().select(Selection::of_step(7));
        EVENTUALLY(tiles.size() == kBatch && tiles.back().sight && tiles[0].delivery &&
                   tiles[0].delivery->step == 7);
        QCOMPARE(shown(), planned);

        user.type("loader.batch_size", "4");
        EVENTUALLY(tiles.size() == 4 &&
                   user.isTold("Edited: not what the run saw. You changed the batches."));
    }

    void editsAreSavedWithTheCommentsIntact() {
        const Scratch folder;
        const fs::path pipeline = photoPipeline(folder);
        const QString before = qt(read_file(pipeline));
        LabUser user;
        user.openLab(pipeline);
        user.type("card.0.scale", "0.6, 0.7");
        user.toggle("card.1.enabled");
        EVENTUALLY(!user.card(2)->view().enabled);
        user.press(QKeySequence("Ctrl+S"));
        EVENTUALLY(qt(read_file(pipeline)) != before);
        QCOMPARE(qt(read_file(pipeline)), QString(before)
                                              .replace("[0.1, 0.4]", "[0.6, 0.7]")
                                              .replace("flip\"\n", "flip\"\nenabled = false\n"));

        // An edit from elsewhere redraws the page too.
        user.click("viewGrid");
        user.press(QKeySequence("Ctrl+Z"));
        EVENTUALLY(user.card(2)->view().array);
        QVERIFY(user.find<QCheckBox>("card.1.enabled")->isChecked());
    }

    void boxesAndTheProbeFollowResizesFlipsAndPadding() {
        const Scratch folder;
        LabUser user;
        user.openLab(rampPipeline(folder,
                                  "{op = 'resize', size = 40}, {op = 'horizontal_flip', p = 1}, "
                                  "{op = 'random_crop', size = 30, padding = 10}"));
        int padded = 0;
        for (const ViewTile& tile : user.grid()->tiles()) {
            // A pixel of the view is two of the raw picture wide, and padding has no blue.
            QRect seen;
            const std::vector<std::uint8_t>& pixels = tile.sight->picture.pixels;
            for (std::size_t i = 0; i < pixels.size(); i += 3) {
                if (pixels[i + 2] > 0) seen |= QRect(pixels[i] / 4 * 2, pixels[i + 1] / 4 * 2, 2, 2);
            }
            padded += seen.size() != QSize(60, 60);
            const RawBox& box = tile.box;
            QCOMPARE(QRectF(QPointF(box.left, box.top), QPointF(box.right, box.bottom)), QRectF(seen));
        }
        QVERIFY(padded > 0);

        user.probe(2, {10.5 / 60, 20.5 / 40});
        QVERIFY2(user.probed().startsWith("Before it 197 81 255\nAfter it 197 81 255"),
                 qPrintable(user.probed()));
        QTest::keyClick(user.card(2), Qt::Key_Right);
        QVERIFY(user.probed().contains("After it 193 81 255"));
        user.probe(0, {0.5, 0.5});
        QCOMPARE(user.find<QWidget>("histogramFigures")->accessibleName(),
                 "Mean 119.0 79.0 255.0\nStd 69.3 46.2 0.0\nAt 0 0.8% 1.2% 0.0%\nAt 255 0.0% 0.0% 100.0%");

        user.choose("viewBoxes", "All");
        auto* raw = user.find<RawPicture>();
        QCOMPARE(raw->boxes().size(), 12U);
        QVERIFY(user.grid()->visibleRegion().boundingRect().contains(user.grid()->tileRect(11)));
        const RawPicture::Box other = raw->boxes()[10];
        QTest::mouseClick(raw, Qt::LeftButton, {}, raw->rectOf(other).bottomRight() - QPoint(8, 8));
        QCOMPARE(user.selection(), other.link.selection);
    }

    void keysAreTypedTurnedCopiedAndSaved() {
        const Scratch folder;
        const fs::path pipeline = photoPipeline(folder);
        LabUser user;
        user.openLab(pipeline);
        user.type("viewKey", "3:1");
        QVERIFY(user.isTold("Not a key: expected a key as SAMPLE:REPEAT:EPOCH"));
        user.type("viewKey", "24:0:0");
        QVERIFY(user.isTold("There is no key 24:0:0: samples go from 0 to 23"));
        QVERIFY(user.selection().empty());

        user.goTo("22:1:5001");
        QCOMPARE(user.grid()->tiles().size(), 8U);
        user.click("nextView");
        EVENTUALLY(user.shows("23:1:5001"));
        QVERIFY(!user.find<QWidget>("nextView")->isEnabled());
        user.click("earlierEpochs");
        EVENTUALLY(user.shows("23:1:4997"));
        for (const Qt::Key key : {Qt::Key_Up, Qt::Key_Right, Qt::Key_Return})
            QTest::keyClick(user.grid(), key);
        EVENTUALLY(user.shows("23:0:4998"));

        user.click("copyKey");
        QCOMPARE(QApplication::clipboard()->text(), "23:0:4998");
        user.click("saveView");
        user.answerDialog(folder / "saved.npy");
        EVENTUALLY(user.messages().contains("saved.npy"));
        const View view = make_view(open_pipeline(pipeline, {}), {23, 0, 4998, 42});
        QVERIFY(read_file(folder / "saved.npy") == npy_bytes(view.type, view.bytes.data()));
    }

    void aReplacedOrUnreadablePhotoIsFlagged() {
        const Scratch folder;
        const fs::path session = test::recorded(photoPipeline(folder));
        const ViewRecord stored = SessionReader(session).latest_views()[2];
        LabUser user;
        user.openLab(session);
        user.goTo(stored.key.to_string());
        QVERIFY(user.isTold("Verified"));
        QVERIFY(!user.find<QWidget>("recordedView")->isVisible());

        const fs::path file = test::photo(folder, static_cast<int>(stored.key.sample));
        user.showPage(PageId::Overview);
        test::write_picture(file, test::wavy_picture(60, 80, 99));
        user.showPage(PageId::Views);
        EVENTUALLY(user.isTold("Mismatch"));
        QVERIFY(user.text("viewNotice").endsWith(qt(file.filename().native()) + " was modified."));
        QVERIFY(user.find<QWidget>("recordedView")->isVisible());
        user.click("wholeBatch");
        EVENTUALLY(user.batch()->isVisible() && user.isTold("Mismatch"));
        for (const ViewTile& tile : user.batch()->tiles()) {
            QCOMPARE(tile.match, tile.key.sample == stored.key.sample ? ViewTile::Match::Differs
                                                                      : ViewTile::Match::Verified);
        }

        user.goTo(fmt::format("{}:0:7", stored.key.sample));
        QVERIFY(user.isTold("May not be what the run saw"));
        write_file(file, "not a picture");
        user.goTo(fmt::format("{}:0:8", stored.key.sample));
        QVERIFY(user.isTold("Cannot read "));
    }

    void dataOfAnotherSizeIsDoubted() {
        const Scratch folder;
        const fs::path session = test::recorded(photoPipeline(folder));
        fs::remove(test::photo(folder, 0));
        const ViewRecord stored = std::ranges::min(SessionReader(session).latest_views(), {},
                                                   [](const ViewRecord& view) { return view.key.sample; });
        LabUser user;
        user.openLab(session);
        user.goTo(fmt::format("{}:0:9", stored.key.sample));
        QVERIFY(user.isTold("May not be what the run saw"));
        QVERIFY(user.text("viewNotice").contains(" has changed from "));

        // Where the session has no origin, only the size tells.
        const RunData data(open_pipeline(session, {}).source);
        QCOMPARE(doubt_about(*data.reader(), 3, SessionReader(session).info(), ""),
                 "the data has gone from 24 to 23 samples");
    }

    void withoutTheDataStoredThumbnailsShow() {
        const Scratch folder;
        const fs::path session = test::recorded(photoPipeline(folder));
        const std::vector<ViewRecord> stored = SessionReader(session).views();
        fs::remove_all(folder / "photos");
        std::int64_t bare = 10;
        while (std::ranges::count(stored, bare, &ViewRecord::step) > 0) --bare;
        LabUser user;
        user.openSession(session);
        user.clickChart("steps", static_cast<double>(bare) + 0.5);
        user.showPage(PageId::Views);
        EVENTUALLY(user.isTold("No thumbnail was stored here, and the data is not at"));
        user.click("viewOffer");
        QCOMPARE(user.selection(), Selection::of_step(bare + 1));
        EVENTUALLY(
            user.isTold("Showing stored thumbnails: the data is not at " + qt(folder.path().native())));

        const ViewRecord& first = *std::ranges::find(stored, bare + 1, &ViewRecord::step);
        const QColor expected = QImage::fromData(QByteArrayView(first.thumbnail)).pixelColor(4, 9);
        const auto colour_in = [](QWidget* widget, const QRect& picture) {
            return widget->grab().toImage().pixelColor(pointIn(picture, {4.5 / kSide, 9.5 / kSide}));
        };
        const QRect tile = user.batch()->tileRect(0);
        QCOMPARE(colour_in(user.batch(), {tile.topLeft(), QSize(tile.width(), tile.width())}), expected);
        user.clickTile(user.batch(), 0);
        EVENTUALLY(user.shows(first.key.to_string()));
        QVERIFY(user.isTold("Showing stored thumbnails"));
        QCOMPARE(colour_in(user.find<RawPicture>(), user.find<RawPicture>()->pictureRect()), expected);
    }

    void aStepThatFailsCanStillBeEdited() {
        const Scratch folder;
        LabUser user;
        user.openLab(
            rampPipeline(folder, "{op = 'random_crop', size = 30}, {op = 'expression', value = 'x'}"));
        user.type("card.0.size", "100");
        EVENTUALLY(user.text("viewNotice").contains("expected a picture of at least 100×100"));
        QVERIFY(!user.grid()->tiles()[0].sight);
        user.type("card.0.size", "80, 120");
        user.type("card.1.value", "1 / (x - 255)");
        EVENTUALLY(user.grid()->tiles()[0].sight && user.grid()->tiles()[0].sight->non_finite == 80 * 120);
        QVERIFY(user.probed().endsWith(" Inf"));
    }

    void otherDataShowsAsPlotsHeatMapsAndText() {
        const Scratch folder;
        std::vector<float> values(2 * 48);
        std::iota(values.begin(), values.end(), 0.0F);
        values[7] = NAN;
        const std::vector<std::int64_t> tokens{5, 6, 7, 8, 9, 10};
        folder.write("arrays/a_vector.npy", npy_bytes({Dtype::Float32, {2, 48}}, values.data()));
        folder.write("arrays/matrix.npy", npy_bytes({Dtype::Float32, {2, 6, 8}}, values.data()));
        folder.write("arrays/tokens.npy", npy_bytes({Dtype::Int64, {2, 3}}, tokens.data()));
        LabUser user;
        user.openLab(folder / "arrays");
        const auto* plot = user.find<ChartView>("rawPlot");
        QVERIFY(plot->isVisible());
        QCOMPARE(plot->chart().columns[40].hover, "Element 40: 40.00");
        QCOMPARE(plot->chart().marks.size(), 1U);
        QCOMPARE(plot->chart().marks[0].detail, "Element 7: NaN");

        const auto form = [&] { return user.grid()->tiles()[0].sight->form; };
        user.choose("viewField", "m");
        EVENTUALLY(form() == Sight::Form::HeatMap);
        auto* raw = user.find<RawPicture>();
        const QImage map = raw->grab().toImage();
        QCOMPARE(map.pixelColor(pointIn(raw->pictureRect(), {7.5 / 8, 0.5 / 6})), QColor(Qt::red));
        QCOMPARE(map.pixelColor(pointIn(raw->pictureRect(), {0.5 / 8, 0.5 / 6})), QColor(68, 1, 84));
        user.probe(0, {2.5 / 8, 1.5 / 6});
        QCOMPARE(user.probed(), "As stored 10.00\nModel input 10.00");

        QTest::keyClick(user.find<QComboBox>("viewField"), Qt::Key_Down);
        EVENTUALLY(form() == Sight::Form::Text);
        QCOMPARE(user.grid()->tiles()[0].sight->text, "5, 6, 7");
    }

    void aMixedRowIsVerifiedAndNamesItsPartner() {
        const Scratch folder;
        const fs::path pipeline = photoPipeline(folder);
        folder.write("lab.toml", read_file(pipeline) +
                                     "[[transform]]\nop = 'mixup'\np = 0\n[[transform]]\nop = 'cutmix'\n");
        LabUser user;
        user.openSession(test::recorded(pipeline, {"workload.kind=mlp", "loader.output_dtype=bfloat16"}));
        // The last step's views are always stored.
        user.clickChart("loss", static_cast<double>(SessionReader(user.session()).step_count()) - 0.5);
        user.showPage(PageId::Views);
        const std::vector<ViewTile>& tiles = user.batch()->tiles();
        EVENTUALLY(tiles.size() == kBatch && user.isTold("Verified"));
        const PickKey key = tiles[0].key;
        const std::string partner = tiles.back().key.to_string();
        VERIFY_CONTAINS(tiles[0].hover(), "Mixed with " + partner + " (cutmix, lambda ");

        user.clickTile(user.batch(), 0);
        EVENTUALLY(user.shows(key.to_string()) && user.isTold("Verified"));
        QCOMPARE(user.drawn(4, "applied"), "no");
        QCOMPARE(user.drawn(5, "partner"), partner);
        const Pipeline narrow = open_pipeline(pipeline, {"loader.output_dtype=bfloat16"});
        QVERIFY(user.card(5)->view().array->bytes == make_view(narrow, key).bytes);

        // Beyond the run, the batch is the pipeline's.
        user.goTo("3:1:7");
        QVERIFY(user.card(5)->view().array->bytes == make_view(narrow, {3, 1, 7, key.seed}).bytes);
        user.type("card.3.p", "0.5");
        EVENTUALLY(user.isTold("transform.4 (cutmix): a batch gets at most one mix"));
    }

    void aLiveRunFillsInTheTiersWithoutRecomputing() {
        const Scratch folder;
        LabUser user;
        user.dropAndRun(
            test::synthetic(folder, "[workload]\nkind = 'fixed'\nstep_ms = 40\n[run]\nepochs = 999\n"));
        EVENTUALLY(user.window.workspace().overview());
        user.click("pause");
        user.showPage(PageId::Views);
        const std::int64_t epoch = SessionReader(user.session()).step_count() / 8 + 3;
        user.goTo(fmt::format("9:0:{}", epoch));
        const auto tile = [&] { return user.study()->tiles[user.study()->chosen]; };
        const std::shared_ptr<const Sight> sight = tile().sight;
        QVERIFY(sight && !tile().delivery);
        user.click("pause");
        EVENTUALLY(tile().delivery);
        QCOMPARE(tile().delivery->step / 8, epoch);
        QVERIFY(tile().sight == sight);
        QVERIFY(user.isTold("Recomputed") || user.isTold("Verified"));
    }
};

FEEDSCOPE_TEST(ViewsTest);

}  // namespace feedscope

#include "views_test.moc"
