"""Text files as editors and shells save them: UTF-8, UTF-16 or UTF-32, with or without a byte order mark."""

import codecs
from pathlib import Path

from rowsieve.errors import UsageError

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),  # before UTF-16's mark, which it starts with
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_BY_ZERO_BYTES = {(False, True, False, True): "utf-16-le", (True, False, True, False): "utf-16-be"}


def encoding_of(head: bytes) -> str:
    """The codec for a file that starts with these bytes (four are enough). It drops a byte order mark."""
    for mark, codec in _MARKS:
        if head.startswith(mark):
            return codec
    return _BY_ZERO_BYTES.get(tuple(byte == 0 for byte in head[:4]), "utf-8-sig")  # type: ignore[arg-type]


def unreadable(path: Path | str, error: OSError) -> UsageError:
    return UsageError(f"{path}: cannot be read: {error.strerror or error}. Check the path and its permissions.")


def read_text(path: Path, max_mib: int) -> str:
    """The whole file, with every line ending turned into a line feed."""
    try:
        with path.open("rb") as file:
            data = file.read((max_mib << 20) + 1)
    except OSError as error:
        raise unreadable(path, error) from None
    if len(data) > max_mib << 20:
        raise UsageError(f"{path}: the file is larger than the limit of {max_mib} MiB. Check that it is the right one.")
    try:
        text = data.decode(encoding_of(data))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{path}:{line}: this is not {error.encoding.upper()} text. Save the file as UTF-8.") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")
