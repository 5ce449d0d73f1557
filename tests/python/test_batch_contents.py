"""What batches hold: their values, spikes, tokens, boxes and sound."""

import json
import math
from pathlib import Path

import pytest
import torch
from PIL import Image
from torch.utils.data import DataLoader, Dataset, TensorDataset
from torchvision import tv_tensors
from torchvision.datasets import ImageFolder
from torchvision.transforms import v2

RUN = "run.feedscope"
NORMAL = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
pytestmark = pytest.mark.filterwarnings("ignore:the finite guard")


@pytest.fixture
def summary(package, feedscope):
    return lambda: package.finish() and feedscope.json("summary", RUN)


def kinds(summary):
    return [each["kind"] for each in summary["problems"]]


def facts_in(feedscope, query):
    return [json.loads(facts) for (facts,) in feedscope.rows(query)]


def train(loader, epochs=1, loss_of=lambda output, labels: (output - labels).square().mean()):
    torch.manual_seed(0)
    model = torch.nn.Linear(8, 1)
    optimizer = torch.optim.SGD(model.parameters(), 1e-9)
    for _ in range(epochs):
        for rows, labels in loader:
            optimizer.zero_grad()
            loss_of(model(rows.flatten(1)[:, :8]).squeeze(1), labels).backward()
            optimizer.step()


def table(length=400):
    generator = torch.Generator().manual_seed(1)
    return torch.randn(length, 8, generator=generator), torch.randn(length, generator=generator)


@pytest.mark.parametrize(
    "dtype", [torch.float32, torch.float64, torch.bfloat16, torch.float16, torch.uint8, torch.int64]
)
def test_a_fields_figures_are_those_of_its_finite_values(package, summary, dtype):
    rows = (torch.rand(50, 333, generator=torch.Generator().manual_seed(0)) * 20 + 100).to(dtype)
    if rows.is_floating_point():
        rows[7, 5] = math.inf
    list(package.watch(DataLoader(rows, 8), RUN))
    [field] = summary()["fields"]
    values = rows.double()[rows.double().isfinite()]
    assert (field["name"], field["dtype"]) == ("0", str(dtype).removeprefix("torch."))
    expected = values.min(), values.max(), values.mean(), values.std(correction=0)
    assert [field[name] for name in ("min", "max", "mean", "std")] == pytest.approx(
        [*map(float, expected)], rel=1e-4
    )


def by_hand(pixels):
    return (pixels - torch.tensor(NORMAL[0]).view(3, 1, 1)) / torch.tensor(NORMAL[1]).view(3, 1, 1)


@pytest.mark.parametrize(
    ("members", "words"),
    [
        ([v2.ToDtype(torch.float32, scale=True), v2.Normalize(*NORMAL)], None),
        ([v2.ToDtype(torch.float32)], None),
        ([v2.ToDtype(torch.float32), v2.Normalize([0, 0, 0], [1, 1, 1])], None),
        ([lambda pixels: (pixels[:1] > 200) * 0.002], None),
        (
            [v2.ToDtype(torch.float32), v2.Resize(21), lambda pixels: by_hand((pixels - 50).relu())],
            "seem to be",
        ),
        ([v2.ToDtype(torch.float32), v2.Normalize([123.7, 116.3, 103.5], [58.4, 57.1, 57.4])], None),
        ([v2.ToDtype(torch.float32), lambda pixels: pixels * 4], None),
        ([v2.ToDtype(torch.float32), v2.Normalize([0.4, 0.5, 0.6], [0.3, 0.2, 0.1])], "0 to 255"),
        ([v2.ToDtype(torch.float32), by_hand], "0 to 255"),
        ([v2.ToDtype(torch.float32, scale=True), lambda pixels: pixels / 255], "twice"),
        (
            [v2.ToDtype(torch.float32, scale=True), lambda pixels: pixels / 255, v2.Normalize(*NORMAL)],
            "twice",
        ),
    ],
)
def test_pixels_at_a_scale_that_no_one_means_are_a_problem(package, summary, photos, members, words):
    transform = v2.Compose([v2.Resize((32, 32)), v2.PILToTensor(), *members])
    list(package.watch(DataLoader(ImageFolder(photos, transform), 8), RUN))
    problems = summary()["problems"]
    assert [(each["kind"], words in each["text"]) for each in problems] == [("value_range", True)] * bool(
        words
    )


