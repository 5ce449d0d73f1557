"""Short stand-ins for a sample's values, which are the same in any process."""

import ctypes
import hashlib
import zlib
from collections.abc import Iterator, Mapping
from typing import Any

import torch

from .._fields import is_array, is_dense

PIECES = 16
PIECE_BYTES = 256
LARGEST_READ_WHOLE = 64 * 1024
DEEPEST = 4
MOST_MEMBERS = 64


def is_picture(value: Any) -> bool:
    return type(value).__module__.startswith("PIL.") and hasattr(value, "getbands")


def is_numbers(value: Any) -> bool:
    return type(value) is list and bool(value) and type(value[0]) in (int, float)


def parts_of(sample: Any, name: str = "", depth: int = DEEPEST) -> Iterator[tuple[str, Any]]:
    """As leaves_of(), but a list of numbers, such as token ids, is one part."""
    if isinstance(sample, tuple | list) and not is_numbers(sample):
        members: Any = zip(getattr(sample, "_fields", range(MOST_MEMBERS)), sample, strict=False)
    elif isinstance(sample, torch.Tensor) or not isinstance(sample, dict | Mapping):
        if not hasattr(type(sample), "__dataclass_fields__"):
            yield name or "0", sample
            return
        members = getattr(sample, "__dict__", {}).items()
    else:
        members = sample.items()
    for key, member in members if depth > 0 else ():
        yield from parts_of(member, f"{name}.{key}" if name else str(key), depth - 1)


def _bytes_of(part: Any, is_whole: bool) -> Iterator[bytes | memoryview]:
    if is_dense(part):
        if not part.is_cpu:
            return
        part = part.detach().contiguous()
        memory = (
            memoryview((ctypes.c_ubyte * part.nbytes).from_address(part.data_ptr())) if part.nbytes else b""
        )
    elif is_picture(part):
        memory = (
            part if is_whole or part.width * part.height <= 4096 else part.resize((32, 32), 0)
        ).tobytes()
    elif hasattr(part, "dtype") and is_array(part):
        memory = (
            part.data.cast("B") if part.ndim and part.size and part.flags.c_contiguous else part.tobytes()
        )
    elif isinstance(part, bytes):
        memory = part
    elif isinstance(part, str | int | float) or is_numbers(part):
        memory = ascii(part).encode()
    else:
        return
    if is_whole or len(memory) <= PIECES * PIECE_BYTES:
        yield memory
    else:
        stride = (len(memory) - PIECE_BYTES) // (PIECES - 1)
        pieces = [bytes(memory[piece * stride : piece * stride + PIECE_BYTES]) for piece in range(PIECES)]
        yield from pieces
        # Sparse or padded arrays differ in few places.
        if len(memory) <= LARGEST_READ_WHOLE or len(set(pieces)) < PIECES:
            yield zlib.crc32(memory).to_bytes(4, "little")


def hash_of(text: str) -> int:
    """Never 0."""
    return (
        int.from_bytes(hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest(), "little") >> 1
        | 1
    )


def fingerprint(sample: Any) -> int:
    """Of pieces from all over it. It is 0 if nothing in the sample can be read."""
    digest, has_any = hashlib.blake2b(digest_size=8), False
    for _, part in parts_of(sample):
        for piece in _bytes_of(part, is_whole=False):
            digest.update(piece)
            has_any = True
    return int.from_bytes(digest.digest(), "little") >> 1 | 1 if has_any else 0


def checksum(sample: Any) -> tuple[int, int]:
    """The CRC-32 of all of it, and its size."""
    crc = size = 0
    for _, part in parts_of(sample):
        for piece in _bytes_of(part, is_whole=True):
            crc, size = zlib.crc32(piece, crc), size + len(piece)
    return crc, size
