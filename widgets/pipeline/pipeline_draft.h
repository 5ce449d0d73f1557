#pragma once
#include <QDeadlineTimer>
#include <QTimer>
#include <deque>

#include "feedscope/pages/overview/overview.h"
#include "feedscope/pipeline/pipeline_document.h"
#include "widgets/common/background.h"

namespace feedscope {

// The open pipeline's document, with its history and its file. While it has no edits it follows the file.
class PipelineDraft : public QObject {
    Q_OBJECT

public:
    using Then = std::function<void()>;
    using Change = std::function<PipelineDocument(const PipelineDocument&)>;

    PipelineDraft();

    // `document` is `file_text` with the `overrides` written in; without a file, neither matters.
    void reset(std::optional<PipelineDocument> document, std::string file_text = {},
               Overrides overrides = {});
    // Null if nothing is open.
    const PipelineDocument* document() const { return document_ ? &*document_ : nullptr; }
    const Overrides& overrides() const { return overrides_; }
    bool hasFile() const { return document_ && !document_->file().empty(); }
    // Since it was opened or saved. Overrides are not edits.
    bool hasEdits() const { return document_ && document_->text() != unedited_text_; }

    // Returns why the change was refused, or nothing.
    std::string change(const Change& change);
    // Typing without a pause is undone at once.
    void type(std::string_view plain_text);
    // Has a field hand in what is being typed into it. Returns why that was refused, or nothing.
    std::string finishTyping();

    bool canUndo() const { return !past_.empty(); }
    bool canRedo() const { return !future_.empty(); }
    void undo() { travel(past_, future_); }
    void redo() { travel(future_, past_); }

    // `then` is called only if it was saved.
    void save(const std::filesystem::path& file, const Then& then = {});
    void reload();
    // To the file as it is now. It can be undone.
    void revert();

    // False if edits would be lost: editsInTheWay() has then been sent.
    bool mayLeave(const Then& retry);
    // The edits so far need not be kept.
    void letGo();
    // A session now keeps this text, which is enough for a pipeline that has no file.
    void noteRecorded(const std::string& text);

signals:
    void changed();
    // Before the changed() that shows another document or another moment of its history.
    void replaced();
    void finishingTyping(std::string& refusal);
    void editsInTheWay(const std::function<void()>& retry);
    // save() found that another program has changed the file, and wrote nothing.
    void conflictFound(const std::function<void()>& overwrite);
    void announced(const feedscope::Notice& notice);

private:
    void advance(PipelineDocument next);
    void travel(std::deque<PipelineDocument>& from, std::deque<PipelineDocument>& to);
    void write(const std::filesystem::path& file, bool may_overwrite, const Then& then);
    void adoptSaved(const PipelineDocument& saved, const std::string& text_before);
    void followFile(const std::string& text);

    std::optional<PipelineDocument> document_;
    std::deque<PipelineDocument> past_;
    std::deque<PipelineDocument> future_;
    QDeadlineTimer typing_;
    Overrides overrides_;
    std::string file_text_;  // what unedited_text_ was made from
    std::string unedited_text_;
    std::optional<std::string> expendable_text_;
    std::optional<std::string> warned_about_;
    QTimer look_at_file_;

    Background reader_;
    Background writer_{Background::Order::OneAtATime};
};

}  // namespace feedscope
