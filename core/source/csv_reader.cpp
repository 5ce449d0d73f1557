#include "feedscope/source/csv_reader.h"

#include <csv.h>
#include <fmt/format.h>
#include <unicode/ucnv.h>

#include <algorithm>
#include <array>
#include <deque>
#include <utility>

#include "feedscope/base/text.h"
#include "feedscope/base/units.h"
#include "feedscope/source/data_files.h"

namespace feedscope {
namespace {

constexpr std::int64_t kPiece = 64 * kKiB;
constexpr std::int64_t kLongestRow = 64 * kMiB;
constexpr std::size_t kMostColumns = std::size_t{1} << 20;

// A file as pieces of UTF-8.
class TextPieces {
public:
    explicit TextPieces(const std::string& file) : file_(file), size_(file_.size()) {
        std::int32_t mark = 0;
        const char* encoding = ucnv_detectUnicodeSignature(bytes_.data(), fill(), &mark, &status_);
        offset_ = mark;
        from_.adoptInstead(ucnv_open(encoding != nullptr ? encoding : "UTF-8", &status_));
        to_.adoptInstead(ucnv_open("UTF-8", &status_));
        ucnv_setToUCallBack(from_.getAlias(), UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr, &status_);
        if (U_FAILURE(status_))
            throw DataError(file, std::string("cannot decode it: ") + u_errorName(status_));
    }

    const std::string& name() const { return file_.name(); }
    std::int64_t offset() const { return offset_; }
    bool has_ended() const { return has_ended_; }
    // If so, the last piece ended where the damage starts.
    bool is_damaged() const { return U_FAILURE(status_); }

    std::string_view next() {
        const std::int32_t got = fill();
        offset_ += got;
        has_ended_ = got < kPiece || offset_ >= size_;
        const char* source = bytes_.data();
        char* target = text_.data();
        ucnv_convertEx(to_.getAlias(), from_.getAlias(), &target, text_.data() + text_.size(), &source,
                       source + got, pivot_.data(), &pivot_source_, &pivot_target_,
                       pivot_.data() + pivot_.size(), 0, static_cast<UBool>(has_ended_), &status_);
        return {text_.data(), target};
    }

private:
    std::int32_t fill() {
        return static_cast<std::int32_t>(file_.read_at(offset_, std::as_writable_bytes(std::span(bytes_))));
    }

    OpenFile file_;
    std::int64_t size_;
    std::int64_t offset_ = 0;
    bool has_ended_ = false;
    std::vector<char> bytes_ = std::vector<char>(kPiece);
    std::vector<char> text_ = std::vector<char>(5 * kPiece);  // no encoding grows more than fourfold
    UErrorCode status_ = U_ZERO_ERROR;
    icu::LocalUConverterPointer from_;
    icu::LocalUConverterPointer to_;
    std::array<UChar, 1024> pivot_{};
    UChar* pivot_source_ = pivot_.data();
    UChar* pivot_target_ = pivot_.data();
};

}  // namespace

std::size_t CsvRow::used_width() const {
    return cells.rend() -
           std::find_if(cells.rbegin(), cells.rend(), [](const std::string& cell) { return !cell.empty(); });
}

class CsvReader::Parser {
public:
    Parser(const std::string& file, char separator) : text_(file) {
        csv_init(&csv_, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL);
        csv_set_delim(&csv_, separator);
        csv_set_blk_size(&csv_, kPiece);
        csv_set_space_func(&csv_, [](unsigned char c) { return static_cast<int>(c == ' '); });
    }
    Parser(const Parser&) = delete;
    Parser& operator=(const Parser&) = delete;
    ~Parser() { csv_free(&csv_); }

    char separator() const { return static_cast<char>(csv_.delim_char); }
    std::int64_t bytes_read() const { return text_.offset(); }

