#include "feedscope/device/device_info.h"
#include "feedscope/device/host_memory.h"
#include "support/helpers.h"
#include "support/test_registry.h"

namespace feedscope::test {

class DeviceTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void theEmulatedDeviceIsNeverChosenAutomatically() {
        QCOMPARE(find_device("auto").kind, why_no_cuda().empty() ? DeviceKind::Cuda : DeviceKind::Cpu);
        QCOMPARE(find_device("emulated").kind, DeviceKind::Emulated);
    }

    void aCardWithoutADriverIsNoticed() {
        const Scratch root;
        root.write("sys/bus/pci/devices/a/vendor", "0x10de\n");
        root.write("sys/bus/pci/devices/a/class", "0x040300\n");
        QVERIFY(!has_nvidia_card(root.path()));
        root.write("sys/bus/pci/devices/a/class", "0x030200\n");
        QVERIFY(has_nvidia_card(root.path()));
    }

    void pooledMemoryReturnsOnlyWithItsLastReference() {
        HostPool pool;
        Memory first = pool.allocate(1000);
        const std::byte* const address = first.get();
        Memory copy = std::exchange(first, {});
        const Memory other = pool.allocate(1000);
        QVERIFY(other.get() != address);
        copy.reset();
        QCOMPARE(pool.allocate(1000).get(), address);
    }
};

FEEDSCOPE_TEST(DeviceTest);

}  // namespace feedscope::test

#include "device_test.moc"