@pytest.mark.parametrize(
    ("is_copied", "settings", "drifts"),
    [
        (False, {}, True),
        (True, {}, False),
        (False, {"num_workers": 1}, False),
        (False, {"num_workers": 1, "persistent_workers": True}, True),
    ],
)
def test_stored_data_that_is_changed_in_place_drifts(package, summary, is_copied, settings, drifts):
    class Stored(Dataset):
        def __init__(self):
            self.rows = list(table(200)[0].clone())

        def __len__(self):
            return 200

        def __getitem__(self, index):
            return (self.rows[index].clone() if is_copied else self.rows[index]).div_(0.5)

    loader = package.watch(DataLoader(Stored(), 8, shuffle=True, **settings), RUN)
    for _ in range(2):
        list(loader)
    assert [(each["kind"], "dataset.rows" in each["text"]) for each in summary()["problems"]] == [
        ("drift", True)
    ] * drifts


def test_a_spike_keeps_its_batch_and_names_the_odd_sample(package, summary, feedscope):
    rows, labels = table()
    rows[301] *= 1000
    train(package.watch(DataLoader(TensorDataset(rows, labels), 8), RUN))
    [problem] = summary()["problems"]
    assert (problem["kind"], problem["step"], problem["samples"]) == ("spike", 37, [301])
    assert feedscope.rows("SELECT sample, reason FROM kept_rows ORDER BY oddness DESC LIMIT 1") == [
        (301, "spike")
    ]


def test_a_spike_without_an_odd_sample_has_all_as_candidates(package, summary):
    steps = iter(range(1000))
    train(
        package.watch(DataLoader(TensorDataset(*table()), 8), RUN),
        loss_of=lambda output, labels: (output - labels).square().mean() * (100 if next(steps) == 40 else 1),
    )
    [problem] = summary()["problems"]
    assert problem["samples"] == [*range(320, 328)] and "cannot be told" in problem["text"]


def test_spikes_are_kept_within_a_budget_and_a_short_last_batch_is_none(package, summary, feedscope):
    rows, labels = table(401)
    train(package.watch(DataLoader(TensorDataset(rows, labels), 8, shuffle=True), RUN), epochs=10)
    assert kinds(summary()) == []
    rows[301] *= 1000
    train(package.watch(DataLoader(TensorDataset(rows, labels), 8), RUN), epochs=10)
    assert kinds(summary()) == ["spike"] * 3


def test_a_masked_nan_in_a_large_field_is_not_blamed_for_a_later_nan_loss(package, summary):
    rows, labels = table(96)[0], torch.zeros(96, 20_000)
    labels[3, 5] = labels[81, 9] = math.nan
    steps = iter(range(1000))
    train(
        package.watch(DataLoader(TensorDataset(rows, labels), 8), RUN),
        loss_of=lambda output, labels: (
            (output - labels.nansum(1)).mean() * (math.nan if next(steps) == 10 else 1)
        ),
    )
    [problem] = summary()["problems"]
    assert problem["samples"] == [*range(80, 88)] and "cannot be told" in problem["text"]


def test_a_strip_has_each_transforms_result_and_draws(package, feedscope, photos):
    members = [
        v2.RandomResizedCrop(16),
        v2.PILToTensor(),
        v2.ToDtype(torch.float32, scale=True),
        v2.Normalize(*NORMAL, inplace=True),
    ]
    dataset = ImageFolder(photos, v2.Compose(members))
    [(pictures, labels), *_] = package.watch(DataLoader(dataset, 8, shuffle=True, num_workers=1), RUN)
    package.finish()
    assert feedscope.rows("SELECT title FROM portraits WHERE row = 1 ORDER BY stage") == [
        ("input",),
        *((type(each).__name__,) for each in members),
    ]
    _, crop, _, scaled, last = facts_in(feedscope, "SELECT facts FROM portraits WHERE row = 1 ORDER BY stage")
    assert (crop["dtype"], crop["shape"], crop["drawn"].startswith("top=")) == ("PIL RGB", [16, 16], True)
    assert 0 <= scaled["min"] < scaled["max"] <= 1
    assert (last["min"], last["max"]) == pytest.approx((float(pictures[1].min()), float(pictures[1].max())))
    views = facts_in(feedscope, "SELECT facts FROM views WHERE step = 0 ORDER BY row")
    assert [each["label"] for each in views] == [dataset.classes[label] for label in labels]


