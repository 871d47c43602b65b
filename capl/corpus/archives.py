"""Unpacks a ZIP of homework, within limits and within one folder."""

import errno
import lzma
import re
import shutil
import struct
import zipfile
import zlib
from itertools import count
from pathlib import Path, PurePath

from capl.core.errors import CaplError
from capl.corpus.layouts.files import decoded_name, is_visible, unreadable_name
from capl.corpus.layouts.folders import TEAMS_FOLDERS, read_submissions

# Far above a term of a large class, and far below what a hostile or broken archive claims.
MAX_MEMBERS = 20_000
MAX_BYTES = 10 * 2**30

_HAS_PASSWORD, _HAS_UTF8_NAME = 0x1, 0x800
_UNICODE_PATH = 0x7075  # an extra field, in which WinZip, WinRAR and Info-ZIP repeat a name in UTF-8
_NOT_IN_A_NAME = re.compile(r'[<>:"|?*\x00-\x1f]')  # on Windows
_MAX_NAME_BYTES = 200


def is_archive(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and path.is_file()


def unpack(path: Path, folder: Path, encoding: str) -> Path:
    """Returns the folder that holds the class. That is a subfolder, if the archive is of one folder."""
    folder.mkdir()
    try:
        with zipfile.ZipFile(path) as archive:
            for member in _checked_members(path, archive):
                if parts := _parts(path, member, encoding):
                    with archive.open(member) as source, _free_place(folder.joinpath(*parts)).open("xb") as target:
                        shutil.copyfileobj(source, target)
    except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, struct.error, EOFError, ValueError, OSError) as error:
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):  # not bzip2's, nor a wild offset's
            raise
        raise CaplError(f"{path} is damaged or was cut off; download it again") from error
    except NotImplementedError as error:
        raise CaplError(f"{path} is packed in a way that capl cannot read; unpack it, and give the folder") from error
    while len(inside := list(filter(is_visible, folder.iterdir()))) == 1 and inside[0].is_dir():
        if read_submissions([PurePath(inside[0].name)]) or folder.name.lower() in TEAMS_FOLDERS:
            break
        folder = inside[0]
    return folder


def _checked_members(path: Path, archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    """The reader gives no more of a member than its stated size."""
    members = archive.infolist()
    advice = "unpack it yourself, and give the folder"
    if len(members) > MAX_MEMBERS:
        raise CaplError(f"{path} has more than the limit of {MAX_MEMBERS:,} files; {advice}")
    if sum(member.file_size for member in members) > MAX_BYTES:
        raise CaplError(f"{path} unpacks to more than the limit of {MAX_BYTES / 2**30:g} GB; {advice}")
    if any(member.flag_bits & _HAS_PASSWORD for member in members):
        raise CaplError(f"{path} has a password; {advice}")
    return members


def _parts(path: Path, member: zipfile.ZipInfo, encoding: str) -> list[str]:
    """A path that stays inside the folder and that any system takes. A folder's entry has none."""
    # Where a ZIP does not say that a name is UTF-8, Python reads its bytes as cp437.
    raw = member.orig_filename.encode("utf-8" if member.flag_bits & _HAS_UTF8_NAME else "cp437")
    if (name := decoded_name(_unicode_path(member, raw) or raw, encoding)) is None:
        raise unreadable_name(path, raw)
    if name.endswith(("/", "\\")):
        return []
    return [_shortened(_NOT_IN_A_NAME.sub("_", part)) for part in re.split(r"[/\\]", name) if part.strip(". ")]


def _unicode_path(member: zipfile.ZipInfo, raw: bytes) -> bytes | None:
    """The field holds only if it has the checksum of the plain name, which a later program may have changed."""
    extra, start = member.extra, struct.pack("<BI", 1, zlib.crc32(raw))
    while len(extra) >= 4:
        kind, size = struct.unpack_from("<HH", extra)
        content, extra = extra[4 : 4 + size], extra[4 + size :]
        if kind == _UNICODE_PATH and content.startswith(start):
            return content.removeprefix(start)
    return None


def _shortened(name: str) -> str:
    if len(name.encode()) <= _MAX_NAME_BYTES:
        return name
    return name.encode()[:_MAX_NAME_BYTES].decode(errors="ignore") + PurePath(name).suffix[:10]


def _free_place(path: Path) -> Path:
    """A ZIP may hold one name twice, or two that this system takes for one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    copies = (path.with_stem(f"{path.stem} ({number})") if number > 1 else path for number in count(1))
    return next(copy for copy in copies if not copy.exists())
