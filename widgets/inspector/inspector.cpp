#include "widgets/inspector/inspector.h"

#include <QDesktopServices>
#include <QPainter>
#include <QPushButton>
#include <QScrollArea>
#include <QScrollBar>
#include <QUrl>

#include "feedscope/inspect/sample_inspection.h"
#include "widgets/common/listing_view.h"

namespace feedscope {
namespace {

constexpr int kPictureSide = 512;
constexpr int kLiveIntervalMs = 2000;

QLabel* paragraph(Ink ink) {
    auto* label = new QLabel;
    label->setTextFormat(Qt::PlainText);
    label->setTextInteractionFlags(Qt::TextSelectableByMouse);
    label->setForegroundRole(ink == Ink::Text ? QPalette::WindowText : QPalette::PlaceholderText);
    label->setSizePolicy(QSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred));
    label->setWordWrap(true);
    return label;
}

void setOrHide(QLabel* label, const std::string& text) {
    label->setText(qt(text));
    label->setVisible(!text.empty());
}

QVBoxLayout* column(QWidget* parent, const QMargins& margins, int spacing) {
    auto* layout = new QVBoxLayout(parent);
    layout->setContentsMargins(margins);
    layout->setSpacing(spacing);
    return layout;
}

class BarView : public QWidget {
public:
    BarView() { setFixedHeight(14); }

    void present(const std::vector<Stretch>& stretches) {
        stretches_ = stretches;
        setVisible(!stretches.empty());
        update();
    }

protected:
    void paintEvent(QPaintEvent*) override {
        QPainter painter(this);
        drawBar(painter, rect().adjusted(kPadding, 1, -kPadding, -3), stretches_);
    }

private:
    std::vector<Stretch> stretches_;
};

}  // namespace

class PictureView : public QWidget {
public:
    PictureView() { setFixedHeight(150); }

    void present(const QImage& picture) {
        picture_ = picture;
        setVisible(!picture.isNull());
        update();
    }

protected:
    void paintEvent(QPaintEvent*) override {
        QPainter painter(this);
        painter.fillRect(rect(), colour(Ink::Grid));
        drawPicture(painter, rect(), picture_);
    }

private:
    QImage picture_;
};

class SectionView : public QWidget {
public:
    explicit SectionView(WindowContext& context) : rows_(new ListingView(context.navigator, context.cards)) {
        rows_->setGround(Ink::Window);
        rows_->setVerticalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
        text_->setContentsMargins(kPadding, 0, kPadding, 0);
        auto* heading = new QHBoxLayout;
        heading->setContentsMargins(kPadding, 4, kPadding, 0);
        heading->addWidget(heading_);
        QVBoxLayout* layout = column(this, {0, 0, 0, 5}, 2);
        layout->addWidget(rule_);
        layout->addLayout(heading);
        for (QWidget* part : std::initializer_list<QWidget*>{bar_, rows_, text_}) layout->addWidget(part);
    }

    void present(const InspectorSection& section) {
        const Heading& heading = section.listing.heading;
        heading_->present({heading.title}, qt(heading.caption));
        heading_->setVisible(!heading.title.empty());
        rule_->setVisible(!heading.title.empty());
        bar_->present(section.bar);
        rows_->setObjectName(heading.title.empty() ? "facts" : qt(heading.title));
        rows_->present(section.listing);
        rows_->showAllRows();
        setOrHide(text_, section.text);
    }

private:
    Patch* rule_ = Patch::rule(Qt::Horizontal);
    HeadingLine* heading_ = new HeadingLine;
    BarView* bar_ = new BarView;
    ListingView* rows_;
    QLabel* text_ = paragraph(Ink::Secondary);
};

Inspector::Inspector(WindowContext& context, const std::vector<Page*>& pages)
    : Patch(Ink::Window),
      context_(context),
      query_([this](const std::string& message) {
          present({"Could not inspect", "", message});
      }),
      scroller_(new QScrollArea),
      title_(named("inspected", new TextLine(Type::Verdict, Ink::Text))),
      subtitle_(new TextLine(Type::Caption, Ink::Secondary)),
      sentence_(named("inspectorSentence", paragraph(Ink::Text))),
      picture_(named("samplePicture", new PictureView)),
      section_column_(column(nullptr, {}, 0)) {
    auto* contents = new Patch(Ink::Window);
    QVBoxLayout* scrolled = column(contents, {}, 0);
    scrolled->addLayout(head());
    scrolled->addLayout(section_column_);
    for (Page* page : pages) {
        panels_.push_back(page->inspectorPanel());
        if (panels_.back()) scrolled->addWidget(panels_.back());
    }
    scrolled->addStretch(1);
    scroller_->setWidget(contents);
    scroller_->setWidgetResizable(true);
    scroller_->setFrameShape(QFrame::NoFrame);
    scroller_->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    setMinimumWidth(240);

    QVBoxLayout* all = column(this, {}, 0);
    all->addWidget(scroller_, 1);
    all->addLayout(buttonRow());

    connect(&context.navigator, &Navigator::moved, this, [this] {
        query_.cancel();
        scroller_->verticalScrollBar()->setValue(0);
        inspect();
    });
    connect(&context.workspace, &Workspace::changed, this, &Inspector::followRun);
}

