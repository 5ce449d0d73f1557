#include "feedscope/prefetch/device_transfer.h"
#include "feedscope/tensor/torch_framework.h"
#include "support/datasets.h"
#include "support/devices.h"
#include "support/helpers.h"
#include "support/test_registry.h"

namespace feedscope::test {
namespace {

Cost uploads_of(DataLoader& loader, std::uint64_t epoch) {
    Cost uploads;
    for (const Batch& batch : loader.epoch(epoch)) {
        if (!equals_reference(loader.recipe(), batch)) throw std::logic_error("a wrong batch");
        uploads += batch.trace().costs[Task::Upload];
    }
    return uploads;
}

}  // namespace

// The way of a batch through a device with its own memory.
class CardTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void initTestCase_data() {
        QTest::addColumn<QString>("device");
        for (const char* device : {"emulated", "cuda"}) QTest::newRow(device) << device;
    }
    void init() {
        QFETCH_GLOBAL(const QString, device);
        SKIP_WITHOUT_CUDA(device == "cuda");
        device_ = device.toStdString();
    }

    void aBatchBeyondItsStagingBudgetGoesInSlices() {
        constexpr std::int64_t kBudget = 2 * DeviceTransfer::kSliceBytes;
        const auto get = [](std::int64_t index) {
            return std::vector{at::full({6 * kMiB}, index, at::kInt)};
        };
        const std::shared_ptr<Device> device = open_device(find_device(device_), torch_framework(), kBudget);
        DataLoader loader = loader_of(14, get)
                                .batch_size(7)
                                .device(device)
                                .vram(Budget::bytes(100 * kMiB))
                                .ram({})
                                .disk({})
                                .build();
        QCOMPARE(uploads_of(loader, 0).bytes, 14 * 24 * kMiB);
        QCOMPARE_LT(uploads_of(loader, 1).bytes, 14 * 24 * kMiB);
        QCOMPARE_LE(device->pinned_bytes(), kBudget);
        QCOMPARE(device->pinned_bytes() > 0, device_ == "cuda");
    }

    void onlyWhatTheCropsReadIsUploaded() {
        const DataLoader::Builder builder = DataLoader::from_reader(noise_pictures(8, 200))
                                                .device(device_)
                                                .batch_size(8)
                                                .steps({{"random_crop", {{"size", {16}}}}});
        DataLoader without_pool = DataLoader::Builder(builder).vram({}).build();
        // The picture, its mask, and a tag that is padded to 16 bytes.
        QCOMPARE(uploads_of(without_pool, 0).bytes, 8 * (3 * 256 + 256 + 16));
        QCOMPARE(uploads_of(without_pool, 1).bytes, 8 * (3 * 256 + 256 + 16));
        DataLoader with_pool = builder.build();
        QCOMPARE_GT(uploads_of(with_pool, 0).bytes, 8 * 4 * 200 * 200);
        QCOMPARE(uploads_of(with_pool, 1).bytes, 0);
    }

    void aBatchMayHaveMoreRowsThanOneLaunch() {
        constexpr std::int64_t kRows = 66'000;
        const auto get = [](std::int64_t index) { return std::vector{at::scalar_tensor(index, at::kLong)}; };
        DataLoader loader =
            loader_of(kRows, get).device(device_).batch_size(kRows).shuffle(false).end_epoch(1).build();
        const at::Tensor rows = (*loader.epoch(0).next())[0].cpu();
        QCOMPARE(rows[kRows - 1].item<std::int64_t>(), kRows - 1);
        QCOMPARE(rows.sum().item<std::int64_t>(), kRows * (kRows - 1) / 2);
    }

    void everyFormatOfOutputEqualsTheCpus() {
        for (const OutputDtype dtype : {OutputDtype::Auto, OutputDtype::Float16, OutputDtype::BFloat16}) {
            DataLoader::Builder builder = DataLoader::from_reader(noise_pictures(6, 40))
                                              .steps(chains_to_try().front())
                                              .batch_size(6)
                                              .output_dtype(dtype)
                                              .channels_last(true);
            const at::Tensor expected = (*builder.device("cpu").build().epoch(0).next())[0];
            QVERIFY((*builder.device(device_).build().epoch(0).next())[0].cpu().equal(expected));
        }
    }

private:
    std::string device_;
};

FEEDSCOPE_TEST(CardTest);

}  // namespace feedscope::test

#include "card_test.moc"
