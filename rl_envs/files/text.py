"""From a file to its text."""

from pathlib import Path


def read_text(path: Path, max_bytes: int = 300_000_000) -> str:
    """The text of a UTF-8 file, with its line ends as they are."""
    with path.open("rb") as file:
        data = b"" if path.stat().st_size > max_bytes else file.read(max_bytes + 1)  # a pipe has no size
    if max(path.stat().st_size, len(data)) > max_bytes:
        raise ValueError(f"{path.name} is past the limit of {max_bytes:,} bytes.")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ValueError(
            f'Line {line} of {path.name} is not UTF-8 text. Save the file as UTF-8, or "CSV UTF-8".'
        ) from None
