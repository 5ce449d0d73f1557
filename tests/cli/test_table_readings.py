"""Tables as people download them, against pandas."""

import numpy as np
import pandas as pd
import pytest
import tomllib

RNG = np.random.default_rng(0)
ROWS = 60


def some(*choices):
    return np.resize(np.array(choices, object), ROWS)[RNG.permutation(ROWS)]


def with_gaps(values, *rows):
    return np.where(np.isin(np.arange(ROWS), rows), np.nan, values)


PASSENGERS = pd.DataFrame(
    {
        "PassengerId": range(1, ROWS + 1),
        "Survived": some(0, 1),
        "Name": [f"Surname{number}, Mr. X" for number in range(ROWS)],
        "Sex": some("male", "female"),
        "Age": with_gaps(RNG.integers(80, size=ROWS), 5, 17),
        "Ticket": some("113803", "373450", "330877", "PC 17599"),
        "Fare": RNG.random(ROWS).round(4),
        "Embarked": some("S", "C", None),
    }
)
BIRDS = pd.DataFrame(
    {
        "species": some("Gentoo", "Adelie", "Chinstrap"),
        "island": some("Dream", "Biscoe"),
        "bill": with_gaps(RNG.random(ROWS), 3),
        "mass": with_gaps(RNG.random(ROWS), 3),
    }
)
HOMES = pd.DataFrame(
    {"rooms": with_gaps(RNG.random(ROWS), 9), "value": RNG.random(ROWS), "region": some("coast", "inland")}
)


def assert_reads_as(fields, features, labels=None):
    np.testing.assert_array_equal(fields["features"], np.asarray(features, np.float32))
    assert ("label" in fields) == (labels is not None)
    if labels is not None:
        assert fields["label"].tolist() == list(labels)


@pytest.mark.parametrize(
    ("frame", "label", "columns"),
    [
        (PASSENGERS, "Survived", ["Age", "Fare"]),
        (BIRDS, "species", ["bill", "mass"]),
        (HOMES, "none", ["rooms", "value"]),
    ],
)
def test_init_spells_out_what_a_data_path_is_refused_for(
    feedscope, delivered, refused, frame, label, columns
):
    frame.to_csv("t.csv", index=False, na_rep="NA" if frame is BIRDS else "")
    assert ('"region", "value"; set source.label' if frame is HOMES else "source.missing") in refused("t.csv")
    feedscope("init", "t.csv", "-o", "p.toml")
    source = tomllib.loads((feedscope.folder / "p.toml").read_text())["source"]
    assert (source["label"], source["columns"], source["missing"]) == (label, columns, "skip")

    kept = frame.dropna(subset=columns)
    labels = None if frame is HOMES else pd.Categorical(frame[label]).codes[kept.index]
    assert_reads_as(delivered("p.toml"), kept[columns], labels)
    printed = feedscope("run", "p.toml", "-o", "s.feedscope").stdout
    assert f'source.label = "{label}"' in printed and f"{ROWS - len(kept)} left out" in printed
    feedscope("report", "s.feedscope", "-o", "r.html", "--no-images")
    assert "with an empty cell" not in (feedscope.folder / "r.html").read_text()


def test_missing_cells_follow_the_key_and_renumber_nothing(feedscope, delivered, tmp_path):
    (tmp_path / "t.csv").write_text("a,b,label\n?,1,ant\n2,3,null\n4,5,NA\n6,7,cat\n8,9,\n")
    assert_reads_as(delivered("t.csv", missing="skip"), [[2, 3], [6, 7]], [2, 1])
    assert_reads_as(delivered("t.csv", missing="nan", finite=False), [[np.nan, 1], [2, 3], [6, 7]], [0, 2, 1])
    assert_reads_as(delivered("t.csv", missing=0), [[0, 1], [2, 3], [6, 7]], [0, 2, 1])
    assert delivered("t.csv", missing=-100)["label"].tolist() == [0, 2, -100, 1, -100]
    assert delivered("t.csv", missing="skip", classes=["NA", "ant", "cat", "null"])["label"].tolist() == [
        3,
        0,
        2,
    ]
    dump = feedscope.dump("t.csv", source__missing="skip", loader__shuffle="false")
    assert [origin[-3:] for origin in dump["origins"]] == ["[1]", "[3]"]

    (tmp_path / "n.csv").write_text("x,label\n1,1\n2,2\n3,10\n5,NA\n")
    assert delivered("n.csv", missing="skip")["label"].tolist() == [1, 2, 10]
    (tmp_path / "late.csv").write_text("a,b,label\n" + "1,,0\n" * 1200 + "1,7,1\n" * 3)
    assert_reads_as(delivered("late.csv", missing="skip"), [[1, 7]] * 3, [1] * 3)


