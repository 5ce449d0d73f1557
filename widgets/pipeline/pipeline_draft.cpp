#include "widgets/pipeline/pipeline_draft.h"

#include "feedscope/base/files.h"
#include "feedscope/base/output_file.h"
#include "widgets/common/theme.h"

namespace feedscope {
namespace fs = std::filesystem;
namespace {

using namespace std::chrono_literals;
using Level = Notice::Level;
using Reply = Background::Reply;

constexpr std::size_t kLongestHistory = 500;
constexpr auto kTypingPause = 1s;
// Looking, unlike being notified, also works on a cluster's network file system.
constexpr auto kCheckInterval = 1s;

}  // namespace

PipelineDraft::PipelineDraft() {
    connect(&look_at_file_, &QTimer::timeout, this, &PipelineDraft::reload);
    look_at_file_.start(kCheckInterval);
}

void PipelineDraft::reset(std::optional<PipelineDocument> document, std::string file_text,
                          Overrides overrides) {
    reader_.discard();
    writer_.discard();
    document_ = std::move(document);
    file_text_ = std::move(file_text);
    overrides_ = std::move(overrides);
    unedited_text_ = document_ ? document_->text() : "";
    past_.clear();
    future_.clear();
    typing_ = {};
    expendable_text_.reset();
    warned_about_.reset();
    emit replaced();
}

void PipelineDraft::advance(PipelineDocument next) {
    if (!document_ || next.text() == document_->text()) return;
    if (typing_.hasExpired()) past_.push_back(*document_);
    if (past_.size() > kLongestHistory) past_.pop_front();
    future_.clear();
    document_ = std::move(next);
    emit changed();
}

std::string PipelineDraft::change(const Change& change) {
    if (!document_) return "no pipeline is open";
    typing_ = {};
    try {
        advance(change(*document_));
    } catch (const ConfigError& error) {
        return error.what();
    }
    return {};
}

void PipelineDraft::type(std::string_view plain_text) {
    if (!document_) return;
    advance(document_->with_plain_text(plain_text));
    typing_.setRemainingTime(kTypingPause);
}

std::string PipelineDraft::finishTyping() {
    std::string refusal;
    emit finishingTyping(refusal);
    return refusal;
}

void PipelineDraft::travel(std::deque<PipelineDocument>& from, std::deque<PipelineDocument>& to) {
    if (from.empty() || !document_) return;
    to.push_back(std::exchange(*document_, from.back()));
    from.pop_back();
    typing_ = {};
    emit replaced();
    emit changed();
}

void PipelineDraft::save(const fs::path& file, const Then& then) {
    const std::string refusal = finishTyping();
    if (!refusal.empty()) return emit announced({Level::Error, "Could not save", refusal});
    write(file, false, then);
}

void PipelineDraft::write(const fs::path& file, bool may_overwrite, const Then& then) {
    if (!document_) return;
    reader_.discard();
    typing_ = {};
    const auto job = [=, this, document = *document_, known = file_text_]() -> Reply {
        const PipelineDocument saved = document.moved_to(file);
        if (file == document.file() && !may_overwrite && fs::exists(file)) {
            const std::string found = read_file(file);
            if (found != known && found != saved.text())
                return [=, this] { emit conflictFound([=, this] { write(file, true, then); }); };
        }
        write_output(file, {.force = true}, Readers::Anyone, saved.text());
        return [=, this] {
            adoptSaved(saved, document.text());
            if (then) then();
        };
    };
    writer_.start(job, [this](const std::string& why) {
        emit announced({Level::Error, "Could not save", why});
    });
}

void PipelineDraft::adoptSaved(const PipelineDocument& saved, const std::string& text_before) {
    if (!document_) return;
    if (saved.file() != document_->file()) {
        // Their relative paths start elsewhere.
        past_.clear();
        future_.clear();
        document_ = document_->text() == text_before ? saved : saved.with_text(document_->text());
    }
    file_text_ = unedited_text_ = saved.text();
    overrides_.clear();
    emit changed();
}

void PipelineDraft::reload() {
    if (!document_ || !hasFile() || reader_.busy() || writer_.busy()) return;
    const auto job = [this, file = document_->file()]() -> Reply {
        return [this, text = read_pipeline_text(file)] { followFile(text); };
    };
    // An editor may be replacing the file just now. If it stays away, Run says so.
    reader_.start(job, [](const std::string&) {});
}

void PipelineDraft::followFile(const std::string& text) {
    if (!document_ || text == file_text_) return;
    if (hasEdits() && text != document_->text()) {
        if (std::exchange(warned_about_, text) == text) return;
        return emit announced({Level::Warning, "The pipeline's file has changed",
                               "Your unsaved edits stay, and Run uses them. File › Revert takes " +
                                   document_->file().filename().string() + " as it is now."});
    }
    PipelineDocument next = document_->with_text(text);
    try {
        next = PipelineDocument::of_file(text, next.file(), overrides_);
    } catch (const ConfigError& error) {
        // A fault of the text itself is shown in it.
        if (!next.fault()) emit announced({Level::Warning, "An override no longer fits", error.what()});
    }
    file_text_ = text;
    unedited_text_ = next.text();
    typing_ = {};
    advance(next);
    emit changed();
}

void PipelineDraft::revert() {
    emit replaced();
    change([this](const PipelineDocument& document) { return document.with_text(unedited_text_); });
    reload();
}

bool PipelineDraft::mayLeave(const Then& retry) {
    finishTyping();
    if (!document_ || !hasEdits() || document_->text() == expendable_text_) return true;
    emit editsInTheWay(retry);
    return false;
}

void PipelineDraft::letGo() {
    finishTyping();
    if (document_) expendable_text_ = document_->text();
}

void PipelineDraft::noteRecorded(const std::string& text) {
    if (!hasFile()) expendable_text_ = text;
}

}  // namespace feedscope
