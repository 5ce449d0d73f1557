"""Batches of text, by Hugging Face's tokenizers and collators."""

import json

import datasets
import pytest
import tokenizers
import torch
import transformers
from torch.utils.data import DataLoader

RUN = "run.feedscope"
WORDS = ["<pad>", "<end>", "?", "what", "is", "two", "and", "four"]


def tokenizer_of(words):
    inner = tokenizers.Tokenizer(
        tokenizers.models.WordLevel({word: at for at, word in enumerate(words)}, "?")
    )
    inner.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    return transformers.PreTrainedTokenizerFast(tokenizer_object=inner, pad_token="<pad>", eos_token="<end>")


def answered(tokenizer, question, answer):
    ids, answer_ids = (tokenizer(text)["input_ids"] for text in (question, answer))
    return {
        "input_ids": ids + answer_ids,
        "attention_mask": [1] * len(ids + answer_ids),
        "labels": [-100] * len(ids) + answer_ids,
    }


def text_in(feedscope, sample):
    [(facts,)] = feedscope.rows(
        f"SELECT facts FROM portraits WHERE sample = {sample} AND has_sample AND stage = 0"
    )
    return json.loads(facts)


@pytest.mark.parametrize("workers", [0, 1])
def test_rows_are_text_with_their_padding_and_loss_mask(package, feedscope, workers):
    tokenizer = tokenizer_of(WORDS)
    rows = [
        answered(tokenizer, "what is two" + " and two" * (index % 2), "four <end>" * (index != 5))
        for index in range(8)
    ]
    collator = transformers.DataCollatorForSeq2Seq(tokenizer, padding="max_length", max_length=16)
    list(package.watch(DataLoader(rows, 2, collate_fn=collator, num_workers=workers), RUN))
    package.finish()
    assert text_in(feedscope, 3)["text"] == [
        ["what is two and two", "context", 5],
        [" four <end>", "target", 2],
        ["<pad>", "padding", 9],
    ]
    summary = feedscope.json("summary", RUN)
    assert (summary["tokens"]["padding_share"], summary["tokens"]["target_share"]) == (1 - 46 / 128, 14 / 128)
    assert summary["tokens"]["per_s"] == pytest.approx(46 / summary["epochs"][0]["seconds"], rel=0.01)
    assert {each["kind"]: each.get("samples") for each in summary["problems"]} == {
        "no_targets": [5],
        "padding": None,
    }


def test_of_two_tokenizers_neither_is_guessed(package, feedscope):
    first, _second = tokenizer_of(WORDS), tokenizer_of(WORDS[::-1])
    rows = [first("what is two", return_tensors="pt")["input_ids"][0] for _ in range(2)]
    list(package.watch(DataLoader([{"input_ids": each} for each in rows], 2), RUN))
    package.finish()
    facts = text_in(feedscope, 0)
    assert facts["text"] == [["3 4 5", "plain", 3]] and "several tokenizers" in facts["note"]


@pytest.mark.parametrize(
    ("labels", "text"),
    [
        ([7, 7, 1], [["what is two", "context", 3], [" four four <end>", "target", 3]]),
        ([0, 1, 0], [["what is two", "plain", 3]]),
    ],
)
def test_labels_as_long_as_the_ids_need_not_be_theirs(package, feedscope, labels, text):
    tokenizer = tokenizer_of(WORDS)
    row = {"input_ids": tokenizer("what is two")["input_ids"], "labels": labels}
    list(package.watch(DataLoader([row] * 2, 2, collate_fn=transformers.default_data_collator), RUN))
    package.finish()
    assert feedscope.rows("SELECT DISTINCT json_extract(facts, '$.text') FROM portraits") == [
        (json.dumps(text, separators=(",", ":")),)
    ]


def test_a_class_is_named_only_if_the_transform_has_kept_its_number(package, feedscope):
    features = datasets.Features({"label": datasets.ClassLabel(names=["cat", "dog"])})
    names = []
    for flip in (0, 1):
        data = datasets.Dataset.from_dict({"label": [0, 1]}, features)
        data.set_transform(
            lambda rows, flip=flip: {
                "pixel_values": torch.rand(len(rows["label"]), 3, 8, 8),
                "labels": [each ^ flip for each in rows["label"]],
            }
        )
        list(package.watch(DataLoader(data, 2), RUN))
        package.finish()
        names += feedscope.rows("SELECT json_extract(facts, '$.label') FROM views ORDER BY row")
    assert names == [("cat",), ("dog",), ("1",), ("0",)]
