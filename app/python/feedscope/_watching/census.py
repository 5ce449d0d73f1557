"""Who one loader's samples are, and what that shows of its dataset and of validation."""

import itertools
import os
import weakref
from collections.abc import Iterator
from typing import Any

from .. import _native
from .._origins import innermost, origin_in, path_list, path_of, root_of, within_subsets
from .._recording.problem import Problem
from .prints import hash_of
from .samples import OPENING_SAMPLES, Sight

MOST_IDENTITIES = 1 << 20
MOST_CHECKSUMS = 12
MOST_EXAMPLES = 8
FEWEST_TWINS = 3


class _Namer:
    """Of the samples of one innermost dataset. It lives as long as a census does, so its id stays its own."""

    _serials = itertools.count()
    by_dataset: "weakref.WeakValueDictionary[int, _Namer]" = weakref.WeakValueDictionary()

    def __init__(self, dataset: Any) -> None:
        self._dataset = dataset
        self._serial = next(self._serials)
        self._paths, self._folder = path_list(dataset), None
        # A bare name may be of a file in any folder, and several samples may be cut from one file.
        first = path_of(self._paths[0]) or "" if self._paths is not None else ""
        for folder in ("", root_of(dataset)) if first else ():
            if self._folder is None and (os.path.isabs(first) or os.path.exists(os.path.join(folder, first))):
                self._folder = os.path.abspath(folder)
        if self._paths is not None and len({*map(path_of, self._paths)}) < len(self._paths):
            self._folder = None

    @property
    def has_files(self) -> bool:
        return self._folder is not None

    def name_of(self, index: int) -> int:
        if self._folder is None or self._paths is None:
            return hash_of(f"{self._serial} {index}")
        return hash_of(os.path.normpath(os.path.join(self._folder, path_of(self._paths[index]) or "")))


class Census:
    """`dataset` is None for samples without indices."""

    def __init__(self, dataset: Any) -> None:
        self.dataset = dataset
        self.identities = _native.Identities()
        self.has_changed_views = False
        self._namers: dict[int, _Namer] = {}
        self._counted: set[int] = set()
        self._stream_epoch: int | None = None
        self.count = 0
        self._first_with: dict[int, tuple[int, int]] = {}  # by content: a sample, and its name
        self._twins: list[tuple[int, int]] = []
        self._checksums: dict[int, list[tuple[int, int]]] = {}

    def _name_of(self, index: int) -> int:
        try:
            inner, place = innermost(self.dataset, index)
            return self._namer_of(inner).name_of(place)
        except (LookupError, TypeError):
            return 0

    def _namer_of(self, inner: Any) -> _Namer:
        if id(inner) not in self._namers:
            namer = _Namer.by_dataset.get(id(inner)) or _Namer(inner)
            self._namers[id(inner)] = _Namer.by_dataset[id(inner)] = namer
        return self._namers[id(inner)]

    def named_by(self, sight: Sight) -> str:
        if not sight.samples or self.dataset is None:
            return "key" if any(sight.keys) else ""
        return (
            "file"
            if self._name_of(sight.samples[0]) and all(each.has_files for each in self._namers.values())
            else "index"
        )

    def add(self, session: _native.Session, epoch: int, samples: list[int], sight: Sight) -> None:
        contents = itertools.chain(sight.contents, itertools.repeat(0))
        rows = []
        if self.dataset is None:
            # A stream's later epochs are compared by their openings alone.
            if self.count < 2 * OPENING_SAMPLES:
                self._stream_epoch = epoch
            names = itertools.chain((hash_of(key) if key else 0 for key in sight.keys), itertools.repeat(0))
            if samples[0] < OPENING_SAMPLES or (epoch == self._stream_epoch and self.count < MOST_IDENTITIES):
                rows = [row for row in zip(samples, names, contents, strict=False) if row[1] or row[2]]
        elif self.count < MOST_IDENTITIES and not self._counted.issuperset(samples):
            for sample, content in zip(samples, contents, strict=False):
                if sample not in self._counted:
                    self._counted.add(sample)
                    rows.append((sample, name := self._name_of(sample), content))
                    first, its_name = self._first_with.setdefault(content, (sample, name))
                    self._twins += [(first, sample)] * (content != 0 and its_name != name)
        if rows:
            self.count += len(rows)
            self.identities.add(session, epoch, rows)

    def follows(self, sample: int, checksum: int, size: int) -> bool:
        """Whether this view of a sample is worth recording."""
        earlier = (
            self._checksums.setdefault(sample, [])
            if len(self._checksums) < 4096
            else self._checksums.get(sample)
        )
        if earlier is None or len(earlier) == MOST_CHECKSUMS:
            return False
        # Another size is a change of settings, as in progressive resizing.
        self.has_changed_views |= any(size == its_size and checksum != its for its, its_size in earlier)
        earlier.append((checksum, size))
        return True

    def _examples(self, samples: Iterator[int]) -> list[tuple[int, str]]:
        some = itertools.islice(samples, MOST_EXAMPLES)
        return [
            (each, f"delivery {each}" if self.dataset is None else origin_in(self.dataset, each))
            for each in some
        ]

    def twins(self) -> Problem | None:
        """Data with few values, or with several samples from each picture, repeats by its nature."""
        twins, known = len(self._twins), len(self._first_with) + len(self._twins)
        if twins < max(FEWEST_TWINS, known // 100) or twins > known // 4:
            return None
        return Problem(
            "repeated",
            "Different indices give the same sample",
            f"{twins:,} of {known:,} samples equal another before augmentation; they are listed in pairs.",
            "If __getitem__ hands out another sample in place of a bad one, the bad ones are never "
            "trained on. "
            "Otherwise the data has duplicates.",
            samples=self._examples(itertools.chain.from_iterable(self._twins)),
        )

    def hidden_class(self) -> Problem | None:
        classes = getattr(within_subsets(self.dataset), "__dict__", {}).get("classes")
        for number, name in enumerate(
            classes if isinstance(classes, list | tuple) and root_of(self.dataset) else ()
        ):
            if isinstance(name, str) and (
                name == "__MACOSX"
                or (name.startswith(".") and os.path.isdir(os.path.join(root_of(self.dataset), name)))
            ):
                return Problem(
                    "hidden_class",
                    f"A hidden folder is class {number}",
                    f"It is {name}, and the classes after it have other numbers than they would without it.",
                    "Delete that folder.",
                )
        return None

    def leak_into(self, validation: "Census", is_evaluated: bool) -> tuple[Problem, Problem] | None:
        """With the samples' numbers in training, and in validation."""
        is_by_content, compared, pairs = self.identities.shared_with(validation.identities)
        # A pass over all the training data is also how its mean or its accuracy is measured.
        is_all = len(pairs) >= 0.99 * min(compared, self.count)
        if not pairs or (is_all and not is_evaluated):
            return None
        basis = "have the same content as a training sample" if is_by_content else "are training samples too"

        def problem(samples: list[tuple[int, str]]) -> Problem:
            return Problem(
                "validation_leak",
                "Validation overlaps training",
                f"{len(pairs):,} of the {compared:,} validation samples that were compared {basis}.",
                "Unless it is meant to measure training accuracy, split the data once, and give each "
                "loader its part.",
                is_fault=not (is_all or is_by_content),
                samples=samples,
            )

        return problem(self._examples(pair[0] for pair in pairs)), problem(
            validation._examples(pair[1] for pair in pairs)
        )
