"""One row or sample as something to look at: its picture or its wave, and what lies over it.

docs/sessions.md lists the facts.
"""

import json
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import torch

from .. import _native
from .._arrays import array_of, can_be_stored
from .._fields import is_dense, is_ndarray, is_numbers, is_picture, leaves_of, tensor_of
from .._origins import attributes_of, innermost

MOST_MARKS = 200
MASK_SIDE = 128
SHORTEST_CLIP = 1000
WAVE_COLUMNS = 256
LABEL_NAMES = ("label", "labels", "target", "cls", "class", "y", "1")

Facts = dict[str, Any]


class Portrait(NamedTuple):
    format: str
    thumbnail: bytes
    facts: str


def json_of(facts: Facts) -> str:
    return json.dumps(facts, separators=(",", ":"))


def _rounded(values: torch.Tensor) -> Any:
    return values.double().nan_to_num(0, 0, 0).round(decimals=4).tolist()


def _last_name(name: str) -> str:
    return name.rpartition(".")[2].lower()


def _pixels_of(picture: Any) -> torch.Tensor:
    rgb = picture.convert("RGB")
    return torch.frombuffer(bytearray(rgb.tobytes()), dtype=torch.uint8).view(rgb.height, rgb.width, 3)


def channels_first(tensor: torch.Tensor) -> torch.Tensor:
    is_last = tensor.dim() == 3 and tensor.shape[2] in (1, 3) and tensor.shape[0] not in (1, 3)
    return tensor.permute(2, 0, 1) if is_last else tensor


def _is_mask(name: str, part: Any) -> bool:
    return type(part).__name__ == "Mask" or _last_name(name) in ("mask", "masks", "segmentation", "seg")


def _arrays_in(row: Any) -> dict[str, Any]:
    return {
        name: part
        for name, part in leaves_of(row)
        if is_picture(part) or is_ndarray(part) or (is_dense(part) and part.is_cpu)
    }


def main_of(row: Any) -> tuple[str, Any] | None:
    """The first picture in it, or else its largest array."""

    def claim(named: tuple[str, Any]) -> tuple[bool, bool, int]:
        name, part = named
        shape: Any = () if is_picture(part) else part.shape
        has_planes = is_picture(part) or (len(shape) == 3 and min(shape[1], max(shape[0], shape[2])) > 4)
        return not _is_mask(name, part), has_planes, 0 if has_planes else math.prod(shape)

    return max(_arrays_in(row).items(), key=claim, default=None)


def shown_array(part: Any) -> torch.Tensor:
    tensor = (
        _pixels_of(part).permute(2, 0, 1)
        if is_picture(part)
        else tensor_of(part).detach().as_subclass(torch.Tensor)
    )
    return channels_first(tensor)


def picture_of(sample: Any) -> torch.Tensor | None:
    """A copy of what there is to look at, with its channels first."""
    lists = (part for _, part in leaves_of(sample) if is_numbers(part) and {*map(type, part)} <= {int, float})
    part = main[1] if (main := main_of(sample)) else max(lists, key=len, default=None)
    return None if part is None else shown_array(part).clone()


def _stored_class_names(members: Mapping[str, Any], features: Any, field: str, place: int, label: int) -> Any:
    """Of a Hugging Face dataset, whose transform may take another column or renumber the classes."""
    columns = [name for name, feature in features.items() if hasattr(feature, "names")]
    column = field if field in columns else columns[0] if len(columns) == 1 else None
    if column is None or members.get("_data") is None:
        return None
    row = place if members.get("_indices") is None else members["_indices"].column(0)[place].as_py()
    return features[column].names if members["_data"].column(column)[row].as_py() == label else None


