"""Decoding of a text file, as a stream or in UTF-8 blocks of complete lines."""

import codecs
import io
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from typing import IO

from audit.errors import AuditError
from audit.ingest.files import InputFile

MAX_LINE_LENGTH = 2 * 2**20
_UTF8_CODEC = "utf-8-sig"


@contextmanager
def open_text(file: InputFile, encoding: str) -> Iterator[IO[str]]:
    with _open_encoded(file, encoding) as (stream, codec), io.TextIOWrapper(stream, codec) as text_stream:
        yield text_stream


def iter_text_blocks(file: InputFile, encoding: str) -> Generator[bytes]:
    """Yield UTF-8 blocks in which every line ends with a line feed.

    The last two blocks are joined, so that a footer is never split.
    """
    blocks: list[bytes] = []
    partial_line = b""
    with closing(_iter_utf8_chunks(file, encoding)) as chunks:
        for chunk in chunks:
            first_line_end = chunk.find(b"\n")
            if len(partial_line) + (len(chunk) if first_line_end < 0 else first_line_end) > MAX_LINE_LENGTH:
                raise AuditError(f"{file.name} has a line over 2 MB long, which is the maximum line length.")
            if b"\0" in chunk:
                raise AuditError(
                    f"{file.name} contains null bytes, so it is corrupt, binary, or not UTF-8. "
                    "Export it again, or set 'encoding'."
                )
            if end := chunk.rfind(b"\n") + 1:
                blocks.append(partial_line + memoryview(chunk)[:end])
                partial_line = b""
            partial_line += chunk[end:]
            if len(blocks) > 2:
                yield blocks.pop(0)
    if last_block := b"".join([*blocks, partial_line and partial_line + b"\n"]):
        yield last_block


def _iter_utf8_chunks(file: InputFile, encoding: str) -> Generator[bytes]:
    """Yield the text of `file` as UTF-8, with every newline translated to a line feed."""
    with _open_encoded(file, encoding) as (stream, codec):
        decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(codec)(), translate=True)
        while chunk := stream.read(MAX_LINE_LENGTH):
            is_plain = codec == _UTF8_CODEC and decoder.getstate() == (b"", 0) and chunk.isascii()
            yield chunk if is_plain and b"\r" not in chunk else decoder.decode(chunk).encode()
        yield decoder.decode(b"", final=True).encode()


@contextmanager
def _open_encoded(file: InputFile, encoding: str) -> Iterator[tuple[IO[bytes], str]]:
    """Yield the decompressed bytes of `file` and the name of their codec."""
    try:
        "".encode(encoding)
    except LookupError:
        raise AuditError(f"'encoding' is '{encoding}', which is not the name of a text encoding.") from None
    try:
        with file.open_decompressed() as stream:
            yield stream, _UTF8_CODEC if codecs.lookup(encoding).name == "utf-8" else encoding
    except UnicodeError:
        raise AuditError(
            f"{file.name} is not {encoding.upper()} text. Save it as UTF-8, or set 'encoding' "
            '(--encoding for `init`): for a file from Excel, usually "cp1252" or "utf-16".'
        ) from None
