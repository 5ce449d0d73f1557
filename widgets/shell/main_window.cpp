#include "widgets/shell/main_window.h"

#include <QActionGroup>
#include <QApplication>
#include <QBoxLayout>
#include <QCheckBox>
#include <QClipboard>
#include <QDropEvent>
#include <QLineEdit>
#include <QMenuBar>
#include <QMessageBox>
#include <QMimeData>
#include <QScreen>
#include <QScrollArea>
#include <QSettings>
#include <QStackedWidget>

#include "feedscope/base/error.h"
#include "feedscope/base/machine.h"
#include "feedscope/output/torchvision_text.h"
#include "widgets/common/file_dialogs.h"
#include "widgets/common/icons.h"
#include "widgets/inspector/inspector.h"
#include "widgets/pipeline/pipeline_panel.h"
#include "widgets/script/output_view.h"
#include "widgets/script/script_draft.h"
#include "widgets/script/script_trials.h"
#include "widgets/script/server_dialog.h"
#include "widgets/sessions/session_list.h"
#include "widgets/shell/activity_bar.h"
#include "widgets/shell/closing.h"
#include "widgets/shell/dock.h"
#include "widgets/shell/manual.h"
#include "widgets/shell/message_bar.h"
#include "widgets/shell/page_tabs.h"
#include "widgets/shell/run_status_bar.h"
#include "widgets/shell/run_tool_bar.h"
#include "widgets/shell/start_pages.h"
#include "widgets/work/exporter.h"
#include "widgets/work/own_run.h"
#include "widgets/work/server_link.h"

