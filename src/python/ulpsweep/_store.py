"""Keeps each pickled callable in a private folder, for as long as a report needs it.

A report's replay commands name the file, so it must outlive this process if the report does. It may hold secrets, so it
cannot be in the report's folder. A store looks like this:

    copies/DIGEST/callable.py   is a callable. The path depends only on the contents, so reports can share it.
    claims/DIGEST-ID            names the folder of a report that needs that copy. It is locked while the run lasts.
    lock                        is held while anything is added or removed.

A copy is deleted when its last claim has lapsed.
"""

from __future__ import annotations

import contextlib
import dataclasses
import fcntl
import hashlib
import json
import os
import re
import shutil
import stat
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from ._program import Error

SUMMARY = "summary.parquet"
COPY_IN_COMMAND = re.compile(r"/copies/([0-9a-f]{16})/callable\.py")
# On a file system without locks, a run is given this long to write its first summary.
SECONDS_TO_START = 24 * 60 * 60


def digest_of(contents: bytes) -> str:
    return hashlib.sha256(contents).hexdigest()[:16]


def copies_named_by(report: Path) -> set[str]:
    """The digests of the copies that a report's replay commands name."""
    with open(report / SUMMARY, "rb") as file:
        commands = pq.ParquetFile(file).read(["replay"], use_threads=False).to_pydict().get("replay", [])
    return {digest for command in commands for digest in COPY_IN_COMMAND.findall(command or "")}


@dataclasses.dataclass
class Claim:
    """What a file in `claims` holds."""

    digest: str
    report: str
    summary_seen: str = ""
    """Identifies the summary that was last found to name the copy, so that it need not be read again."""

    def save(self, file: Path) -> None:
        file.write_text(json.dumps(dataclasses.asdict(self)), encoding="utf-8")


def is_running(claim_file: Path) -> bool:
    with open(claim_file, "r+b") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except OSError:
            return time.time() - claim_file.stat().st_mtime < SECONDS_TO_START
    return False


def has_lapsed(claim_file: Path) -> bool:
    """Whether the run is over, and its folder is gone or now holds a report that has no use for the copy."""
    if is_running(claim_file):
        return False
    try:
        claim = Claim(**json.loads(claim_file.read_bytes()))
    except (TypeError, ValueError):
        # Its process was killed as it wrote the claim.
        return True
    try:
        status = Path(claim.report, SUMMARY).stat()
        summary = f"{status.st_ino}:{status.st_size}:{status.st_ctime_ns}"
        if summary != claim.summary_seen:
            if claim.digest not in copies_named_by(Path(claim.report)):
                return True
            dataclasses.replace(claim, summary_seen=summary).save(claim_file)
    except (FileNotFoundError, NotADirectoryError):
        return True
    except (OSError, pa.ArrowException):
        # The report is there. It may be readable again later.
        return False
    return False


class Store:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.copies = root / "copies"
        self.claims = root / "claims"

    def is_private(self) -> bool:
        """Whether it exists as a real folder that only this user can enter."""
        try:
            status = self.root.lstat()
        except OSError:
            return False
        return stat.S_ISDIR(status.st_mode) and status.st_uid == os.geteuid() and status.st_mode & 0o077 == 0

    def create(self) -> bool:
        """Makes it if need be, and says whether it can be used."""
        try:
            self.root.mkdir(0o700, parents=True, exist_ok=True)
            if not self.is_private():
                return False
            self.copies.mkdir(0o700, exist_ok=True)
            self.claims.mkdir(0o700, exist_ok=True)
        except OSError:
            return False
        return os.access(self.copies, os.W_OK)

    @contextlib.contextmanager
    def locked(self, *, wait: bool = True) -> Iterator[None]:
        """Without `wait`, raises BlockingIOError if the store is busy."""
        with open(self.root / "lock", "ab") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            except BlockingIOError:
                raise
            except OSError:
                # Some network file systems have no locks. That is no reason to refuse to run on them.
                pass
            yield

    def claim(self, digest: str, report: Path) -> Path:
        """Records that a report needs a copy, and returns the claim's file. The store must be locked."""
        file = self.claims / f"{digest}-{digest_of(os.fsencode(report))}"
        Claim(digest, str(report)).save(file)
        return file

    @contextlib.contextmanager
    def holding(self, source: bytes, report: Path) -> Iterator[Path]:
        """Gives a file that holds `source`. It lasts through the block, and after that as long as the report."""
        digest = digest_of(source)
        copy = self.copies / digest / "callable.py"
        with contextlib.ExitStack() as run:
            with self.locked():
                claim = run.enter_context(open(self.claim(digest, report), "rb"))
                with contextlib.suppress(OSError):
                    fcntl.flock(claim, fcntl.LOCK_SH)
                copy.parent.mkdir(0o700, exist_ok=True)
                # The file appears whole, since another run may be reading it. Only its owner can read it.
                with tempfile.NamedTemporaryFile(dir=copy.parent, delete=False) as draft:
                    draft.write(source)
                os.replace(draft.name, copy)
            yield copy

    def discard_unneeded(self) -> None:
        # The garbage collector may call this while the same thread holds the lock, so it must not wait.
        with self.locked(wait=False):
            needed = set()
            for claim_file in list(self.claims.iterdir()):
                if has_lapsed(claim_file):
                    claim_file.unlink()
                else:
                    needed.add(claim_file.name.partition("-")[0])
            for copy in list(self.copies.iterdir()):
                if copy.name not in needed:
                    shutil.rmtree(copy, ignore_errors=True)


class Stores:
    """This user's stores: one in the cache, and one among the temporary files for when that cannot be used."""

    def __init__(self) -> None:
        cache = os.environ.get("XDG_CACHE_HOME", "")
        # A relative path would lead into the project's folder. The XDG specification says to ignore one.
        if not os.path.isabs(cache):
            cache = os.path.expanduser("~/.cache")
        roots = [Path(cache, "ulpsweep", "pickles"), Path(tempfile.gettempdir(), f"ulpsweep-pickles-{os.geteuid()}")]
        self.all = [Store(root) for root in roots if root.is_absolute()]

    def first_usable(self) -> Store:
        for store in self.all:
            if store.create():
                return store
        tried = " or ".join(str(store.root) for store in self.all)
        raise Error(f"cannot keep a private copy of the callable in {tried}; set XDG_CACHE_HOME")

    def claim_for(self, report: Path) -> None:
        """Keeps what copies are left of those that a report names. It may have been moved, copied or merged."""
        for store in filter(Store.is_private, self.all):
            with contextlib.suppress(OSError), store.locked():
                for digest in copies_named_by(report):
                    if (store.copies / digest).exists():
                        store.claim(digest, report.resolve())

    def discard_unneeded(self) -> None:
        """Deletes the copies that no report needs. What cannot be done now is left to a later call."""
        for store in filter(Store.is_private, self.all):
            with contextlib.suppress(OSError):
                store.discard_unneeded()