class Conventions:
    """What a dataset's annotations mean. A class has a name only where the dataset's list is known to
    apply."""

    def __init__(self, dataset: Any) -> None:
        self._dataset = dataset
        self.box_formats: dict[bool, str] = {}

    def _members(self, sample: int | None) -> tuple[Mapping[str, Any], int]:
        inner, place = innermost(self._dataset, sample or 0)
        return attributes_of(inner), place

    def of_label(self, label: int, field: str, sample: int | None) -> str:
        members, place = self._members(sample)
        classes, targets = members.get("classes"), members.get("targets", members.get("_labels"))
        if features := getattr(members.get("_info"), "features", None):
            classes = None if sample is None else _stored_class_names(members, features, field, place, label)
        elif (
            sample is None
            or targets is None
            or not hasattr(targets, "__len__")
            or place >= len(targets)
            or f"{targets[place]}" != str(label)
        ):
            classes = None
        return (
            str(classes[label])
            if isinstance(classes, list | tuple) and 0 <= label < len(classes)
            else str(label)
        )

    def of_box(self, label: int, sample: int | None) -> str:
        classes = self._members(sample)[0].get("classes")
        # Otherwise the labels may count from 0 or from 1.
        if (
            isinstance(classes, list | tuple)
            and classes
            and "background" in str(classes[0]).lower()
            and 0 <= label < len(classes)
        ):
            return str(classes[label])
        return str(label)


def _corners(
    boxes: torch.Tensor, given: str, size: torch.Tensor, known: dict[bool, str]
) -> tuple[torch.Tensor, str]:
    """As shares of the picture, with how they were read if that is a guess. One row that cannot be XYXY
    settles it for the rest, in `known`, for pixels and for shares."""
    first, second = boxes[:, :2], boxes[:, 2:4]
    are_shares = not given and bool((boxes[:, :4].abs() <= 1.001).all())
    if not given and not bool((second >= first).all()):
        known[are_shares] = "CXCYWH" if are_shares else "XYWH"
    form = given or known.get(are_shares, "XYXY")
    first = first - second / 2 if form == "CXCYWH" else first
    corners = torch.cat([first, second if form == "XYXY" else first + second], 1)
    guess = (
        ""
        if given
        else f"The boxes are taken to be {form}, in {'shares of the picture' if are_shares else 'pixels'}."
    )
    return corners if are_shares else corners / size.repeat(2), guess


