#include <cmath>

#include "cut_text.h"
#include "fixtures.h"
#include "support/test_registry.h"
#include "widgets/views/probe_panel.h"
#include "widgets/views/sample_pane.h"
#include "widgets/views/survey_pane.h"
#include "widgets/views/view_sheet.h"
#include "window_user.h"

namespace feedscope {
namespace {

class Surveyor : public test::WindowUser {
public:
    explicit Surveyor(const std::string& transforms) {
        test::photos(folder);
        folder.write("recipe.toml",
                     "transform = [" + transforms + "]\nsource.path = 'photos'\nloader.batch_size = 8\n");
    }

    void begin() {
        drop(folder / "recipe.toml");
        EVENTUALLY(can("run"));
        showPage(PageId::Views);
        click("survey");
        EVENTUALLY(sheet().isVisible() && find<SurveyPane>()->result().is_complete);
    }

    ViewSheet& sheet() const { return *find<ViewSheet>("surveySheet"); }
    const std::vector<ViewTile>& tiles() const { return sheet().tiles(); }
    const Heading& heading() const { return find<HeadingLine>("surveyHeading")->heading(); }
    double figure(std::size_t tile) const { return std::stod(tiles().at(tile).figure); }
    QString histograms() const {
        QStringList names;
        for (const ChartView* chart : find<SurveyPane>()->findChildren<ChartView*>()) {
            if (chart->isVisible()) names << chart->objectName().mid(6);
        }
        return names.join(' ');
    }

    test::Scratch folder;
};

}  // namespace

class SurveyTest : public QObject {
    Q_OBJECT

private slots:
    void theWorstCropsOfAThousandComeFirstAndGoOnceTheScaleIsMended() {
        Surveyor user("{op = 'random_resized_crop', size = 16, scale = [0.01, 1]}, {op = 'horizontal_flip'}");
        user.begin();
        QCOMPARE(user.heading().title, "1,000 views");
        QVERIFY(user.figure(0) < 2 && user.figure(999) > 85);
        for (std::size_t i = 1; i < 1000; ++i) QVERIFY(user.figure(i - 1) <= user.figure(i));
        QVERIFY(test::paintedText(user.sheet()).contains(qt(user.tiles()[0].figure)));
        QCOMPARE(user.histograms(), "0.scale 0.ratio 0.top 0.left 0.height 0.width 1.flipped");

        // The lab has the same box for the worst, and Back leads to the survey.
        const PickKey worst = user.tiles()[0].key;
        QTest::mouseClick(&user.sheet(), Qt::LeftButton, {}, user.sheet().tileRect(0).center());
        const auto* lab = user.find<SamplePane>();
        EVENTUALLY(lab->isVisible() && lab->study()->key == worst);
        QVERIFY(std::stod(lab->study()->transforms.at(1).drawn.back().second) <= 0.02);
        user.press(Qt::ALT | Qt::Key_Left);
        QVERIFY(user.sheet().isVisible() && user.tiles().size() == 1000);

        user.clickChart("drawn.0.scale", 0.02);
        const auto smallest = user.tiles().size();
        QCOMPARE(user.heading().caption, fmt::format("0 to 0.05: {} views", smallest));
        QVERIFY(smallest > 25 && smallest < 90 && user.figure(smallest - 1) <= 5);
        user.click("allViews");
        QVERIFY(user.tiles().size() == 1000 && user.figure(smallest) >= 5);

        user.click("transform.0:fold");
        auto* scale = user.find<QWidget>("transform.0.scale");
        QTest::mouseClick(scale, Qt::LeftButton);
        QTest::keySequence(scale, QKeySequence::SelectAll);
        QTest::keyClicks(scale, "0.4, 1\r");
        EVENTUALLY(user.tiles().size() == 1000 && user.figure(0) > 38);
        QVERIFY(std::ranges::find(user.tiles(), worst, &ViewTile::key) != user.tiles().end());
        QVERIFY(user.find<ChartView>("drawn.0.scale")->chart().columns.front().from >= 0.35);
        QVERIFY(user.session().empty());
    }

