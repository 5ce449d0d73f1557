#include "widgets/pipeline/form_view.h"

#include <QEvent>
#include <QMenu>

#include "feedscope/pipeline/new_transform.h"
#include "feedscope/pipeline/transform_schema.h"
#include "feedscope/setup/open_pipeline.h"
#include "widgets/common/parts.h"
#include "widgets/pipeline/form_boxes.h"

namespace feedscope {
namespace {

FormFindings findingsOf(const Workspace& workspace) {
    const Pipeline* recorded = workspace.recordedPipeline();
    if (!recorded || recorded->source != workspace.pipeline()->source) return {};
    const RunInfo& info = workspace.overview()->info;
    if (recorded->loader != workspace.pipeline()->loader) return {info.source_kind, info.samples};
    return {info.source_kind, info.samples, workspace.overview()->workers, info.prefetch};
}

// From top to bottom, whichever widget was made first. `last` is the one before, and then the final one.
void orderTabs(const QLayout* layout, QWidget*& last) {
    for (int i = 0; i < layout->count(); ++i) {
        QWidget* widget = layout->itemAt(i)->widget();
        if (const QLayout* inner = widget ? widget->layout() : layout->itemAt(i)->layout()) {
            orderTabs(inner, last);
        } else if (widget && (widget->focusPolicy() & Qt::TabFocus)) {
            if (last) QWidget::setTabOrder(last, widget);
            last = widget;
        }
    }
}

}  // namespace

FormView::FormView(Workspace& workspace)
    : workspace_(workspace),
      commit_(
          [this](const std::string& setting, const std::string& typed) { return commit(setting, typed); }),
      transform_column_(new QVBoxLayout),
      no_transforms_(
          holding(panel({new TextLine(Type::Caption, Ink::Secondary, tr("None: samples stay as stored."))}))),
      transform_error_(new ErrorNote("transform:error")) {
    auto* sheet = new Patch(Ink::Page);
    outlineInTheDark(sheet);
    auto* column = new QVBoxLayout(sheet);
    column->setContentsMargins(0, 2, 0, 0);
    column->setSpacing(0);
    for (bool open = true; const FormSection& section : form_of({})) {
        SectionBox* box = sections_.emplace_back(new SectionBox(section, commit_, open));
        column->addWidget(box);
        if (section.table != "transform") continue;
        open = false;
        auto* add = new LinkButton("transform:add", tr("Add…"), tr("Add a transform"));
        connect(add, &QAbstractButton::clicked, this, [this, add] { offerTransforms(add); });
        connect(add, &QAbstractButton::clicked, box, &SectionBox::open);
        box->addToHeading(add);
        box->body()->addLayout(transform_column_);
        box->body()->addWidget(no_transforms_);
        box->body()->addWidget(transform_error_);
    }
    column->addStretch();
    no_transforms_->layout()->setContentsMargins(2 * kPadding, 0, kPadding, 2);
    transform_error_->setContentsMargins(2 * kPadding, 2, kPadding, 0);
    setFrameShape(NoFrame);
    setFocusPolicy(Qt::NoFocus);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    setWidgetResizable(true);
    setWidget(sheet);

    const PipelineDraft* draft = &workspace.draft();
    connect(&workspace, &Workspace::changed, this, &FormView::present);
    connect(draft, &PipelineDraft::changed, transform_error_, [this] { transform_error_->present({}); });
    connect(draft, &PipelineDraft::replaced, this, [this] {
        sizer_.discard();
        transform_error_->present({});
        for (FieldRow* row : findChildren<FieldRow*>()) row->dropTyping();
    });
    connect(draft, &PipelineDraft::finishingTyping, this, [this](std::string& refusal) {
        for (FieldRow* row : findChildren<FieldRow*>()) {
            if (std::string own = row->finishTyping(); refusal.empty()) refusal = std::move(own);
        }
    });
}

void FormView::present() {
    if (!workspace_.pipeline()) return;
    const PipelineDocument& document = *workspace_.draft().document();
    const SettingFault fault = document.fault().value_or(SettingFault());
    const std::vector<FormSection> form =
        form_of(*document.pipeline(), document.file().parent_path(), findingsOf(workspace_));
    for (std::size_t i = 0; i < form.size(); ++i) {
        sections_[i]->present(form[i], fault);
        if (form[i].table == "transform") presentTransforms(form[i].transforms, fault);
    }
}

void FormView::presentTransforms(const std::vector<FormTransform>& transforms, const SettingFault& fault) {
    const auto is_same = [](const FormTransform& transform, const TransformBox* box) {
        return transform.op == box->op();
    };
    if (!std::equal(transforms.begin(), transforms.end(), steps_.begin(), steps_.end(), is_same)) {
        for (TransformBox* old : std::exchange(steps_, {})) {
            // Its fields go by position, so what is typed in them is now about another transform.
            for (FieldRow* row : old->findChildren<FieldRow*>()) row->dropTyping();
            old->setParent(nullptr);
            old->deleteLater();
        }
        for (std::size_t i = 0; i < transforms.size(); ++i)
            transform_column_->addWidget(
                steps_.emplace_back(makeTransform(transforms[i], i, transforms.size())));
        QWidget* last = nullptr;
        orderTabs(widget()->layout(), last);
    }
    for (std::size_t i = 0; i < transforms.size(); ++i) steps_[i]->present(transforms[i], fault);
    no_transforms_->setVisible(transforms.empty());
}

TransformBox* FormView::makeTransform(const FormTransform& transform, std::size_t index, std::size_t count) {
    auto* box = new TransformBox(transform, index, count, commit_);
    connect(box, &TransformBox::switched, this, [this, index](bool on) {
        transform_error_->present(
            workspace_.edit("transform." + std::to_string(index) + ".enabled", on ? "true" : "false"));
        present();
    });
    connect(box, &TransformBox::moveWanted, this, [this, box, index](int by) {
        changeTransforms(
            [&](const PipelineDocument& document) {
                return document.with_transform_moved(index, index + by);
            },
            index + by, box->isOpen());
    });
    connect(box, &TransformBox::removalWanted, this, [this, index] {
        changeTransforms([&](const PipelineDocument& document) { return document.without_transform(index); },
                         index, false);
    });
    return box;
}

std::string FormView::commit(const std::string& setting, const std::string& typed) {
    return workspace_.draft().change([&](const PipelineDocument& document) {
        return document.with(
            assignments_for(setting, typed, *document.pipeline(), document.file().parent_path()));
    });
}

void FormView::offerTransforms(QWidget* button) {
    auto* menu = new QMenu(this);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    for (const TransformSpec& spec : transform_specs()) {
        menu->addAction(qt(spec.op), this, [this, op = std::string(spec.op)] { chooseTransform(op); })
            ->setObjectName(qt(spec.op));
    }
    menu->popup(button->mapToGlobal(QPoint(0, button->height())));
}

void FormView::chooseTransform(const std::string& op) {
    const Pipeline* pipeline = workspace_.pipeline();
    if (!pipeline) return;
    if (!needs_picture_side(*pipeline, op)) return addTransform(op, 0);
    std::shared_ptr<const RunData> data = workspace_.recordedData();
    if (!data || data->source() != pipeline->source) data = std::make_shared<const RunData>(pipeline->source);
    sizer_.start(
        [this, op, data]() -> Background::Reply {
            return [this, op, side = crop_side_for(*data)] { addTransform(op, side); };
        },
        [this](const std::string& reason) { transform_error_->present(reason); });
}

void FormView::addTransform(const std::string& op, std::int64_t picture_side) {
    const std::size_t place = place_for_transform(*workspace_.pipeline(), op);
    changeTransforms(
        [&](const PipelineDocument& document) {
            return document.with_transform(place, new_transform(*document.pipeline(), op, picture_side));
        },
        place, true);
}

void FormView::changeTransforms(const PipelineDraft::Change& change, std::size_t focus, bool open) {
    workspace_.draft().finishTyping();
    const std::string refusal = workspace_.draft().change(change);
    transform_error_->present(refusal);
    if (!refusal.empty() || steps_.empty()) return;
    for (TransformBox* box : steps_) box->setOpen(false);
    TransformBox* box = steps_[std::min(focus, steps_.size() - 1)];
    box->setOpen(open);
    box->show();
    box->setFocus();
    // Once it has been laid out.
    QTimer::singleShot(0, box, [this, box] { ensureWidgetVisible(box, 0, box->height()); });
}

}  // namespace feedscope