CLEAN = pd.DataFrame(
    {"a": RNG.random(ROWS).round(3), "b": RNG.integers(99, size=ROWS), "label": some(0, 1, 2)}
)


def with_rows(frame, **rows):
    named = frame.set_axis([f"row {number}" for number in range(ROWS)])
    return pd.concat([named, pd.DataFrame(rows).T]).rename_axis("name").reset_index()


@pytest.mark.filterwarnings("ignore::feedscope.FeedscopeWarning")
@pytest.mark.parametrize(
    "text",
    [
        CLEAN.to_csv(),
        CLEAN.assign(id=RNG.permutation(ROWS) + 10**9, CustomerID=7).to_csv(index=False),
        CLEAN.assign(code=CLEAN.label * 7 + 1, target=CLEAN.label).to_csv(index=False),
        with_rows(CLEAN, Total=CLEAN.sum()).to_csv(index=False),
        with_rows(CLEAN, Mittelwert=CLEAN.mean().astype(float).round(2), Median=CLEAN.median()).to_csv(
            index=False
        ),
        with_rows(CLEAN, Yhteensä=CLEAN.sum()).to_csv(index=False),
        CLEAN.to_csv(index=False) + "\nSource: a survey,,\n",
        CLEAN[:20].to_csv(index=False) + CLEAN[20:].to_csv(index=False),
        CLEAN.to_string(index=False),
        "# " + CLEAN.to_csv(index=False, sep=" "),
        CLEAN.assign(label=[f"'{each}'" for each in CLEAN.label]).to_csv(index=False),
    ],
    ids=["index", "ids", "copies", "total", "means", "sums", "note", "joined", "aligned", "numpy", "quoted"],
)
def test_what_is_not_data_is_left_out(delivered, tmp_path, text):
    (tmp_path / "t.csv").write_text(text)
    assert_reads_as(delivered("t.csv"), CLEAN[["a", "b"]], CLEAN.label)


def test_a_last_row_is_a_sample_unless_it_adds_up(delivered, tmp_path):
    for seed in range(150):
        rng = np.random.default_rng(seed)
        rows = rng.integers(rng.choice([2, 3, 10]), size=(rng.integers(12, 40), rng.integers(2, 5)))
        names = [*rng.choice(["Good", "Average", "Poor"], len(rows) - 1), rng.choice(["Total", "Average"])]
        frame = pd.DataFrame(rows + 5).add_prefix("f")
        (frame.assign(firm=names) if seed % 2 else frame).to_csv(tmp_path / "t.csv", index=False)
        count = len(delivered("t.csv", label="none")["features"])
        assert count == len(rows) or (names[-1] == "Total" and (rows.mean(0) == rows[-1]).any()), seed


@pytest.mark.parametrize("names", [range(3), range(2019, 2022), range(400, 408, 2)])
def test_numbers_above_the_columns_are_their_names(delivered, names):
    frame = pd.DataFrame(RNG.random((20, len(names))), columns=names)
    frame.to_csv("t.csv", index=False)
    assert_reads_as(delivered("t.csv"), frame)
    assert_reads_as(delivered("t.csv", header=False), pd.read_csv("t.csv", header=None))
    frame.to_csv("t.csv")
    assert_reads_as(delivered("t.csv"), frame)
    frame.to_csv("t.csv", index=False, header=False)
    assert_reads_as(delivered("t.csv"), frame)


@pytest.mark.parametrize(("name", "separator"), [("t.txt", "\t"), ("t.data", " "), ("t.txt", ",")])
def test_numbers_in_a_text_file_are_a_table(delivered, name, separator):
    np.savetxt(name, rows := RNG.normal(size=(20, 3)), delimiter=separator)
    assert_reads_as(delivered(name), rows)


def test_json_lines_are_a_table(delivered):
    CLEAN.to_json("t.jsonl", orient="records", lines=True)
    assert_reads_as(delivered("t.jsonl"), CLEAN[["a", "b"]], CLEAN.label)


