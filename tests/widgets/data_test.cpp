#include "cut_text.h"
#include "feedscope/block/cid.h"
#include "fixtures.h"
#include "support/test_registry.h"
#include "widgets/data/sample_grid.h"
#include "widgets/views/sample_pane.h"
#include "window_user.h"

namespace feedscope {

namespace fs = std::filesystem;
using test::photo;
using test::Scratch;
using test::WindowUser;

class DataTest : public QObject {
    Q_OBJECT

private slots:
    void aCheckFindsWhatWasPlantedAndLeadsToIt() {
        const Scratch folder;
        test::photos(folder);
        write_file(photo(folder, 3), "");
        write_file(photo(folder, 20), read_file(photo(folder, 1)));
        WindowUser user;
        user.drop(folder / "photos");
        EVENTUALLY(user.can("run"));
        user.showPage(PageId::Data);
        auto* grid = user.find<SampleGrid>();
        EVENTUALLY(grid->count() == test::kPhotos && grid->tileOf(3));
        QVERIFY(grid->tileOf(3)->picture.isNull() && grid->tileOf(2)->label.contains("cats"));

        user.click("check");
        EVENTUALLY(user.sees("dataVerdict", "1 unreadable, 1 duplicate group, 1 with different labels."));
        QCOMPARE(user.rows("classes").at(0).cells[2].text, "11");
        QCOMPARE(user.rows("sizes").size(), 7U);
        user.clickRow("findings", 0);
        EVENTUALLY(user.text("block").contains("03.jpg"));

        user.choose("dataFilter", "Dup");
        QVERIFY(grid->count() == 2 && grid->sampleAt(1) == 20);
        QTest::mouseClick(grid->viewport(), Qt::LeftButton, {}, grid->tileRect(0).center());
        EVENTUALLY(user.text("block").contains("3×61×80 uint8"));
        const QStringList first = user.text("block").split('\n');
        QTest::keyClick(grid, Qt::Key_Right);
        EVENTUALLY(user.text("inspected") == "Sample 20" && user.text("block").split('\n') != first);
        QCOMPARE(user.text("block").split('\n').first(), first.first());
        QTest::keyClick(grid, Qt::Key_Return);
        QCOMPARE(user.window.navigator().page(), PageId::Views);
    }

    void oddPicturesAndCopiesAreFoundAndEachRowFilters() {
        const Scratch folder;
        for (int i = 0; i < 8; ++i) {
            test::write_picture(folder / fmt::format("set/train/{}/Photo{}.png", i < 5 ? "cats" : "dogs", i),
                                test::wavy_picture(90, 120, i));
        }
        test::write_picture(folder / "set/train/dogs/again.jpg", test::wavy_picture(90, 120, 6));
        test::write_picture(folder / "set/train/dogs/grey.jpg",
                            {1, 90, 120, std::vector<std::uint8_t>(90 * 120, 77)});
        test::write_picture(folder / "set/train/dogs/icon.png", test::wavy_picture(12, 12, 20));
        test::write_picture(folder / "set/val/cats/new.png", test::wavy_picture(90, 120, 21));
        test::write_picture(folder / "set/val/cats/seen.png", test::wavy_picture(90, 120, 2));
        test::write_picture(folder / "more/cats/a.jpg", test::wavy_picture(90, 120, 3));
        WindowUser user;
        user.drop(folder / "set");
        EVENTUALLY(user.can("run"));
        user.showPage(PageId::Data);
        auto* grid = user.find<SampleGrid>();
        const auto shown = [&] {
            QStringList samples;
            for (std::int64_t place = 0; place < grid->count(); ++place)
                samples << QString::number(grid->sampleAt(place));
            return samples.join(' ');
        };
        auto* search = user.find<QLineEdit>("dataSearch");
        QTest::keyClicks(search, "DOGS/p");
        EVENTUALLY(shown() == "5 6 7");
        QTest::keySequence(search, QKeySequence::SelectAll);
        QTest::keyClicks(search, "train");
        EVENTUALLY(grid->count() == 0);

        user.click("check");
        EVENTUALLY(user.sees("dataVerdict", "1 also in val, 1 nearly equal to another, 1 blank, 1 tiny."));
        QVERIFY(user.text("dataDetail").endsWith("Compared with 2 samples of val."));
        for (int row = 0; const char* samples : {"2 -1", "8 6", "9", "10"}) {
            user.clickRow("findings", row++);
            QCOMPARE(shown(), samples);
            QCOMPARE(user.selection().sample, grid->sampleAt(0));
        }
        user.clickRow("findings", 0);
        EVENTUALLY(grid->tileOf(-1) && grid->tileOf(-1)->tip.contains("val/cats/seen.png"));
        QCOMPARE(grid->tileOf(-1)->picture, grid->tileOf(2)->picture);
        QCOMPARE(test::cutTexts(*grid->parentWidget()->parentWidget()).join('\n'), "");
        user.clickRow("sizes", 1);
        QCOMPARE(shown() + user.find<QComboBox>("dataFilter")->currentText(), "10Size 12×12");
        user.clickRow("classes", 1);
        QCOMPARE(shown(), "5 6 7 8 9 10");
        QTest::keyClicks(search, ".jpg");
        EVENTUALLY(shown() == "8 9");

        user.click("checkAgainst");
        user.answerDialog(folder / "more");
        EVENTUALLY(user.sees("dataVerdict", "1 nearly equal to one in more, "));
    }

