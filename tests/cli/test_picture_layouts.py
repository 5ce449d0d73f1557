"""Folders and lists of pictures as people download them. Picture n has n as its first level."""

import json
from pathlib import Path

import numpy as np
import pytest
import tomllib
from PIL import Image

COUNT = 8
KINDS = ["cat", "dog", "ant", "dog"] * 2
NUMBERS = [1, 2, 0, 2] * 2


def save(name, levels, kind="PNG"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(levels).save(name, kind)


def mask(number):
    return np.random.default_rng(number).integers(5, size=(12, 12), dtype=np.uint8)


def pictures(pattern, first=0, count=COUNT):
    for number in range(count):
        levels = np.random.default_rng(number).integers(256, size=(12, 12, 3), dtype=np.uint8)
        levels[0, 0, 0] = first + number
        save(pattern.format(n=number, kind=KINDS[number]), levels)


def masks(pattern, first=0):
    for number in range(COUNT):
        save(pattern.format(n=number, kind=KINDS[number]), mask(first + number))


def rows(name, pattern, header=""):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    lines = [pattern.format(n=n, kind=KINDS[n], label=NUMBERS[n]) for n in range(COUNT)]
    Path(name).write_text("\n".join([header, *lines]).lstrip())


def which(fields):
    return fields["image"][:, 0, 0, 0].tolist()


LABELLED = {
    "ids": ("set/train/{n}.png", "set/labels.csv", "{n},{kind}", "id,label"),
    "hashes": ("set/train/f{n}e.jpg", "set/labels.csv", "f{n}e,{kind}", "id,breed"),
    "bare names": ("set/images/{n}.jpg", "set/train.csv", "{n}.jpg,{label}", "file,label"),
    "in parts": (
        "set/images_part_{label}/I{n}.jpg",
        "set/meta.csv",
        "L,I{n},{kind}",
        "lesion_id,image_id,label",
    ),
    "list": ("set/val/my {n}.JPEG", "set/val.txt", "val/my {n}.JPEG {label}", ""),
    "list of ids": ("set/images/p_{n}.jpg", "set/annotations/list.txt", "p_{n} {label}", "#ID starts at 0"),
    "list of paths": ("set/images/{kind}/{n}.jpg", "set/meta/train.txt", "{kind}/{n}", ""),
    "json lines": (
        "set/train/{n}.png",
        "set/train/metadata.jsonl",
        '{{"file_name": "{n}.png", "label": "{kind}"}}',
        "",
    ),
    "another machine": (
        "set/data/{n}.png",
        "set/all.csv",
        "D:\\work\\set\\data\\{n}.png,{kind}",
        "path,class",
    ),
}


@pytest.mark.parametrize("layout", LABELLED)
def test_a_table_gives_pictures_with_labels(feedscope, delivered, refused, layout):
    files, table, row, header = LABELLED[layout]
    for label in set(NUMBERS):
        pictures(files.replace("{label}", str(label)))
    for number, file in enumerate(sorted(Path().rglob("images_part_*/*"))):
        if int(file.stem[1:]) % 3 != number // COUNT:
            file.unlink()
    if table != "set/val.txt":
        pictures(files.replace("train", "test") if "train" in files else "elsewhere/{n}.png", first=100)
    if layout == "ids":
        Path("set/labels.csv").touch()
        table = Path("set/labels.csv").rename("set/trainLabels.csv")
    rows(table, row, header)
    if layout == "hashes":
        assert "set source.pictures" in refused(table)
    fields = delivered(table, **({"pictures": "set/train"} if layout == "hashes" else {}))
    assert list(fields) == ["image", "label"]
    assert (which(fields), fields["label"].tolist()) == (list(range(COUNT)), NUMBERS)

    if layout == "in parts":
        assert "meta.csv, which differ" in refused("set")
    elif layout != "list of ids":
        feedscope("init", "set", "-o", "p.toml")
        for fields in (delivered("set"), delivered("p.toml")):
            assert sorted(zip(which(fields), fields["label"], strict=True)) == list(enumerate(NUMBERS))


def test_a_table_that_fits_no_picture_is_named(delivered, refused):
    pictures("set/{n}.png")
    rows("set/labels.csv", "{kind},{label}", "kind,label")
    assert "labels.csv may have its pictures' labels" in refused("set")
    assert list(delivered("set", kind="images")) == ["image"]
    rows("alone/ids.csv", "a{n},{kind}", "id,label")
    assert "set source.pictures" in refused("alone/ids.csv")


def test_class_folders_stand_if_a_table_agrees(delivered):
    pictures("set/train/{kind}/{n}.png")
    rows("set/noisy.csv", "train/{kind}/{n}.png,{kind},x", "path,labels_0,labels_50")
    fields = delivered("set")
    assert fields["label"].tolist() == [NUMBERS[number] for number in which(fields)] and not fields.said


def test_one_table_for_two_splits(delivered):
    pictures("set/train/{n}.png")
    pictures("set/val/{n}.png", first=100, count=2)
    rows("set/all.csv", "train/{n}.png,{kind}", "file,label\nval/0.png,dog\nval/1.png,cat")
    fields = delivered("set/val")
    assert (which(fields), fields["label"].tolist()) == ([100, 101], [2, 1])


def test_captions_are_no_classes_and_numbers_come_when_asked(delivered, refused):
    pictures("set/{n}.png")
    lines = [{"file_name": f"{n}.png", "text": f"picture {n}", "boxes": [[n]]} for n in range(COUNT)]
    Path("set/metadata.jsonl").write_text("\n".join(map(json.dumps, lines)))
    fields = delivered("set")
    assert list(fields) == ["image"] and '"text", "boxes"' in fields.said

    rows("hot.csv", "set/{n}.png,{label},{n}.5", "file,rust,scab")
    assert '"rust", "scab"; set source.label' in refused("hot.csv")
    fields = delivered("hot.csv", label="none", columns=["file", "scab"])
    assert fields["features"].tolist() == [[n + 0.5] for n in range(COUNT)] and which(fields) == list(
        range(COUNT)
    )


MASKED = {
    "image and label": ("set/image/{n}.png", "set/label/{n}.png"),
    "annot": ("set/train/{n}.png", "set/trainannot/{n}.png"),
    "suffix": ("set/train/c_0{n}.jpg", "set/train_masks/c_0{n}_mask.png"),
    "two suffixes": (
        "set/leftImg8bit/train/t_{n}_leftImg8bit.png",
        "set/gtFine/train/t_{n}_gtFine_labelIds.png",
    ),
    "prefixes": ("set/train/imgs/image_{n}.png", "set/train/gt/mask_{n}.png"),
    "nested": ("set/images/{n}.jpg", "set/annotations/trimaps/{n}.png"),
    "same folder": ("set/{n}_sat.png", "set/{n}_mask.png"),
    "no telling name": ("set/x/{n}.png", "set/y/{n}.png"),
}


@pytest.mark.parametrize("layout", MASKED)
def test_masks_are_found_and_are_no_class(feedscope, delivered, layout):
    files, outlines = MASKED[layout]
    pictures(files)
    masks(outlines)
    paths = {"set": 0, "p.toml": 0}
    if "train" in files:
        pictures(files.replace("train", "val"), first=100)
        masks(outlines.replace("train", "val"), first=100)
        paths[Path(files.replace("train", "val")).parent] = 100
    feedscope("init", "set", "-o", "p.toml")
    assert "masks" in tomllib.loads(Path("p.toml").read_text())["source"]
    for path, first in paths.items():
        fields = delivered(path)
        assert list(fields) == ["image", "mask"] and which(fields) == list(range(first, first + COUNT))
        assert np.array_equal(fields["mask"], [mask(number) for number in which(fields)])


def test_several_kinds_of_masks_are_named(delivered, refused):
    pictures("voc/JPEGImages/{n}.jpg")
    masks("voc/SegmentationClass/{n}.png")
    masks("voc/SegmentationObject/{n}.png", first=50)
    assert "SegmentationObject; set source.masks" in refused("voc")
    assert np.array_equal(delivered("voc", masks="voc/SegmentationClass")["mask"][3], mask(3))
    assert list(delivered("voc/JPEGImages", kind="images")) == ["image"]

    pictures("city/images/{n}_left.png")
    masks("city/gt/{n}_gt_labelIds.png")
    masks("city/gt/{n}_gt_instanceIds.png", first=50)
    assert "set source.mask_suffix" in refused("city")
    assert np.array_equal(delivered("city", mask_suffix="_gt_labelIds")["mask"][3], mask(3))

    pictures("lungs/{kind}/images/{n}.png")
    masks("lungs/{kind}/masks/{n}.png")
    assert "holds masks, inside a class folder" in refused("lungs")
    rows("lungs.txt", "lungs/{kind}/images/{n}.png lungs/{kind}/masks/{n}.png {label}")
    fields = delivered("lungs.txt")
    assert fields["label"].tolist() == NUMBERS and np.array_equal(fields["mask"][3], mask(3))


def test_classes_that_only_sound_like_masks_or_splits(delivered):
    for kind in ("mask", "no_mask", "bus", "train"):
        pictures(f"{'faces' if 'mask' in kind else 'things'}/{kind}/{{n}}.png")
    for path in ("faces", "things"):
        assert delivered(path)["label"].tolist() == [0] * COUNT + [1] * COUNT


def test_another_datasets_masks_and_ids_are_not_taken(delivered):
    masks("mask_project/photos/{n}.png")
    masks("masks/{n}x.png")
    rows("work/people.csv", "{n},{label},1{n}\n9{n},0,0", "id,label,age")
    pictures("work/photos/{n}.png")
    pictures("holiday/{n}.png")
    pictures("train_old/photos/aphid/{n}.png")
    pictures("train_old/photos/{kind}/{n}.png")
    pictures("new/photos/{kind}/{n}.png")
    assert list(delivered("work/photos")) == list(delivered("holiday")) == ["image"]
    assert list(delivered("work/people.csv")) == ["features", "label"]
    assert delivered("new/photos")["label"].max() == 2


def test_boxes_are_no_class(delivered):
    pictures("set/train/images/{n}.jpg")
    rows("set/train/labels/0.txt", "{label} 0.5 0.5 0.1 0.1")
    fields = delivered("set")
    assert list(fields) == ["image"] and "labels is left out" in fields.said


@pytest.mark.parametrize(
    ("training", "other"),
    [
        ("train", "val"),
        ("Training", "my_holdout"),
        ("train", "extra"),
        ("seg_train/seg_train", "seg_test/seg_test"),
        ("train/images", "test/images"),
    ],
)
def test_a_class_has_the_number_that_it_has_in_training(delivered, training, other):
    pictures(f"set/{training}/{{kind}}/{{n}}.png")
    pictures(f"set/{other}/{{kind}}/{{n}}.png", count=2)
    assert delivered(f"set/{other}")["label"].tolist() == [1, 2]
    assert delivered(f"set/{other}", classes=["dog", "cat"])["label"].tolist() == [1, 0]
    Path(f"set/{other}").rename("moved")
    assert delivered("moved")["label"].tolist() == [0, 1]
    assert delivered("moved", classes=f"set/{training}")["label"].tolist() == [1, 2]


def test_a_table_follows_class_folders_and_they_follow_a_table(delivered, refused):
    pictures("set/train/{kind}/{n}.png")
    pictures("set/val/{n}.png", count=2)
    Path("set/val.txt").write_text("val/0.png cat\nval/1.png dog\n")
    assert delivered("set/val.txt")["label"].tolist() == delivered("set/val")["label"].tolist() == [1, 2]

    for number in (2, 10):
        pictures(f"signs/Train/{number}/{{n}}.png", count=1)
        pictures(f"signs/Test/{number}.png", count=1)
    Path("signs/Test.csv").write_text("ClassId,Path\n2,Test/2.png\n10,Test/10.png\n")
    assert delivered("signs/Test.csv")["label"].tolist() == [1, 0]
    Path("signs/Train.csv").write_text("ClassId,Path\n2,Test/2.png\n10,Test/10.png\n")
    assert "number its classes differently" in refused("signs/Test.csv")
    assert delivered("signs/Test.csv", classes="signs/Train.csv")["label"].tolist() == [2, 10]
    Path("signs/Train").rename("signs/val")
    assert delivered("signs/val", kind="images")["label"].tolist() == [10, 2]


@pytest.mark.parametrize(
    ("row", "header", "settings"),
    [
        ("{n}.png {label}", "", {}),
        ("{n} {kind}", "", {}),
        ("{n}.png 1 {label}", "8\nBald Male", {"label": "Male"}),
    ],
)
def test_lists_of_both_splits_give_labels(delivered, row, header, settings):
    pictures("set/images/{n}.png")
    for split in ("train", "val"):
        rows(list_file := Path(f"set/{split}.txt"), row, header)
        list_file.write_text(list_file.read_text().replace("dog", "dog of war"))
        assert delivered(list_file, **settings)["label"].tolist() == NUMBERS


@pytest.mark.parametrize("names", ["{n}", "v{n}"])
def test_rows_of_another_split_are_left_out(delivered, names):
    pictures("set/train/{n}.png")
    pictures(f"set/test/{names}.png", first=100)
    rows("set/labels.csv", f"{{n}}.png,{{label}},train\n{names}.png,7,test", "file,label,split")
    assert delivered("set")["label"].tolist() == NUMBERS
    assert delivered("set/test")["label"].tolist() == [7] * COUNT


def test_tables_that_are_no_classification_are_refused(refused):
    pictures("set/{n}.png")
    rows("boxes.csv", "set/{n}.png,cat,1\nset/{n}.png,dog,5", "filename,class,xmin")
    assert "a row for each box" in refused("boxes.csv")
    tags = ["haze", "road", "water", "haze road", "haze water", "road water"]
    Path("tags.csv").write_text("file,tags\n" + "".join(f"set/{n}.png,{tag}\n" for n, tag in enumerate(tags)))
    assert "lists of 3 tags" in refused("tags.csv")
    pictures("home/holiday/{n}.png")
    rows("home/iris.csv", "{n},{kind}", "Id,Species")
    assert "iris.csv may have labels" in refused("home/holiday")


def test_masks_among_the_pictures_are_told_by_their_content(delivered, refused):
    pictures("twins/{n}.jpg")
    masks("twins/{n}.png")
    assert np.array_equal(delivered("twins")["mask"], [mask(number) for number in range(COUNT)])
    pictures("eyes/{n}L.jpg")
    masks("eyes/{n}L_1stHO.png")
    masks("eyes/{n}L_2ndHO.png", first=50)
    assert '"_1stHO", "_2ndHO" seem to be masks' in refused("eyes")
    assert np.array_equal(delivered("eyes", mask_suffix="_2ndHO")["mask"][1], mask(51))
    assert len(delivered("eyes", mask_suffix="none")["image"]) == 3 * COUNT


def test_one_pair_among_the_pictures_makes_no_masks(delivered):
    pictures("set/{n}.jpg")
    for name in ("0.png", "1_mask.png"):
        save(f"set/{name}", mask(0))
    assert {name: len(rows) for name, rows in delivered("set").items()} == {"image": COUNT + 2}


def test_255_is_ignored_in_validation_if_it_is_in_training(delivered):
    for split, levels in (("train", [0, 1, 255]), ("val", [0, 255])):
        pictures(f"set/{split}/images/{{n}}.png", count=1)
        save(f"set/{split}/masks/0.png", np.resize(np.uint8(levels), (12, 12)))
    assert delivered("set/val")["mask"].max() == 255


def test_a_class_that_training_lacks_comes_last(delivered):
    pictures("set/train/{kind}/{n}.png")
    pictures("set/val/Dog/{n}.png", count=1)
    pictures("set/val/bee/{n}.png", count=1)
    fields = delivered("set/val")
    assert fields["label"].tolist() == [2, 3] and 'training lacks "bee"' in fields.said


def test_pictures_beside_class_folders(delivered, refused):
    pictures("set/{kind}/{n}.png")
    pictures("set/cover{n}.png", count=1)
    assert "beside the class folders: 1 picture" in delivered("set").said
    pictures("flat/{n}.png")
    pictures("flat/thumbnails/{n}.png", count=2)
    assert 'source.label = "none"' in refused("flat")
    assert len(delivered("flat", label="none")["image"]) == COUNT + 2


def test_content_decides_what_is_a_picture(feedscope, delivered):
    names = ["1.jpg", "2.mpo", "3", "4.jpg?w=640", "5.jpg_large", "6.php?id=7.2"]
    for name in names:
        pictures(f"set/a/{name}", count=1)
    pictures("set/b/{n}.png", count=1)
    for name, text in (("Thumbs.db", "x"), ("cars", "BMW and others"), ("rooms", "P1 is a room")):
        Path("set/a", name).write_text(text)
    assert delivered("set")["label"].tolist() == [0] * len(names) + [1]
    assert "being no pictures: 3 files" in feedscope("check", "set", status=1).stdout