def test_several_labels_are_refused_even_by_init(feedscope, delivered, refused, tmp_path):
    CLEAN.assign(target=some(3, 4)).to_csv("t.csv", index=False)
    assert '"label", "target"; set source.label' in feedscope("init", "t.csv", status=2).stderr
    assert delivered("t.csv", label="target", columns=["b", "a"])["features"][:, 0].tolist() == list(CLEAN.b)

    (tmp_path / "t.csv").write_text("x,label\n1,cat\n2,Cat\n3,dog\n")
    assert "one class or two" in refused("t.csv")
    assert delivered("t.csv", classes=["dog", "cat"])["label"].tolist() == [1, 1, 0]
    assert delivered("t.csv", classes=["Cat", "cat", "dog"])["label"].tolist() == [1, 0, 2]
    assert '"dog", which source.classes lacks' in refused("t.csv", classes=["cat"])


def test_whole_numbers_are_not_rounded(delivered, refused):
    frame = pd.DataFrame({"time": [1700000001, 1700000002], "x": [0.1, 0.2], "label": [2**53 + 1, 0]})
    frame.to_csv("t.csv", index=False)
    fields = delivered("t.csv")
    assert fields["features"].tolist() == frame[["time", "x"]].values.tolist()
    assert fields["label"].tolist() == list(frame.label)
    assert "not even float64" in refused("t.csv", label="none")


@pytest.mark.parametrize(
    ("training", "other"),
    [("train.csv", "val.csv"), ("a_train.csv", "extra.csv"), ("train/t.csv", "test/t.csv")],
)
def test_another_split_has_the_columns_and_classes_of_training(delivered, refused, tmp_path, training, other):
    frame = CLEAN.assign(label=some("ant", "bee", "cat"))
    rest = frame[frame.label != "bee"]
    for name, rows in ((training, frame), (other, rest[["label", "b", "a"]])):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        rows.to_csv(name, index=False)
    assert_reads_as(delivered(other), rest[["a", "b"]], pd.Categorical(frame.label).codes[rest.index])
    if other != "extra.csv":
        rest[["b", "a"]].to_csv(other, index=False)
        assert_reads_as(delivered(other), rest[["a", "b"]])
        rest[["label", "b"]].to_csv(other, index=False)
        assert 'lacks "a" of the training split' in refused(other)


def test_another_table_with_the_same_header_is_no_split(delivered, tmp_path):
    (tmp_path / "train.csv").write_text("x,label\n1,ant\n2,bee\n")
    (tmp_path / "cars.csv").write_text("x,label\n1,van\n2,bus\n")
    assert delivered("cars.csv")["label"].tolist() == [1, 0]


def test_a_folder_of_tables_stands_for_its_training_split(delivered, tmp_path):
    (tmp_path / "set").mkdir()
    for name, rows in (("train", CLEAN), ("test", CLEAN[:5]), ("sample_submission", CLEAN[:2])):
        rows.to_csv(f"set/{name}.csv", index=False)
    assert len(delivered("set")["label"]) == ROWS


def test_a_character_has_the_number_that_it_has_in_training(delivered, tmp_path):
    (tmp_path / "train.txt").write_text("abc cab Bac\n" * 2)
    (tmp_path / "held.txt").write_text(text := "bc cB bcb\n" * 2)
    numbers = [sorted(set("abc B\n")).index(character) for character in text]
    assert delivered("held.txt", length=19)["input"][0].tolist() == numbers[:19]
    (tmp_path / "val.txt").write_text("A!ca")
    fields = delivered("val.txt", length=3)
    assert fields["input"].tolist() == [[7, 6, 5]] and "training lacks" in fields.said


def test_text_is_utf8_or_marked_wherever_it_is_read(feedscope, delivered, refused, tmp_path):
    files = {"t.csv": "x,label\n1,é\n2,a\n", "t.jsonl": '{"x": 1, "label": "é"}\n{"x": 2, "label": "a"}'}
    for name, text in (files | {"p.toml": '# é\nsource.path = "t.csv"'}).items():
        for encoding in ("latin-1", "utf-16", "utf-8-sig"):
            (tmp_path / name).write_text(text, encoding)
            if encoding == "latin-1":
                assert "expected text in UTF-8, found another encoding" in refused(name)
            else:
                assert delivered(name)["label"].tolist() == [1, 0]
