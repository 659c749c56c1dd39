"""Copies the plug-in's wheel without the vendor's files."""

from __future__ import annotations

import base64
import csv
import hashlib
import io
from collections import defaultdict
from functools import partial
from pathlib import Path, PurePosixPath
from posixpath import commonpath
from zipfile import ZipFile, ZipInfo

from .vendor_files import Reason, reason_to_leave_out

_MOST_NAMES_SHOWN = 5


def _record_row(name: str, content: bytes) -> tuple[str, str, int]:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    return name, f"sha256={digest}", len(content)


def filter_wheel(source: Path, target: Path) -> dict[Reason, list[ZipInfo]]:
    """Returns what it left out. Only RECORD changes, to list what is kept."""
    left_out = defaultdict(list)
    record = io.StringIO()
    rows = csv.writer(record, lineterminator="\n")
    with ZipFile(source) as whole, ZipFile(target, "w") as filtered:
        (record_file,) = (file for file in whole.infolist() if file.filename.endswith(".dist-info/RECORD"))
        for file in whole.infolist():
            if file.is_dir() or file is record_file:
                continue
            reason = reason_to_leave_out(PurePosixPath(file.filename), partial(whole.read, file))
            if reason:
                left_out[reason].append(file)
                continue
            content = whole.read(file)
            filtered.writestr(file, content)
            rows.writerow(_record_row(file.filename, content))
        rows.writerow((record_file.filename, "", ""))
        filtered.writestr(record_file, record.getvalue())
    return dict(left_out)


def describe(left_out: dict[Reason, list[ZipInfo]]) -> str:
    lines = []
    for reason in filter(left_out.__contains__, Reason):
        names = [file.filename for file in left_out[reason]]
        size = sum(file.file_size for file in left_out[reason])
        amount = f"{size / 1e6:.1f} MB" if size >= 1e6 else f"{size / 1e3:.1f} kB"
        lines.append(f"  {len(names)} file{'s' if len(names) > 1 else ''}, {amount}: {reason.value}")
        shown = names if len(names) <= _MOST_NAMES_SHOWN else [f"in {commonpath(names)}/"]
        lines += [f"    {name}" for name in shown]
    return "\n".join(lines)