    void theFlattestAndTheMostErasedAreWhatTheirPixelsSay() {
        Surveyor user(
            "{op = 'resize', size = [20, 20]}, {op = 'color_jitter', contrast = 0.9}, "
            "{op = 'random_erasing', scale = [0.02, 0.6], p = 0.3}, {op = 'normalize', mean = 0.5, std = "
            "0.1}");
        user.begin();
        // Nothing is cropped.
        QCOMPARE(user.find<QComboBox>("surveyOrder")->currentText(), "Least contrast");
        for (const std::size_t tile : {0, 999}) {
            const std::vector<std::uint8_t>& pixels = user.tiles()[tile].sight->picture.pixels;
            std::array<double, 3> means{};
            double variance = 0;
            for (std::size_t i = 0; i < pixels.size(); ++i) means[i % 3] += pixels[i] / 400.0;
            for (std::size_t i = 0; i < pixels.size(); ++i)
                variance += std::pow(pixels[i] - means[i % 3], 2) / 1200;
            QVERIFY(std::abs(user.figure(tile) - std::sqrt(variance)) < 0.6);
        }
        QVERIFY(user.figure(0) < user.figure(999) / 5);

        user.choose("surveyOrder", "Most");
        const std::vector<std::uint8_t>& pixels = user.tiles()[0].sight->picture.pixels;
        QVERIFY(user.figure(0) > 50 && user.figure(999) == 0);
        QVERIFY(std::abs(static_cast<double>(std::ranges::count(pixels, 0)) / 12 - user.figure(0)) < 5);
        QVERIFY(user.histograms().startsWith("1.contrast_factor 2."));
        QCOMPARE(user.rows("surveyTimes").size(), 4U);
    }

    void samplesThatGiveNoViewComeFirstWithTheReason() {
        Surveyor user("{op = 'random_crop', size = 61}, {op = 'gaussian_noise'}");
        write_file(test::photo(user.folder, 3), "");
        user.begin();
        // Four more are a row too low.
        QVERIFY(user.sees("viewNotice", "No view could be made of 5 samples"));
        QString reasons;
        for (std::size_t i = 0; i < 5; ++i) reasons += qt(user.tiles()[i].hover());
        QVERIFY(reasons.contains("Unreadable") && reasons.count("at least 61×61") == 4 &&
                user.tiles()[5].sight);
        QCOMPARE(user.histograms(), "0.top 0.left");
    }

    void aSlowSurveyCanBeStopped() {
        Surveyor user("");
        user.drop(test::synthetic(user.folder, "read_ms = 100\n"));
        EVENTUALLY(user.can("run"));
        user.showPage(PageId::Views);
        user.click("survey");
        EVENTUALLY(!user.tiles().empty());
        user.click("stopSurvey");
        QVERIFY(!user.find<QWidget>("stopSurvey")->isVisible());
        QVERIFY(user.sees("viewNotice",
                          QString("Computed from %1 of the 256 samples").arg(user.tiles().size() / 4)));
    }

    void noLabelIsCutInAnyMode() {
        Surveyor user(
            "{op = 'random_resized_crop', size = 16}, {op = 'horizontal_flip'}, {op = 'color_jitter', "
            "brightness = 0.4, saturation = 0.4}, {op = 'normalize', mean = 0.5, std = 0.2}, {op = "
            "'random_erasing'}");
        user.begin();
        QWidget& page = *user.find<SurveyPane>()->parentWidget();
        for (const QSize size : {QSize(1280, 720), QSize(1440, 900)}) {
            user.window.resize(size);
            user.click("survey");
            QCOMPARE(test::cutTexts(page).join('\n'), "");
            user.click("wholeBatch");
            EVENTUALLY(user.find<QWidget>("batchSheet")->isVisible() && user.sees("viewNotice", "Computed"));
            QCOMPARE(test::cutTexts(page).join('\n'), "");
            user.click("oneSample");
            EVENTUALLY(user.find<SamplePane>()->isVisible());
            // So many cards scroll sideways.
            const QRegularExpression others("^(?!.* in afterEachStep: .* is clipped$)");
            QCOMPARE(test::cutTexts(page).filter(others).join('\n'), "");
            QCOMPARE(test::cutTexts(*user.find<ProbePanel>()).join('\n'), "");
        }
    }
};

FEEDSCOPE_TEST(SurveyTest);

}  // namespace feedscope

#include "survey_test.moc"
