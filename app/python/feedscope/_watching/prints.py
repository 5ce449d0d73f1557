"""Short stand-ins for a sample's values, which are the same in any process."""

import ctypes
import hashlib
import zlib
from collections.abc import Iterator
from typing import Any

from .. import _native
from .._arrays import array_of, can_be_stored
from .._fields import is_array, is_dense, is_numbers, is_picture, leaves_of

PIECES = 16
PIECE_BYTES = 256
LARGEST_READ_WHOLE = 64 * 1024


def _bytes_of(part: Any, is_whole: bool) -> Iterator[bytes | memoryview]:
    if is_dense(part):
        if not part.is_cpu:
            return
        if not part.is_contiguous():
            # A decoder's picture has its channels last in memory, and copying it would take a third as long
            # as decoding.
            order = sorted(range(part.dim()), key=lambda dim: -part.stride(dim))
            yield bytes(order)
            part = part.detach().permute(order).contiguous()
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
    for _, part in leaves_of(sample):
        for piece in _bytes_of(part, is_whole=False):
            digest.update(piece)
            has_any = True
    return int.from_bytes(digest.digest(), "little") >> 1 | 1 if has_any else 0


def checksum(sample: Any) -> tuple[int, int]:
    """32 bits over all of it, and its size."""
    crc = size = 0
    for _, part in leaves_of(sample):
        if is_dense(part) and part.is_cpu and can_be_stored(part):
            # Several times as quick as the CRC.
            hashed = _native.figures_of(array_of(part), part.numel()).checksum
            crc, size = zlib.crc32(hashed.to_bytes(8, "little"), crc), size + part.nbytes
            continue
        for piece in _bytes_of(part, is_whole=True):
            crc, size = zlib.crc32(piece, crc), size + len(piece)
    return crc, size
