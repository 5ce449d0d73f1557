"""One pass over a batch's values, for their figures and for the checksum that proves a replay."""

import dataclasses
import hashlib
from typing import Any

from .. import _native
from .._arrays import array_of, can_be_stored
from .._fields import Fields, is_dense, is_ndarray, is_pil, leaves_of, tensor_of
from .prints import checksum
from .rows import is_stacked, ragged_name

# Of a batch with more elements, an eighth as many are read.
MOST_READ_WHOLE = 1 << 20


@dataclasses.dataclass
class Contents:
    # By its place in the batch, each field's dtype and figures. A ragged field's are over all its rows.
    fields: dict[str, tuple[str, _native.Figures]]
    checksum: int  # 0 if there is nothing in the batch that can be read

    def is_sampled(self) -> bool:
        return any(figures.is_sampled for _, figures in self.fields.values())


def _parts_of(batch: Any) -> dict[str, Any]:
    """A batch of a class of the user's, or a graph library's, keeps its tensors as attributes."""
    parts = dict(leaves_of(batch))
    for _ in range(3):
        for name, part in list(parts.items()):
            if not (is_dense(part) or is_pil(part)) and type(getattr(part, "__dict__", None)) is dict:
                del parts[name]
                parts.update(leaves_of(vars(part), "" if part is batch else name))
    return parts


def contents_of(batch: Any, rows: int) -> Contents:
    """Only of what is on the host."""
    parts = _parts_of(batch)
    arrays = {name: tensor_of(part) for name, part in parts.items() if is_dense(part) or is_ndarray(part)}
    arrays = {name: each for name, each in arrays.items() if each.is_cpu and can_be_stored(each)}
    elements = max(sum(each.numel() for each in arrays.values()), 1)
    is_ragged = not is_stacked(arrays, rows)
    contents, hashes = Contents({}, 0), []
    for name, tensor in arrays.items():
        figures = _native.figures_of(
            array_of(tensor), max(MOST_READ_WHOLE * tensor.numel() // elements, 1 << 14)
        )
        hashes.append(figures.checksum)
        ragged = ragged_name(name, arrays, rows) if is_ragged else None
        dtype = str(tensor.dtype).removeprefix("torch.")
        contents.fields.setdefault(ragged[0] if ragged else name, (dtype, _native.Figures()))[1].merge(
            figures
        )
    others = [part for name, part in parts.items() if name not in arrays]
    crc, size = checksum(others) if others else (0, 0)
    if hashes or size:
        digest = hashlib.blake2b(repr((hashes, crc)).encode(), digest_size=7).digest()
        contents.checksum = int.from_bytes(digest, "little") | 1
    return contents


def by_held_names(contents: Contents, fields: Fields) -> dict[str, _native.Figures]:
    """`fields` have the usual names, where `contents` has "0" and "1"."""
    usual = dict(zip("01", sorted(fields, key=lambda name: name not in ("image", "data")), strict=False))
    return {
        name if name in fields else usual.get(name, name): figures
        for name, (_, figures) in contents.fields.items()
    }