QLayout* Inspector::head() {
    QVBoxLayout* layout = column(nullptr, {kPadding, 8, kPadding, 8}, 4);
    for (QWidget* part : std::initializer_list<QWidget*>{title_, subtitle_, picture_, sentence_})
        layout->addWidget(part);
    return layout;
}

QLayout* Inspector::buttonRow() {
    auto* row = new QHBoxLayout;
    row->setContentsMargins(kPadding, 6, kPadding, 8);
    row->setSpacing(8);
    for (std::size_t index = 0; index < commands_.size(); ++index) {
        row->addWidget(commands_[index] = new QPushButton);
        connect(commands_[index], &QPushButton::clicked, this,
                [this, index] { context_.navigator.go(Link(links_[index])); });
    }
    row->addWidget(open_file_ = new QPushButton(tr("Open file")));
    connect(open_file_, &QPushButton::clicked, this, [this] {
        if (!QDesktopServices::openUrl(QUrl::fromLocalFile(file_))) {
            emit context_.workspace.announced({Notice::Level::Error, "Could not open",
                                               "The desktop has no program for " + file_.toStdString()});
        }
    });
    return row;
}

void Inspector::showEvent(QShowEvent*) {
    inspect();
}

void Inspector::followRun() {
    const Overview* overview = context_.workspace.overview();
    const bool is_live = overview && overview->state.is_live();
    const std::string facts = overview ? context_.workspace.session().native() + overview->info.name + '\n' +
                                             overview->info.notes + (is_live ? "\nlive" : "")
                                       : "";
    const bool is_due = is_live && !query_.busy() && since_asked_.hasExpired(kLiveIntervalMs);
    if (std::exchange(asked_of_, facts) != facts || is_due) inspect();
}

void Inspector::inspect() {
    if (!isVisible()) return;
    since_asked_.start();
    const Workspace& workspace = context_.workspace;
    const Selection& selection = context_.navigator.selection();
    const PageId page = context_.navigator.page();
    for (std::size_t index = 0; index < panels_.size(); ++index) {
        if (panels_[index])
            panels_[index]->setVisible(static_cast<PageId>(index) == page &&
                                       (workspace.overview() || workspace.pipeline()));
    }
    if (!workspace.overview() && !selection.sample) {
        query_.cancel();
        presentSample({}, {});
        return present(
            {"Nothing is selected", "",
             "Once there is a run, click any mark to see its step, its samples and their pixels here."});
    }
    // These pages show the open pipeline's samples, which need not be the session's.
    const bool is_of_session =
        workspace.overview() && (!selection.sample || (page != PageId::Data && page != PageId::Views) ||
                                 workspace.data() == workspace.recordedData());
    const std::filesystem::path session = is_of_session ? workspace.session() : "";
    const bool has_files = is_of_session && workspace.overview()->info.source_kind == "images";
    query_.ask([=, this, data = is_of_session ? workspace.recordedData() : workspace.data()](
                   const std::stop_token& stop) {
        Inspection inspection;
        SampleCard card;
        if (selection.sample) {
            card = sample_card(data.get(), session, *selection.sample, kPictureSide, selection.step());
            const auto reader = session.empty() ? nullptr : std::make_unique<SessionReader>(session);
            inspection = inspect_sample(reader.get(), card, selection, page);
        } else if (const auto step = selection.step()) {
            inspection = inspect_step(SessionReader(session), *step, page);
        } else {
            inspection = selection.steps ? inspect_steps(session, *selection.steps, stop)
                                         : inspect_run(SessionReader(session));
            if (page == PageId::Views && !selection.steps) inspection.sections.clear();  // room for the probe
        }
        const QImage picture = page != PageId::Views && card.picture ? imageOf(*card.picture) : QImage();
        // Only a file that has just been decoded as a picture is handed to the desktop.
        return [this, inspection, picture, look = page == PageId::Views ? nullptr : card.look,
                file = has_files && card.picture && page != PageId::Views ? qt(card.origin) : ""] {
            present(inspection);
            presentSample(look ? imageOf(look, {220, 146}) : picture, file);
        };
    });
}

void Inspector::present(const Inspection& inspection) {
    title_->setText(qt(inspection.title));
    setOrHide(subtitle_, inspection.subtitle);
    setOrHide(sentence_, inspection.sentence);
    while (sections_.size() < inspection.sections.size())
        section_column_->addWidget(sections_.emplace_back(new SectionView(context_)));
    for (std::size_t index = 0; index < sections_.size(); ++index) {
        const bool is_used = index < inspection.sections.size();
        sections_[index]->present(is_used ? inspection.sections[index] : InspectorSection{{{"unused"}}});
        sections_[index]->setVisible(is_used);
    }
    links_.clear();
    for (std::size_t index = 0; index < commands_.size(); ++index) {
        const bool is_used = index < inspection.commands.size();
        commands_[index]->setVisible(is_used);
        commands_[index]->setText(is_used ? qt(inspection.commands[index].label) : "");
        commands_[index]->setObjectName(commands_[index]->text());
        if (is_used) links_.push_back(inspection.commands[index].link);
    }
}

void Inspector::presentSample(const QImage& picture, const QString& file) {
    picture_->present(picture);
    file_ = file;
    open_file_->setVisible(!file.isEmpty());
}

}  // namespace feedscope