def test_boxes_keypoints_and_masks_lie_over_their_own_pictures(package, summary, feedscope):
    def sample(index):
        size = (20, 40 + 10 * index)
        mask = torch.zeros(1, *size, dtype=torch.uint8)
        mask[:, 10:] = 1
        boxes = tv_tensors.BoundingBoxes([[10, 5, 20, 10]], format="XYWH", canvas_size=size)
        return torch.rand(3, *size), {
            "boxes": boxes,
            "labels": torch.tensor([index]),
            "masks": mask,
            "keypoints": torch.tensor([[[10.0, 10, 1], [0, 0, 0]]]),
        }

    list(
        package.watch(
            DataLoader(
                [*map(sample, range(4))],
                4,
                collate_fn=lambda samples: tuple(zip(*samples[::-1], strict=True)),
            ),
            RUN,
        )
    )
    assert {each["name"] for each in summary()["fields"]} == {
        "0",
        "1.boxes",
        "1.labels",
        "1.masks",
        "1.keypoints",
    }
    views = facts_in(feedscope, "SELECT facts FROM views ORDER BY sample")
    assert len(views) == 4
    for index, facts in enumerate(views):
        width = 40 + 10 * index
        assert facts["boxes"] == [[round(10 / width, 4), 0.25, round(30 / width, 4), 0.75, str(index)]]
        assert facts["points"] == [[round(10 / width, 4), 0.5]]
        assert facts["mask"]["runs"] == [0, 10 * width, 1, 10 * width]


def test_a_clip_is_a_wave(package, feedscope):
    clips = [torch.arange(2000 + 500 * index).mul(0.3).sin() * (index + 1) for index in range(4)]

    def collate(samples):
        return torch.nn.utils.rnn.pad_sequence(sorted(samples, key=len, reverse=True), batch_first=True)

    list(package.watch(DataLoader(clips, 4, collate_fn=collate), RUN))
    package.finish()
    waves = [each["wave"] for each in facts_in(feedscope, "SELECT facts FROM views ORDER BY sample")]
    assert [round(max(wave)) for wave in waves] == [1, 2, 3, 4]


def test_a_picture_is_not_decoded_before_the_script_does_it(package, feedscope, photos):
    def draft(picture):
        picture.draft("RGB", (16, 16))
        return picture

    class Lazy(ImageFolder):
        def __getitem__(self, index):
            return self.transform(Image.open(self.samples[index][0]))

    dataset = Lazy(
        photos,
        v2.Compose([draft, v2.Resize((8, 8)), v2.PILToTensor()]),
        is_valid_file=lambda name: name.endswith(".jpg"),
    )
    unwatched = list(DataLoader(dataset, 4))
    assert all(map(torch.equal, unwatched, package.watch(DataLoader(dataset, 4), RUN)))
    package.finish()
    cut = Path(dataset.samples[1][0])
    cut.write_bytes(cut.read_bytes()[:700])
    with pytest.raises(OSError, match="truncated"):
        list(package.watch(DataLoader(dataset, 4), RUN))
    package.finish()
    assert feedscope.json("summary", RUN)["problems"][0]["origins"] == [str(cut)]


def test_a_wrong_whole_number_is_named_and_not_a_rare_value_beside_it(package, summary):
    rows, labels = table()
    rows, labels = rows / 100, (labels * 10).long()
    rows[[13, 302], 0], labels[301] = 1, 99_999
    train(package.watch(DataLoader(TensorDataset(rows, labels), 8), RUN))
    assert [each["samples"] for each in summary()["problems"]] == [[301]]


def test_a_loss_that_changes_between_epochs_is_no_spike(package, summary):
    steps = iter(range(1000))
    train(
        package.watch(DataLoader(TensorDataset(*table()), 8), RUN),
        2,
        lambda output, labels: (output - labels).square().mean() * (1 + 99 * (next(steps) >= 50)),
    )
    assert kinds(summary()) == []


def test_labels_that_the_script_rewrites_between_epochs_do_not_drift(package, summary):
    rows, labels = table()
    loader = package.watch(DataLoader(TensorDataset(rows, labels), 8), RUN)
    for _ in range(3):
        list(loader)
        labels += 1
    assert kinds(summary()) == []