def _mask_facts(mask: torch.Tensor, height: int, width: int) -> Facts | None:
    if mask.dim() not in (2, 3) or mask.numel() == 0 or tuple(mask.shape[-2:]) != (height, width):
        return None
    stride = -(-max(height, width) // MASK_SIDE)
    small = mask[..., stride // 2 :: stride, stride // 2 :: stride].float().nan_to_num(0, 0, 0).round().long()
    if small.dim() == 3:
        # A plane for each instance.
        numbers = torch.arange(1, len(small) + 1, device="cpu").view(-1, 1, 1)
        small = small[0] if len(small) == 1 else ((small != 0) * numbers).amax(0)
    small = small.where(small >= 0, 255)
    runs = torch.stack(small.flatten().unique_consecutive(return_counts=True), 1)
    return {"width": small.shape[1], "height": small.shape[0], "runs": runs.flatten().tolist()}


def _marks(row: Any, main: str, height: int, width: int, names: Conventions, sample: int | None) -> Facts:
    facts: Facts = {}
    size = torch.tensor([width, height], device="cpu")
    parts = _arrays_in(row)
    for name, part in parts.items():
        last = _last_name(name)
        if name == main or last in ("attention_mask", "pixel_mask"):
            continue
        if is_picture(part):
            if part.mode in ("L", "P") and part.height * part.width:
                plane = torch.frombuffer(bytearray(part.tobytes()), dtype=torch.uint8).view(
                    part.height, part.width
                )
                facts |= {"mask": mask} if (mask := _mask_facts(plane, height, width)) else {}
            continue
        tensor = tensor_of(part).detach().as_subclass(torch.Tensor)
        given = getattr(getattr(part, "format", None), "name", "")
        if (
            (given or last in ("boxes", "bboxes", "bbox", "gt_boxes"))
            and tensor.dim() == 2
            and tensor.shape[1] >= 4
            and given in ("", "XYXY", "XYWH", "CXCYWH")
        ):
            corners, guess = _corners(tensor[:MOST_MARKS].double(), given, size, names.box_formats)
            labels = parts.get(name[: -len(last)] + "labels")
            has_labels = (
                labels is not None
                and not is_picture(labels)
                and tuple(labels.shape) == (len(tensor),)
                and not tensor_of(labels).is_floating_point()
            )
            titles = (
                [names.of_box(each, sample) for each in labels[:MOST_MARKS].tolist()]
                if has_labels and labels is not None
                else [""] * len(corners)
            )
            facts["boxes"] = [[*box, title] for box, title in zip(_rounded(corners), titles, strict=True)]
            facts |= {"note": guess} if guess and len(corners) else {}
        elif (
            (type(part).__name__ == "KeyPoints" or last in ("keypoints", "landmarks"))
            and tensor.dim() >= 2
            and 2 <= tensor.shape[-1] <= (3 if tensor.dim() > 2 else 6)
        ):
            points = tensor.reshape(-1, tensor.shape[-1]).double()
            if tensor.shape[-1] == 3 and set(points[:, 2].tolist()) <= {0, 1, 2}:
                points = points[points[:, 2] > 0]  # those that are visible
            points = points[:MOST_MARKS, :2]
            if bool((points.abs() > 1.001).any()):
                facts["points"] = _rounded(points / size)
            elif bool((points >= 0).all()):
                facts["points"] = _rounded(points)
        elif (_is_mask(name, part) or not tensor.is_floating_point()) and (
            mask := _mask_facts(tensor, height, width)
        ):
            facts["mask"] = mask
    return facts


def _label(row: Any, main: str, names: Conventions, sample: int | None) -> Facts:
    is_sequence = main in ("0", "data") and not any(
        is_picture(part) or len(part.shape) == 3 for part in _arrays_in(row).values()
    )
    for name, part in leaves_of(row):
        is_whole = type(part) is int or (
            is_dense(part) and part.is_cpu and part.dim() == 0 and not part.is_floating_point()
        )
        if is_whole and name != main and name.lower() in LABEL_NAMES:
            label = names.of_label(int(part), name, sample)
            # The number after a clip or a text may well be its length.
            return (
                {} if is_sequence and name in ("1", "label") and label == str(int(part)) else {"label": label}
            )
    return {}


def _envelope(clip: torch.Tensor) -> list[float]:
    width = -(-clip.shape[-1] // WAVE_COLUMNS)
    columns = (
        torch.cat([clip, clip[:, -1:].expand(-1, -clip.shape[-1] % width)], 1)
        .float()
        .nan_to_num(0, 0, 0)
        .view(len(clip), -1, width)
    )
    return [
        float(f"{value:.4g}")
        for value in torch.stack([columns.amin((0, 2)), columns.amax((0, 2))], 1).flatten().tolist()
    ]


def facts_of(row: Any, names: Conventions, sample: int | None) -> Facts:
    """Without those that its thumbnail brings."""
    if not (main := main_of(row)):
        return _label(row, "", names, sample)
    name, part = main
    facts = _label(row, name, names, sample)
    if is_picture(part):
        facts |= {"dtype": f"PIL {part.mode}", "shape": [part.height, part.width]}
        return facts | _marks(row, name, part.height, part.width, names, sample)
    shown = shown_array(part)
    facts["shape"] = list(part.shape)
    if (
        shown.dim() in (1, 2)
        and shown.shape[-1] >= SHORTEST_CLIP
        and 0 < shown.numel() <= 2 * shown.shape[-1]
        and (shown.is_floating_point() or shown.dtype == torch.int16)
    ):
        return facts | {"wave": _envelope(shown.reshape(-1, shown.shape[-1]))}
    return (
        facts | _marks(row, name, shown.shape[-2], shown.shape[-1], names, sample)
        if shown.dim() in (2, 3)
        else facts
    )


def portrait_of(row: Any, facts: Facts) -> Portrait | None:
    main = main_of(row)
    shown = shown_array(main[1]) if main and "text" not in facts else None
    if shown is None or not shown.numel() or not can_be_stored(shown):
        return Portrait("", b"", json_of(facts)) if facts else None
    return Portrait(*_native.thumbnail_of(array_of(shown), json_of(facts)))
