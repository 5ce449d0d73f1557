#include "feedscope/source/table/csv_reader.h"

#include <csv.h>
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "feedscope/base/text.h"
#include "feedscope/base/units.h"
#include "feedscope/source/files/data_files.h"
#include "feedscope/source/images/picture_files.h"

namespace feedscope {
namespace {

constexpr std::int64_t kPiece = 64 * kKiB;
constexpr std::int64_t kLongestRow = 64 * kMiB;
constexpr std::size_t kMostColumns = std::size_t{1} << 20;

// A path may have spaces in it. A label before it has no slash, and an earlier path has an extension.
void join_path(std::vector<std::string>& cells) {
    auto start = std::find_if(cells.rbegin() + 1, cells.rend(), named_as_picture).base();
    start = std::find_if(start, cells.end() - 1,
                         [](const std::string& cell) { return cell.find('/') != std::string::npos; });
    *start = fmt::to_string(fmt::join(start, cells.end(), " "));
    cells.erase(start + 1, cells.end());
}

class CsvParser {
public:
    CsvParser(std::string file, char separator) : file_(std::move(file)) {
        csv_init(&csv_, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL);
        csv_set_delim(&csv_, separator);
        csv_set_blk_size(&csv_, kPiece);
        csv_set_space_func(
            &csv_, separator == ' ' ? +[](unsigned char /*c*/) { return 0; }
                                    : +[](unsigned char c) { return static_cast<int>(c == ' '); });
    }
    CsvParser(const CsvParser&) = delete;
    CsvParser& operator=(const CsvParser&) = delete;
    ~CsvParser() { csv_free(&csv_); }

    // The rows that end in this piece. An empty piece is the end of the file.
    std::vector<CsvRow> parse(std::string piece) {
        if (csv_.delim_char == ' ') std::ranges::replace(piece, '\t', ' ');
        row_bytes_ += std::ssize(piece);
        if (piece.empty()) csv_fini(&csv_, on_cell, on_row, this);
        if (!piece.empty()) csv_parse(&csv_, piece.data(), piece.size(), on_cell, on_row, this);
        return std::exchange(rows_, {});
    }

    void throw_any_fault() {
        const auto at = [&](std::string_view cause) {
            return fmt::format("line {}, column {}: {}", line_, row_.cells.size() + 1, cause);
        };
        if (csv_error(&csv_) == CSV_EPARSE) {
            throw CsvQuoteError(
                file_, at("a quote is not closed, or stands inside the cell; a cell that holds a quote "
                          "goes in quotes, with its own doubled"));
        }
        if (csv_error(&csv_) != CSV_SUCCESS) throw DataError(file_, at(csv_strerror(csv_error(&csv_))));
        if (row_bytes_ > kLongestRow || row_.cells.size() > kMostColumns) {
            throw DataError(file_, at(fmt::format("expected a row of at most {} and {} cells, found more",
                                                  format_bytes(kLongestRow), format_count(kMostColumns))));
        }
    }

private:
    static void on_cell(void* bytes, std::size_t size, void* parser) {
        CsvParser& self = *static_cast<CsvParser*>(parser);
        std::string_view cell(static_cast<const char*>(bytes), size);
        if (self.row_.cells.empty()) self.row_.line = self.line_;
        for (std::size_t i = 0; i < size; ++i) {
            if (cell[i] == '\r' || (cell[i] == '\n' && (i == 0 || cell[i - 1] != '\r'))) ++self.line_;
        }
        self.last_end_ = 0;
        const bool is_spaced = self.csv_.delim_char == ' ';
        // NumPy writes this before a header.
        if (self.row_.cells.empty() && (cell.starts_with("# ") || (is_spaced && cell == "#")))
            cell.remove_prefix(1);
        if (!is_spaced || !cell.empty()) self.row_.cells.emplace_back(trimmed(cell));
        if (is_spaced && named_as_picture(cell)) join_path(self.row_.cells);
    }

    static void on_row(int end, void* parser) {
        CsvParser& self = *static_cast<CsvParser*>(parser);
        if (std::exchange(self.last_end_, end) != '\r' || end != '\n') ++self.line_;
        self.row_bytes_ = 0;
        const std::size_t width = self.row_.cells.size();
        if (self.row_.used_width() > 0) self.rows_.push_back(std::move(self.row_));
        self.row_.cells.clear();
        self.row_.cells.reserve(width);
    }

    std::string file_;
    csv_parser csv_{};
    std::vector<CsvRow> rows_;
    CsvRow row_;  // the one in progress
    std::int64_t row_bytes_ = 0;
    std::int64_t line_ = 1;
    int last_end_ = 0;  // the character that ended the last row, until a cell follows
};

// The line's end stays, so that lines keep their numbers.
void take_separator_line(std::string_view& piece, char& separator) {
    constexpr std::string_view kStart = "sep=";
    const std::string_view line = piece.substr(0, piece.find_first_of("\r\n"));
    if (line.size() != kStart.size() + 1 || !lower_case(line).starts_with(kStart)) return;
    separator = line.back();
    piece.remove_prefix(line.size());
}

}  // namespace

std::size_t CsvRow::used_width() const {
    return cells.rend() -
           std::find_if(cells.rbegin(), cells.rend(), [](const std::string& cell) { return !cell.empty(); });
}

void for_each_row(const std::string& file, char& separator, const std::function<bool(CsvRow&)>& visit) {
    const std::unique_ptr<TextReader> text = open_text(file);
    std::string_view piece = text->next();
    take_separator_line(piece, separator);
    CsvParser parser(file, separator);
    for (;; piece = text->next()) {
        for (CsvRow& row : parser.parse(std::string(piece))) {
            if (!visit(row)) return;
        }
        parser.throw_any_fault();
        if (piece.empty()) return;
    }
}

}  // namespace feedscope
