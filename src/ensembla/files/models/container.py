"""The outside of a model file: header, compressed blocks, JSON document and checksum."""

import hashlib
import json
import os
import struct
import threading
from dataclasses import dataclass
from typing import Any, BinaryIO

import zstandard

from ensembla.files.models import limits
from ensembla.files.models.errors import ModelFileError, require

FORMAT_VERSION = 1
MAGIC = b"\x89ENSEMBLA\r\n\x1a"

# Magic, version, and where the document starts. Every version begins with the first two and ends
# with the checksum, so that a newer file is never mistaken for a damaged one.
HEADER = struct.Struct("<12sIQ")
CHECKSUM_BYTES = 32


@dataclass(frozen=True)
class Block:
    """Compressed bytes anywhere in a document, and how much memory they unpack to."""

    frame: bytes
    cost: int


def compress(data: Any, cost: int) -> Block:
    """Compress a buffer."""
    return Block(zstandard.compress(data, 1), cost)


def assemble(document: Any) -> list[bytes]:
    """Return the pieces of a file. Each `Block` in the document becomes [offset, length]."""
    frames: list[bytes] = []
    end, cost = HEADER.size, 0

    def place(block: Block) -> list[int]:
        nonlocal end, cost
        frames.append(block.frame)
        end, cost = end + len(block.frame), cost + block.cost
        return [end - len(block.frame), len(block.frame)]

    text = json.dumps(document, default=place, separators=(",", ":"), allow_nan=False).encode()
    cost += limits.DOCUMENT_WEIGHT * len(text)
    padding = bytes(max(0, (cost - limits.FREE_BYTES) // limits.MAX_EXPANSION - end))
    header = HEADER.pack(MAGIC, FORMAT_VERSION, end + len(padding))
    pieces = [header, *frames, padding, zstandard.compress(text, 1)]
    if (size := sum(map(len, pieces)) + CHECKSUM_BYTES) > limits.MAX_FILE_BYTES:
        raise ValueError(f"The model's file {_too_large(size)} Use fewer or smaller trees.")
    checksum = hashlib.sha256()
    for piece in pieces:
        checksum.update(piece)
    return [*pieces, checksum.digest()]


class Blocks:
    """The compressed blocks of a file, and how much more it may unpack to."""

    def __init__(self, content: memoryview) -> None:
        self._content = content
        self._lock = threading.Lock()
        self._allowance = limits.FREE_BYTES + limits.MAX_EXPANSION * (len(content) + CHECKSUM_BYTES)

    def expect(self, n_bytes: int) -> None:
        """Refuse, before it is allocated, more than the file may still unpack to."""
        require(0 <= n_bytes <= self._allowance, "it claims more content than its size allows")

    def spend(self, n_bytes: int) -> None:
        """Count memory that is about to be used."""
        with self._lock:
            self.expect(n_bytes)
            self._allowance -= n_bytes

    def unpack(self, place: list[int], n_bytes: int) -> bytes:
        """Return a block that must unpack to exactly `n_bytes`, which the caller has spent."""
        offset, length = place
        require(HEADER.size <= offset <= offset + length <= len(self._content), "a block is lost")
        frame = self._content[offset : offset + length]
        require(zstandard.frame_content_size(frame) == n_bytes, "a block has the wrong size")
        return zstandard.decompress(frame)


def take_apart(stream: BinaryIO) -> tuple[int, Any, Blocks]:
    """Check a file from the outside; return its version, its document and its blocks."""
    header = stream.read(HEADER.size)
    if not header or not MAGIC.startswith(header[: len(MAGIC)]):
        raise ModelFileError(
            "is a damaged file, or no model file at all. Give a file written by ensembla.save "
            "or `ensembla fit`."
        )
    if (size := os.fstat(stream.fileno()).st_size) > limits.MAX_FILE_BYTES:
        raise ModelFileError(_too_large(size))
    # A pipe has no size.
    whole = memoryview(_reread(stream, size) if size else header + _read_pipe(stream))
    content, checksum = whole[:-CHECKSUM_BYTES], whole[-CHECKSUM_BYTES:]
    require(hashlib.sha256(content).digest() == checksum, "it is cut short or altered")
    _, version, start = HEADER.unpack_from(content)
    if version > FORMAT_VERSION:
        raise ModelFileError(
            f"has format {version}, but this release reads up to {FORMAT_VERSION}. "
            "Upgrade ensembla."
        )
    require(version >= 1, "it has no format version")
    blocks = Blocks(content)
    n_bytes = zstandard.frame_content_size(content[start:])
    blocks.spend(limits.DOCUMENT_WEIGHT * n_bytes)
    return version, json.loads(blocks.unpack([start, len(content) - start], n_bytes)), blocks


def _reread(stream: BinaryIO, size: int) -> bytes:
    stream.seek(0)
    return stream.read(size)


def _read_pipe(stream: BinaryIO) -> bytearray:
    content = bytearray()
    while piece := stream.read(1 << 20):
        content += piece
        if len(content) > limits.MAX_FILE_BYTES:
            raise ModelFileError(_too_large(len(content)))
    return content


def _too_large(size: int) -> str:
    return f"has {size:,} bytes, past the limit of {limits.MAX_FILE_BYTES >> 30} GiB."
