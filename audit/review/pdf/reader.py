"""A pyHanko reader whose time is linear in the size of an object stream."""

import io
from typing import Any

from pyhanko.pdf_utils import generic
from pyhanko.pdf_utils.reader import PdfFileReader
from pyhanko.pdf_utils.xref import parse_object_stream_header


class IndexedPdfReader(PdfFileReader):
    """pyHanko parses a stream's header again for each object, and WeasyPrint puts thousands in one stream."""

    def __init__(self, content: bytes) -> None:
        self._object_streams: dict[int, tuple[io.BytesIO, dict[int, tuple[int, int]]]] = {}
        super().__init__(io.BytesIO(content))

    def _get_object_from_stream(self, idnum: int, stmnum: int, idx: int) -> Any:
        if stmnum not in self._object_streams:
            self._object_streams[stmnum] = self._index_object_stream(stmnum)
        data, locations = self._object_streams[stmnum]
        index, offset = locations[idnum]
        data.seek(offset)
        value = generic.read_object(data, generic.Reference(idnum, 0, self))
        if index != idx or isinstance(value, generic.StreamObject | generic.IndirectObject):
            raise ValueError(f"object {idnum} of object stream {stmnum} is invalid")
        return value

    def _index_object_stream(self, stream_number: int) -> tuple[io.BytesIO, dict[int, tuple[int, int]]]:
        """Return the stream's data, and each object's index and offset by object number."""
        stream: Any = generic.Reference(stream_number, 0, self).get_object()
        data = io.BytesIO(stream.data)
        header = parse_object_stream_header(data, stream["/N"], self._parser_settings)
        locations = {
            number: (index, stream["/First"] + offset) for index, (number, offset) in enumerate(header)
        }
        if stream["/Type"] != "/ObjStm" or len(locations) != stream["/N"]:
            raise ValueError(f"object stream {stream_number} is invalid")
        return data, locations
