"""How images and classes are named within an output."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path, PurePath
from urllib.parse import quote, unquote

# Every character that `str.split` parts at; none lies past the ideographic space.
_SPACES = "".join(filter(str.isspace, map(chr, range(0x3001))))
_ESCAPE = "|".join(map(quote, _SPACES + "%"))


def relative_paths(paths: Sequence[Path | None]) -> list[PurePath]:
    """Returns images' paths below the folder that holds them all, so that no two collide."""
    named = iter(below_common_folder([Path(os.path.abspath(path)) for path in paths if path]))
    return [next(named) if path else PurePath(f"image{i}") for i, path in enumerate(paths)]


def below_common_folder(files: Sequence[PurePath]) -> list[PurePath]:
    """Files on several of Windows's drives share no folder, so there each drive becomes one."""
    if not files:
        return []
    folders = {file.parent for file in files}
    for above in files[0].parents:
        if all(folder.is_relative_to(above) for folder in folders):
            return [file.relative_to(above) for file in files]
    return [type(file)(*re.findall(r"[^\\:?]+", file.drive), *file.parts[1:]) for file in files]


def stems(paths: Sequence[Path | None]) -> list[str]:
    """Returns each image's relative path without its ending, or with it where two are alike."""
    relative = relative_paths(paths)
    bare = [path.with_suffix("").as_posix() for path in relative]
    counts = Counter(bare)
    pairs = zip(bare, relative, strict=True)
    return [stem if counts[stem] == 1 else path.as_posix() for stem, path in pairs]


def file_safe(name: str) -> str:
    """Escapes as a web address does, so that a class such as `car/van` names one file."""
    return re.sub(r'[\x00-\x1f%/\\:*?"<>|]', lambda match: f"%{ord(match[0]):02X}", name)


def as_column(name: str) -> str:
    """Escapes spaces as a web address does, and `%` only where it would pass for an escape."""
    return re.sub(rf"\s|(?={_ESCAPE})%", lambda match: quote(match[0]), name)


def from_column(column: str) -> str:
    """Undoes `as_column`."""
    return re.sub(_ESCAPE, lambda match: unquote(match[0]), column)
