#include <QTextEdit>

#include "support/test_registry.h"
#include "views_user.h"
#include "widgets/views/probe_panel.h"

// From real scripts, run as they are, to their rows in the window.
namespace feedscope::watched_views {
namespace {

using test::Outcome;
using test::runIn;
using test::Scratch;
using test::ViewsUser;

constexpr std::string_view kSpikingScript = R"(
import pathlib, numpy, torch
class Scans(torch.utils.data.Dataset):
    def __init__(self):
        self.files = sorted(pathlib.Path("scans").glob("*.npy"))
    def __len__(self):
        return len(self.files)
    def __getitem__(self, index):
        return torch.from_numpy(numpy.load(self.files[index])), index % 2
pathlib.Path("scans").mkdir(exist_ok=True)
for number in range(480):
    scan = numpy.random.default_rng(number).random((3, 16, 16), numpy.float32)
    numpy.save(f"scans/{number:03}.npy", scan * (1000 if number == 405 else 1))
torch.manual_seed(0)
model = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(768, 1))
optimizer = torch.optim.SGD(model.parameters(), 1e-9)
for scans, labels in torch.utils.data.DataLoader(Scans(), 8):
    loss = torch.nn.functional.mse_loss(model(scans)[:, 0], labels.float())
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
)";

constexpr std::string_view kFineTune = R"(
import tokenizers, transformers
words = ["<pad>", "<unk>", "what", "follows", "then", "comes", *map(str, range(70))]
def make_tokenizer():
    made = tokenizers.Tokenizer(tokenizers.models.WordLevel({word: i for i, word in enumerate(words)}, "<unk>"))
    made.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    return transformers.PreTrainedTokenizerFast(tokenizer_object=made, pad_token="<pad>", unk_token="<unk>")
tokenizer = make_tokenizer()
def example(number):
    row = tokenizer(f"what follows {number} then comes {number + 1}", padding="max_length", max_length=16)
    labels = [token if 3 <= place < 6 else -100 for place, token in enumerate(row["input_ids"])]
    return {"input_ids": row["input_ids"], "attention_mask": row["attention_mask"], "labels": labels}
config = transformers.GPT2Config(
    vocab_size=len(words), n_positions=16, n_embd=8, n_layer=1, n_head=1, bos_token_id=0, eos_token_id=0)
arguments = transformers.TrainingArguments(
    "out", per_device_train_batch_size=4, num_train_epochs=1, save_strategy="no", report_to=[], use_cpu=True)
transformers.Trainer(
    transformers.GPT2LMHeadModel(config), arguments, train_dataset=[example(n) for n in range(64)]).train()
)";

}  // namespace

class WatchedScriptsTest : public QObject {
    Q_OBJECT

private slots:
    void anUneditedScriptsSpikeLeadsToItsFileAndPixels() {
        const QString python = qEnvironmentVariable("FEEDSCOPE_TEST_PYTHON");
        if (python.isEmpty()) QSKIP("FEEDSCOPE_TEST_PYTHON names no interpreter");
        const Scratch folder;
        folder.write("train.py", kSpikingScript);
        const Outcome run = runIn(folder, python, {"-m", "feedscope", "-o", "run.feedscope", "train.py"});
        QVERIFY2(run.status == 0, qPrintable(run.output));
        ViewsUser user;
        user.openSession(folder / "run.feedscope");
        EVENTUALLY(!user.rows("problems").empty());

        user.clickRow("problems", 0);
        EVENTUALLY(user.seesStep(50));
        QVERIFY(user.sheet().current() == 0 && user.sheet().tiles()[0].is_odd());
        VERIFY_CONTAINS(user.heading("rowHeading").caption, "405.npy");
        QVERIFY(user.sheet().tiles()[0].look->range->greatest > 900);
        EVENTUALLY(user.find<ChannelTableView>("probeValues")->isVisible());

        user.typeStep("33");
        EVENTUALLY(user.seesStep(33));
        user.click("replay");
        user.click("copyReplay");
        const QString command = QApplication::clipboard()->text().replace(0, 6, "\"$0\"");
        const Outcome replay = runIn(folder, "bash", {"-c", command, python});
        QVERIFY2(replay.status == 0, qPrintable(replay.output));
        EVENTUALLY(user.sees("viewNotice", "Replayed") && user.sheet().tiles().size() == 8);
    }

    void aStepOfAnUneditedFineTuneLeadsToItsText() {
        const QString python = qEnvironmentVariable("FEEDSCOPE_TEST_PYTHON");
        if (python.isEmpty()) QSKIP("FEEDSCOPE_TEST_PYTHON names no interpreter");
        const Scratch folder;
        folder.write("tune.py", kFineTune);
        const Outcome run = runIn(folder, python, {"-m", "feedscope", "-o", "run.feedscope", "tune.py"});
        if (run.output.contains("No module named 'tokenizers'")) QSKIP("transformers is not installed");
        QVERIFY2(run.status == 0, qPrintable(run.output));
        ViewsUser user;
        user.openSession(folder / "run.feedscope");

        user.clickChart("steps", 9.5);
        user.showPage(PageId::Views);
        EVENTUALLY(user.seesStep(9));
        QCOMPARE(user.sheet().tiles().size(), 4);
        const std::int64_t sample = user.sheet().tiles()[0].key.sample;
        const std::string text = user.find<QTextEdit>("stageText")->toPlainText().toStdString();
        VERIFY_CONTAINS(text, fmt::format("what follows {}", sample));
        VERIFY_CONTAINS(text, fmt::format("then comes {} <pad> × 10", sample + 1));
        QCOMPARE(user.stages("stageRemarks"), "3 in the loss, 3 outside, 10 padding");
    }
};

FEEDSCOPE_TEST(WatchedScriptsTest);

}  // namespace feedscope::watched_views

#include "watched_scripts_test.moc"
