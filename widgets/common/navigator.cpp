#include "widgets/common/navigator.h"

namespace feedscope {

void Navigator::go(const Link& link) {
    const Place next{link.selection, link.page.value_or(page())};
    if (next == places_[current_]) return;
    places_.resize(++current_);
    places_.push_back(next);
    emit moved();
}

void Navigator::goBack() {
    if (!canGoBack()) return;
    --current_;
    emit moved();
}

void Navigator::goForward() {
    if (!canGoForward()) return;
    ++current_;
    emit moved();
}

void Navigator::reset() {
    places_ = {{{}, page()}};
    current_ = 0;
    emit moved();
}

}  // namespace feedscope
