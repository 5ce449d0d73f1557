#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "feedscope/chart/chart.h"
#include "feedscope/report/html_text.h"
#include "feedscope/report/report_content.h"

// What the reports of a session and of a comparison are built from. A parameter named `markup` is HTML, and
// any other text is escaped. `kind` is a class of resources/report/report.css.
namespace feedscope::html {

std::string element(std::string_view tag, std::string_view kind, std::string_view markup);
std::string text(std::string_view tag, std::string_view kind, std::string_view plain);
std::string swatch(Ink ink);
std::string section(const Heading& heading, std::string_view markup, std::string_view aside = "");
std::string chart(const Chart& chart, std::string_view kind);
std::string verdict(Ink ink, std::string_view sentence, std::string_view detail);
std::string warnings(const std::vector<std::string>& sentences);

std::string page(std::string_view title, std::string_view markup);

// The cells that head a table. A name that ends in '#' heads a column of numbers.
std::string head(std::initializer_list<std::string_view> names);

// `cells_of` gives the markup of an item's row.
template <class Item, class Cells>
std::string table(std::string_view head_markup, const std::vector<Item>& items, Cells cells_of) {
    std::string rows = element("tr", "", head_markup);
    for (const Item& item : items) rows += element("tr", "", cells_of(item)) + "\n";
    return element("div", "scrolls", element("table", "", rows));
}

}  // namespace feedscope::html