    bool next(CsvRow& row) {
        while (rows_.empty()) {
            throw_any_fault();
            if (text_.has_ended()) return false;
            parse_piece();
        }
        row = std::move(rows_.front());
        rows_.pop_front();
        return true;
    }

private:
    void parse_piece() {
        std::string_view piece = text_.next();
        if (!std::exchange(has_begun_, true)) take_separator_line(piece);
        const std::size_t null = piece.find('\0');
        has_null_ = null != std::string_view::npos;
        piece = piece.substr(0, null);
        row_bytes_ += std::ssize(piece);
        csv_parse(&csv_, piece.data(), piece.size(), on_cell, on_row, this);
        if (text_.has_ended() && csv_error(&csv_) == CSV_SUCCESS && !has_null_ && !text_.is_damaged())
            csv_fini(&csv_, on_cell, on_row, this);
    }

    // The line's end stays, so that lines keep their numbers.
    void take_separator_line(std::string_view& piece) {
        constexpr std::string_view kStart = "sep=";
        const std::string_view line = piece.substr(0, piece.find_first_of("\r\n"));
        if (line.size() != kStart.size() + 1 || !lower_case(line).starts_with(kStart)) return;
        csv_set_delim(&csv_, line.back());
        piece.remove_prefix(line.size());
    }

    void throw_any_fault() {
        const auto at = [&](std::string_view cause) {
            return fmt::format("line {}, column {}: {}", line_, row_.cells.size() + 1, cause);
        };
        if (csv_error(&csv_) == CSV_EPARSE) {
            throw CsvQuoteError(
                text_.name(),
                at("a quote is not closed, or stands inside the cell; a cell that holds a quote "
                   "goes in quotes, with its own doubled"));
        }
        if (csv_error(&csv_) != CSV_SUCCESS)
            throw DataError(text_.name(), at(csv_strerror(csv_error(&csv_))));
        if (has_null_ || text_.is_damaged()) {
            throw DataError(
                text_.name(),
                at(fmt::format(R"(expected text in UTF-8, found {}; save the table as "CSV UTF-8")",
                               has_null_ ? "a null byte" : "another encoding")));
        }
        if (row_bytes_ > kLongestRow || row_.cells.size() > kMostColumns) {
            throw DataError(text_.name(),
                            at(fmt::format("expected a row of at most {} and {} cells, found more",
                                           format_bytes(kLongestRow), format_count(kMostColumns))));
        }
    }

    static void on_cell(void* bytes, std::size_t size, void* parser) {
        Parser& self = *static_cast<Parser*>(parser);
        const std::string_view cell(static_cast<const char*>(bytes), size);
        if (self.row_.cells.empty()) self.row_.line = self.line_;
        self.row_.cells.emplace_back(trimmed(cell));
        for (std::size_t i = 0; i < size; ++i) {
            if (cell[i] == '\r' || (cell[i] == '\n' && (i == 0 || cell[i - 1] != '\r'))) ++self.line_;
        }
        self.last_end_ = 0;
    }

    static void on_row(int end, void* parser) {
        Parser& self = *static_cast<Parser*>(parser);
        if (std::exchange(self.last_end_, end) != '\r' || end != '\n') ++self.line_;
        self.row_bytes_ = 0;
        const std::size_t width = self.row_.cells.size();
        if (self.row_.used_width() > 0) self.rows_.push_back(std::move(self.row_));
        self.row_.cells.clear();
        self.row_.cells.reserve(width);
    }

    TextPieces text_;
    csv_parser csv_{};
    std::deque<CsvRow> rows_;
    CsvRow row_;  // the one in progress
    std::int64_t row_bytes_ = 0;
    std::int64_t line_ = 1;
    int last_end_ = 0;  // the character that ended the last row, until a cell follows
    bool has_begun_ = false;
    bool has_null_ = false;
};

CsvReader::CsvReader(const std::string& file, char separator)
    : parser_(std::make_unique<Parser>(file, separator)) {}

CsvReader::~CsvReader() = default;

bool CsvReader::next(CsvRow& row) {
    return parser_->next(row);
}

char CsvReader::separator() const {
    return parser_->separator();
}

std::int64_t CsvReader::bytes_read() const {
    return parser_->bytes_read();
}

}  // namespace feedscope
