#include "feedscope/base/error.h"
#include "feedscope/block/tensor_block.h"
#include "support/helpers.h"
#include "support/test_registry.h"

namespace feedscope::test {
namespace {

const std::vector<float> kSix{0, 1, 2, 3, 4, 5};

}  // namespace

class BlockTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void contentIdsAreFrozen() {
        const std::string hello = "bafkreifzjut3te2nhyekklss27nh3k72ysco7y32koao5eei66wof36n5e";
        QCOMPARE(Cid::of("hello world").to_string(), hello);
        QVERIFY(Cid::parse(hello) == Cid::of("hello world"));
        QCOMPARE(TensorBlock::from<float>(kSix, {2, 3}).cid().to_string(),
                 "bafkreihcyctrkefvhfg7o5z3mp5v6vbxfocmgvsom6arxxt5mzn6ej4xnu");
        for (const std::string& bad :
             {std::string(), hello + "a", hello.substr(1), "bafybei" + hello.substr(7)})
            VERIFY_CONTAINS(message_of<DataError>([&] { Cid::parse(bad); }), "expected a CIDv1");
    }

    void everyDtypeHasANameAndASize() {
        const std::map<std::string, std::int64_t> sizes{
            {"float32", 4}, {"float16", 2}, {"float64", 8}, {"int8", 1},     {"int32", 4}, {"int64", 8},
            {"uint8", 1},   {"uint32", 4},  {"bool", 1},    {"bfloat16", 2}, {"int16", 2}, {"uint16", 2}};
        for (const auto& [name, size] : sizes) {
            const Dtype dtype = dtype_named(name).value_or(Dtype::Float64);
            QCOMPARE(name_of(dtype), name);
            QCOMPARE(size_of(dtype), size);
        }
        QVERIFY(!dtype_named("complex64"));
        QVERIFY(dtype_of<std::uint16_t>() == Dtype::UInt16 && dtype_of<double>() == Dtype::Float64 &&
                dtype_of<bool>() == Dtype::Bool);
    }

    void shapesCountTheirElements() {
        QVERIFY(Shape().is_scalar() && Shape().element_count() == 1 && !Shape().is_vector());
        QVERIFY(Shape({7}).is_vector() && (Shape{2, 0}).is_matrix() && (Shape{2, 0}).element_count() == 0);
        QCOMPARE((Shape{2, 3, 4}).rank(), 3U);
        VERIFY_CONTAINS(message_of<ConfigError>([] { return Shape{1LL << 40, 1LL << 40}; }), "too large");
    }

    void theBytesMustMatchTheType() {
        VERIFY_CONTAINS(message_of<LayoutError>([] { TensorBlock::from<float>(kSix, {7}); }),
                        "expected 28 bytes for a block of 7 float32, found 24");
        const TensorBlock block = TensorBlock::from<float>(kSix, {6});
        QCOMPARE(block.to_vector<float>(), kSix);
        VERIFY_CONTAINS(message_of<LayoutError>([&] { block.to_vector<std::int32_t>(); }),
                        "expected a block of int32, found float32");
    }

    void theIdIsOfTheBytesAlone() {
        const TensorBlock block =
            TensorBlock::from<float>(kSix, {6}).with_name("w").with_attribute("unit", "m");
        const TensorBlock matrix = block.reshape({3, 2});
        QVERIFY(matrix.bytes().data() == block.bytes().data() && matrix.cid() == block.cid() &&
                matrix.verify());
        QVERIFY(matrix.metadata() == (BlockMetadata{{Dtype::Float32, {3, 2}}, "w", {{"unit", "m"}}}));
        VERIFY_CONTAINS(message_of<LayoutError>([&] { block.reshape({4}); }),
                        "cannot reshape 6 (6 elements) to 4 (4)");

        std::vector bytes(block.bytes().begin(), block.bytes().end());
        QVERIFY(TensorBlock(bytes, {Dtype::UInt8, {24}}).cid() == block.cid());
        bytes[9] ^= std::byte{1};
        QVERIFY(!TensorBlock(bytes, block.metadata(), block.cid()).verify());
    }

    void metadataRoundTripsThroughJson() {
        for (const BlockMetadata& metadata :
             {BlockMetadata{}, BlockMetadata{{Dtype::BFloat16, {0, 5}}, "\"é\"\n", {{"", "x"}, {"k", "{}"}}}})
            QVERIFY(BlockMetadata::from_json(metadata.to_json()) == metadata);
        for (const char* bad : {"", "[]", R"({"dtype": "int3", "shape": [], "attributes": {}})",
                                R"({"dtype": "int8", "shape": [-1], "attributes": {}})"})
            VERIFY_CONTAINS(message_of<DataError>([&] { BlockMetadata::from_json(bad); }),
                            "a block's metadata");
    }
};

FEEDSCOPE_TEST(BlockTest);

}  // namespace feedscope::test

#include "block_test.moc"