    void theLevelsGoIntoThePipelineAndTheContentIdIsOfTheBytes() {
        const Scratch folder;
        const std::string rows{0, 0, 0, 0, '\xFF', '\xFF', '\xFF', '\xFF'};
        test::write_idx(folder / "a-images-idx3-ubyte", {2, 2, 2}, rows);
        test::write_idx(folder / "a-labels-idx1-ubyte", {2}, {0, 1});
        write_file(folder / "p.toml", "[source]\npath = 'a-images-idx3-ubyte'\n");
        WindowUser user;
        user.drop(folder / "p.toml");
        EVENTUALLY(user.can("run"));
        user.showPage(PageId::Data);
        user.click("check");
        EVENTUALLY(user.sees("dataVerdict", "2 blank."));
        user.click("useLevels");
        const StepSettings& step = user.window.workspace().pipeline()->transform.at(0);
        QVERIFY(step.parameters.at("mean") == std::vector{0.5} &&
                step.parameters.at("std") == std::vector{0.5});

        QTest::keyClick(user.find<SampleGrid>(), Qt::Key_End);
        EVENTUALLY(
            user.text("block").contains(qt(Cid::of(std::as_bytes(std::span(rows).last(4))).to_string())));
    }

    void viewsDrawsAMaskOverItsPictureAndEveryStepsDraws() {
        const Scratch folder;
        test::write_picture(folder / "images/a.png", {3, 8, 8, std::vector<std::uint8_t>(8 * 8 * 3, 100)});
        Picture mask{1, 8, 8, std::vector<std::uint8_t>(8 * 8)};
        mask.pixels[0] = 1;
        test::write_picture(folder / "masks/a.png", mask);
        folder.write("p.toml",
                     R"(transform = [{op = "vertical_flip", p = 1}, {op = "color_jitter", hue = 0.1},
    {op = "gaussian_blur", kernel_size = 3}, {op = "random_affine", degrees = 9, scale = [0.5, 0.9]},
    {op = "gaussian_noise"}, {op = "random_erasing", p = 1}]
source = {path = "images", masks = "masks"})");
        WindowUser user;
        user.drop(folder / "p.toml");
        EVENTUALLY(user.can("run"));
        user.showPage(PageId::Views);
        const auto* pane = user.find<SamplePane>();
        EVENTUALLY(pane->study() && pane->study()->transforms.back().array);
        const auto tinted_rows = [&](std::size_t step) {
            const std::vector<std::uint8_t>& pixels =
                pane->study()->transforms.at(step).array->sight.masked.pixels;
            std::string rows;
            for (std::size_t at = 0; at < pixels.size(); at += 3)
                rows += pixels[at] != 100 ? std::to_string(at / 24) : "";
            return rows;
        };
        QCOMPARE(tinted_rows(0) + tinted_rows(1), "07");
        for (const TransformView& step : std::span(pane->study()->transforms).subspan(1))
            QVERIFY2(!step.drawn.empty() && step.drawn[0].first != "minimum", step.title.c_str());
        QCOMPARE(pane->study()->transforms[3].drawn.at(0).first, "blur_sigma");
        QCOMPARE(user.find<QLineEdit>("card.3.center")->text(), "middle");

        user.choose("viewField", "mask");
        EVENTUALLY(pane->study()->field == "mask");
        QCOMPARE(pane->study()->transforms.size(), 3U);
        QCOMPARE(tinted_rows(0), "");
    }

    void aLongCheckCanBeStoppedAndMissingDataSaysSo() {
        const Scratch folder;
        write_file(folder / "slow.toml", "[source]\nkind = 'synthetic'\nsamples = 1000000\nread_ms = 5\n");
        write_file(folder / "lost.toml", "[source]\npath = 'elsewhere'\n");
        WindowUser user;
        user.drop(folder / "slow.toml");
        EVENTUALLY(user.can("run"));
        user.showPage(PageId::Data);
        user.click("check");
        EVENTUALLY(user.text("dataDetail").endsWith("of 1,000,000 samples"));
        user.click("check");
        EVENTUALLY(user.sees("dataDetail", "Stopped: "));

        user.drop(folder / "lost.toml");
        EVENTUALLY(user.sees("dataVerdict", "The data cannot be opened"));
        QCOMPARE(user.find<SampleGrid>()->count(), 0);
    }
};

FEEDSCOPE_TEST(DataTest);

}  // namespace feedscope

#include "data_test.moc"