namespace feedscope {
namespace {

constexpr QSize kFirstSize(1440, 900);

QString tipOf(const QAction* command) {
    return QString("%1 (%2)").arg(command->iconText(), command->shortcut().toString());
}

void copyAsTorchvision(Workspace& workspace) {
    try {
        QApplication::clipboard()->setText(qt(torchvision_text(workspace.pipeline()->transform)));
        emit workspace.announced(
            {Notice::Level::Note, "Copied", "The transforms, as Python for torchvision"});
    } catch (const ConfigError& error) {
        emit workspace.announced({Notice::Level::Warning, "Nothing was copied", error.what()});
    }
}

QAction* addCommand(QMenu* menu, const char* name, const QString& text, const QKeySequence& shortcut,
                    const std::function<void()>& command) {
    QAction* action = menu->addAction(text, shortcut, menu, command);
    action->setObjectName(name);
    action->setToolTip(tipOf(action));
    return action;
}

// Disabling a menu alone would leave its shortcuts working.
void enableMenu(QMenu* menu, bool enabled) {
    menu->menuAction()->setEnabled(enabled);
    for (QAction* action : menu->actions()) action->setEnabled(enabled);
}

QString droppedFile(const QMimeData* data) {
    return data->urls().isEmpty() ? QString() : data->urls().constFirst().toLocalFile();
}

}  // namespace

MainWindow::MainWindow(const std::filesystem::path& examples)
    : closing_(std::make_unique<Closing>(workspace_, this)),
      trials_(std::make_unique<ScriptTrials>(context_, this)) {
    for (const char* kind : {"QWidget", "QMenu", "QMenuBar", "QToolButton", "QTipLabel"}) {
        QApplication::setFont(fontOf(Type::Body), kind);
    }
    setWindowIcon(iconOf(Glyph::Application));
    setAcceptDrops(true);
    workspace_.setParent(this);
    pipeline_panel_ = new PipelinePanel(context_);
    addFileMenu();
    addEditMenu();
    addViewMenu();
    addRunMenu();
    addGoMenu();
    addHelpMenu();
    addBars();
    addPages(examples);
    addDocks();
    for (QWidget* part : std::initializer_list<QWidget*>{tabs_, docks_[1]}) {
        for (QLineEdit* field : part->findChildren<QLineEdit*>()) outlineInTheDark(field);
        for (QCheckBox* box : part->findChildren<QCheckBox*>()) outlineInTheDark(box);
    }

    if (!restoreGeometry(QSettings().value("window/geometry").toByteArray())) {
        const QSize room = screen()->availableSize();
        resize(kFirstSize.boundedTo(room));
        // Only the window manager knows how much its title bar takes.
        if (room.height() < kFirstSize.height() + 60) setWindowState(Qt::WindowMaximized);
    }
    restoreState(QSettings().value("window/layout").toByteArray());
    connectDocks();
    connect(&workspace_, &Workspace::changed, this, &MainWindow::present);
    connect(&workspace_, &Workspace::sessionReplaced, &navigator(), &Navigator::reset);
    connect(&navigator(), &Navigator::moved, this, &MainWindow::presentCommands);
    present();
}

// These use the context, and Qt would delete them after it.
MainWindow::~MainWindow() {
    qDeleteAll(docks_);
    delete takeCentralWidget();
}

void MainWindow::addFileMenu() {
    QMenu* file = menuBar()->addMenu(tr("&File"));
    addOpenMenu(file);
    file->addActions(pipeline_panel_->fileActions());
    file->addSeparator();
    addExportMenu(file);
    copy_path_ = addCommand(file, "copyPath", tr("Copy the Session's &Path"), tr("Ctrl+Shift+C"), [this] {
        QApplication::clipboard()->setText(qt(workspace_.session().native()));
    });
    addCommand(file, "copyTorchvision", tr("Copy as torch&vision"), tr("Ctrl+Shift+V"),
               [this] { copyAsTorchvision(workspace_); });
    file->addSeparator();
    close_ = addCommand(file, "close", tr("&Close"), tr("Ctrl+W"), [this] { workspace_.close(); });
    addCommand(file, "quit", tr("&Quit"), tr("Ctrl+Q"), [this] { close(); });
}

void MainWindow::addOpenMenu(QMenu* file) {
    const auto open = [this](const std::filesystem::path& path) { workspace_.open(path); };
    open_menu_ = file->addMenu(iconOf(Glyph::Open), tr("&Open"));
    addCommand(open_menu_, "openScript", tr("Training &Script…"), tr("Ctrl+Shift+R"),
               [this, open] { askForScript(this, open); });
    addCommand(open_menu_, "openFile", tr("Pipeline, Session or Data &File…"), QKeySequence::Open,
               [this, open] { askForFile(this, open); });
    addCommand(open_menu_, "openFolder", tr("&Data Folder…"), tr("Ctrl+Shift+O"),
               [this, open] { askForFolder(this, open); });
    addCommand(open_menu_, "openUrl", tr("Data at a &URL…"), tr("Ctrl+L"),
               [this, open] { askForUrl(this, open); });
    addCommand(open_menu_, "openServer", tr("Session on a Se&rver…"), tr("Ctrl+Shift+H"), [this, open] {
        auto* dialog = new ServerDialog(this);
        connect(dialog, &ServerDialog::chosen, this,
                [open](const QString& name) { open(name.toStdString()); });
        dialog->open();
    });
}

void MainWindow::addExportMenu(QMenu* file) {
    export_menu_ = file->addMenu(iconOf(Glyph::Export), tr("&Export"));
    const auto add = [this](const char* name, const QString& text, const QString& shortcut,
                            const char* extension, const ReportOptions& options) {
        addCommand(export_menu_, name, text, shortcut, [=, this] {
            askWhereToSave(this, qt(workspace_.session().stem().native()), extension,
                           [=, this](const std::filesystem::path& path) {
                               workspace_.exportTo(path, {.images = options.images, .force = true});
                           });
        });
    };
    add("exportHtml", tr("&HTML Report…"), tr("Ctrl+E"), "html", {});
    add("exportPlainHtml", tr("HTML Report &Without Pictures…"), tr("Ctrl+Shift+E"), "html",
        {.images = false});
    add("exportPdf", tr("&PDF Report…"), tr("Ctrl+Shift+P"), "pdf", {});
    add("exportJson", tr("&JSON Summary…"), tr("Ctrl+J"), "json", {});
    add("exportCsv", tr("&CSV of Steps…"), tr("Ctrl+T"), "csv", {});
    add("exportTrace", tr("&Trace for Perfetto…"), tr("Ctrl+Shift+T"), "trace.json", {});
}

void MainWindow::addEditMenu() {
    menuBar()->addMenu(tr("&Edit"))->addActions(pipeline_panel_->editActions());
}

void MainWindow::addViewMenu() {
    QMenu* view = view_menu_ = menuBar()->addMenu(tr("&View"));
    auto* appearances = new QActionGroup(this);
    const auto add = [&](Appearance appearance, const char* name, const QString& text,
                         const QString& shortcut) {
        QAction* action = addCommand(view, name, text, shortcut, [appearance, name] {
            setAppearance(appearance);
            QSettings().setValue("window/appearance", name);
        });
        action->setCheckable(true);
        appearances->addAction(action);
        if (QSettings().value("window/appearance", "desktop") != name) return;
        action->setChecked(true);
        if (appearance != Appearance::Desktop) setAppearance(appearance);
    };
    add(Appearance::Desktop, "desktop", tr("Des&ktop's Colours"), tr("Ctrl+Shift+K"));
    add(Appearance::Light, "light", tr("&Light"), tr("Ctrl+Shift+L"));
    add(Appearance::Dark, "dark", tr("&Dark"), tr("Ctrl+Shift+D"));
    view->addSeparator();
    addCommand(view, "dismiss", tr("Dismiss &Messages"), Qt::Key_Escape, [this] {
        messages_->dismissAll();
        workspace_.ownRun().dismissEnding();
    });
    addCommand(view, "fullScreen", tr("&Full Screen"), Qt::Key_F11,
               [this] { setWindowState(windowState() ^ Qt::WindowFullScreen); });
}

void MainWindow::addRunMenu() {
    QMenu* run = menuBar()->addMenu(tr("&Run"));
    run_ = addCommand(run, "run", tr("&Run"), tr("Ctrl+R"), [this] { workspace_.run(); });
    pause_ = addCommand(run, "pause", tr("&Pause"), tr("Ctrl+P"),
                        [this] { workspace_.ownRun().setPaused(!workspace_.ownRun().isPaused()); });
    step_ = addCommand(run, "step", tr("S&tep"), Qt::Key_F10, [this] { workspace_.ownRun().step(); });
    stop_ = addCommand(run, "stop", tr("&Stop"), tr("Ctrl+."), [this] { workspace_.stop(); });
    run_->setIcon(iconOf(Glyph::Run));
    pause_->setIcon(iconOf(Glyph::Pause));
    pause_->setToolTip(tr("Pause or resume (Ctrl+P)"));
    step_->setIcon(iconOf(Glyph::Step));
    step_->setToolTip(tr("Pause, or train on one more batch (F10)"));
    stop_->setIcon(iconOf(Glyph::Stop));
}

void MainWindow::addGoMenu() {
    QMenu* go = menuBar()->addMenu(tr("&Go"));
    back_ = addCommand(go, "back", tr("&Back"), tr("Alt+Left"), [this] { navigator().goBack(); });
    forward_ =
        addCommand(go, "forward", tr("&Forward"), tr("Alt+Right"), [this] { navigator().goForward(); });
    back_->setIcon(iconOf(Glyph::Back));
    forward_->setIcon(iconOf(Glyph::Forward));
    go->addSeparator();
    for (int index = 0; const QString& title : PageTabs::titles()) {
        const auto page = static_cast<PageId>(index++);
        addCommand(go, qPrintable("go" + title), title, tr("Ctrl+%1").arg(index % 10),
                   [this, page] { navigator().showPage(page); });
    }
}

void MainWindow::addDocks() {
    docks_ = {new Dock("pipelineDock", tr("Pipeline or Script"), pipeline_panel_),
              new Dock("sessionsDock", tr("Sessions"), new SessionList(context_)),
              new Dock("inspectorDock", tr("Inspector"), new Inspector(context_, tabs_->pages())),
              new Dock("outputDock", tr("Output"), new OutputView(workspace_.ownRun()))};
    docks_[3]->setAllowedAreas(Qt::BottomDockWidgetArea);
    setDockOptions(AllowTabbedDocks);
    useThinSeparators(this);
    resetLayout();
    view_menu_->addSeparator();
    for (int number = 1; Dock * dock : docks_) {
        addCommand(view_menu_, qPrintable(dock->objectName() + "Command"), '&' + dock->windowTitle(),
                   tr("Alt+%1").arg(number++), [dock] { dock->summon(); });
    }
    addCommand(view_menu_, "resetLayout", tr("&Reset the Layout"), tr("Alt+0"), [this] { resetLayout(); });
}

// The output is there while it belongs to what is going on or is open.
void MainWindow::connectDocks() {
    docks_[3]->hide();
    connect(&workspace_, &Workspace::movedOn, this, [this] {
        if (!workspace_.isRunning() && !workspace_.showsOwnRun()) docks_[3]->hide();
    });
    connect(&workspace_.ownRun(), &OwnRun::began, this,
            [this] { docks_[3]->setVisible(workspace_.ownRun().isScript()); });
    connect(&workspace_, &Workspace::editorWanted, this, [this] {
        docks_[0]->show();
        docks_[0]->raise();
        pipeline_panel_->goToFault();
    });
}

void MainWindow::resetLayout() {
    const auto [pipeline, sessions, inspector, output] = docks_;
    setCorner(Qt::BottomLeftCorner, Qt::LeftDockWidgetArea);
    setCorner(Qt::BottomRightCorner, Qt::RightDockWidgetArea);
    for (Dock* dock : docks_) {
        dock->setFloating(false);
        addDockWidget(dock == output      ? Qt::BottomDockWidgetArea
                      : dock == inspector ? Qt::RightDockWidgetArea
                                          : Qt::LeftDockWidgetArea,
                      dock);
        dock->setVisible(dock != output || workspace_.ownRun().isScript());
    }
    resizeDocks({pipeline, inspector}, {256, 272}, Qt::Horizontal);
    resizeDocks({pipeline, sessions}, {570, 240}, Qt::Vertical);
}

void MainWindow::addHelpMenu() {
    QMenu* help = menuBar()->addMenu(tr("&Help"));
    addCommand(help, "openManual", tr("&Manual"), Qt::Key_F1, [this] {
        Manual* manual = findChild<Manual*>();
        if (manual == nullptr) manual = new Manual(this);
        manual->show();
        manual->activateWindow();
    });
    addCommand(help, "about", tr("&About Feedscope"), QKeySequence("Shift+F1"), [this] {
        QMessageBox::about(
            this, tr("About Feedscope"),
            tr("Feedscope %1\nProfiles and debugs the data pipelines of training jobs.\n\nQt %2")
                .arg(qt(version()), qVersion()));
    });
}

void MainWindow::addBars() {
    auto* tools = new RunToolBar(workspace_);
    tools->addMenuButton(open_menu_, "open", tr("Open a script, a pipeline, a session or data"));
    tools->addSeparator();
    tools->addActions({run_, pause_, step_, stop_});
    tools->addSeparator();
    tools->addMenuButton(export_menu_, "export", tr("Save the session as HTML, PDF, JSON, CSV or a trace"));
    tools->addSeparator();
    tools->addIconButtons({back_, forward_});
    tools->addRunControls(navigator());
    addToolBar(tools);
    setStatusBar(new RunStatusBar(workspace_));
}

void MainWindow::addPages(const std::filesystem::path& examples) {
    pages_ = new QStackedWidget;
    auto* start = new StartPage(context_, *open_menu_);
    auto* scroller = new QScrollArea;
    scroller->setFrameShape(QFrame::NoFrame);
    scroller->setFocusPolicy(Qt::NoFocus);
    scroller->setWidgetResizable(true);
    scroller->setWidget(start);
    pages_->addWidget(scroller);
    pages_->addWidget(tabs_ = new PageTabs(context_, run_));
    connect(start, &StartPage::exampleChosen, this, [this, examples](const QString& name) {
        workspace_.open(examples / name.toStdString(), {}, true);
    });

    messages_ = new MessageBar;
    connect(&workspace_, &Workspace::announced, messages_, &MessageBar::announce);
    connect(&workspace_, &Workspace::movedOn, messages_, &MessageBar::clear);
    connect(&workspace_, &Workspace::machineWarningFound, messages_, &MessageBar::setMachineWarning);

    setCentralWidget(new QWidget);
    auto* column = new QVBoxLayout(centralWidget());
    column->setContentsMargins(0, 0, 0, 0);
    column->setSpacing(0);
    column->addWidget(new ActivityBar(workspace_));
    column->addWidget(messages_);
    column->addWidget(pages_, 1);
    column->addWidget(Patch::rule(Qt::Horizontal));
}

void MainWindow::present() {
    const Overview* overview = workspace_.overview();
    const PipelineDocument* document = workspace_.draft().document();
    const ScriptForm* script = workspace_.script().form();
    pages_->setCurrentIndex(workspace_.isOpen() ? 1 : 0);
    docks_[0]->setWindowTitle(workspace_.needsItsScript() ? tr("Script") : tr("Pipeline"));
    messages_->setSessionNotices(overview ? overview->notices : std::vector<Notice>());
    const QString name = overview   ? qt(overview->info.name)
                         : script   ? script->title()
                         : document ? qt(document->name())
                                    : "";
    setWindowTitle(name.isEmpty() ? "Feedscope" : name + " — Feedscope");
    presentCommands();
}

void MainWindow::presentCommands() {
    const OwnRun& run = workspace_.ownRun();
    // A server's session is copied by this process too.
    setRecording(run.isGoing() || workspace_.link().state());
    const bool has_session = workspace_.overview() != nullptr;
    enableMenu(export_menu_, has_session && !workspace_.exporter().isBusy());
    back_->setEnabled(navigator().canGoBack());
    forward_->setEnabled(navigator().canGoForward());
    copy_path_->setEnabled(has_session);
    menuBar()
        ->findChild<QAction*>("copyTorchvision")
        ->setEnabled(workspace_.pipeline() != nullptr && !workspace_.needsItsScript());
    for (int index = 0; const QString& title : PageTabs::titles())
        menuBar()->findChild<QAction*>("go" + title)->setEnabled(tabs_->offers(static_cast<PageId>(index++)));
    close_->setEnabled(workspace_.isOpen());
    const std::string why_not = workspace_.whyNotRunnable();
    run_->setEnabled(workspace_.isOpen() && !run.isGoing() && !workspace_.isOpening() && why_not.empty());
    run_->setToolTip(why_not.empty() ? tipOf(run_) : plainTip(qt(why_not)));
    pause_->setEnabled(run.canPause());
    step_->setEnabled(run.canPause());
    stop_->setEnabled(run.isGoing() ? run.isScript() || !run.isStopping() : workspace_.isOpening());

    const QString pause_text = run.isPaused() ? tr("R&esume") : tr("&Pause");
    if (pause_->text() == pause_text) return;
    pause_->setText(pause_text);
    pause_->setIcon(iconOf(run.isPaused() ? Glyph::Run : Glyph::Pause));
}

void MainWindow::neverAsk() {
    closing_->neverAsk();
}

void MainWindow::closeEvent(QCloseEvent* event) {
    if (!closing_->mayClose()) return event->ignore();
    QSettings().setValue("window/geometry", saveGeometry());
    QSettings().setValue("window/layout", saveState());
}

void MainWindow::mousePressEvent(QMouseEvent* event) {
    if (event->button() == Qt::BackButton) navigator().goBack();
    if (event->button() == Qt::ForwardButton) navigator().goForward();
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
    if (!droppedFile(event->mimeData()).isEmpty()) event->acceptProposedAction();
}

void MainWindow::dropEvent(QDropEvent* event) {
    // Accepting a move would have the file manager delete the original.
    event->setDropAction(Qt::CopyAction);
    event->accept();
    workspace_.open(droppedFile(event->mimeData()).toStdString());
}

}  // namespace feedscope
