"""Lay out inputs, and read them as the conversion does."""

import io
import re
import tarfile
import zipfile
from dataclasses import dataclass

from otelconv.errors import OtelconvError
from otelconv.sources.discover import discover

UID = "7d0f5a52-3b1e-4c8a-9f60-2e4b8c1d9a77"
CONTAINER_ID = "5e" * 32
POD_LOG = f"pods/store_till-0_{UID}/cashier/0.log"
CONTAINER_LOG = f"containers/till-0_store_cashier-{CONTAINER_ID}.log"

_HEADER = re.compile(rb'[IWEF]\d{4} \d\d:|\d{4}-\d\d-\d\dT|\{".*"msg"|[A-Z][a-z]{2} \d\d \d\d:|level=')


def count_entries(sample):
    """Lenient about indentation, so that embedded log lines do count."""
    lines = [line.strip() for line in sample.splitlines() if line.strip()]
    return sum(1 for line in lines if _HEADER.match(line)), len(lines)


def klog(*messages, level="I"):
    return "".join(f"{level}0517 08:30:00.000001       1 till.go:7] {message}\n" for message in messages).encode()


def numbered(count):
    return klog(*(f"sale {number} of {number * 2654435761 % 2**32:x}" for number in range(count)))


def lay_out(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return folder


def tar_of(files, compression="", format=tarfile.PAX_FORMAT):
    """A value that is a pair is a link: its type and its target."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode=f"w:{compression}", format=format) as archive:
        for name, content in files.items():
            header = tarfile.TarInfo(name)
            header.mtime = 1_700_000_000
            if isinstance(content, tuple):
                header.type, header.linkname = content
                content = b""
            header.size = len(content)
            archive.addfile(header, io.BytesIO(content))
    return packed.getvalue()


def zip_of(files, method=zipfile.ZIP_DEFLATED, into=None):
    packed = into or io.BytesIO()
    with zipfile.ZipFile(packed, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def read_part(part):
    """Return what could be read, and the failure's message if there was one."""
    text = b""
    try:
        with part.open() as stream:
            while piece := stream.read(4 << 20):
                text += piece
    except OtelconvError as error:
        return text, str(error)
    return text, None


@dataclass
class Reading:
    sources: list
    skipped: list
    texts: dict  # by path, in the order of reading
    failures: dict
    progress: tuple

    @property
    def text(self):
        return b"".join(self.texts.values())

    @property
    def reasons(self):
        return {skipped.path.rpartition("/")[2]: skipped.reason for skipped in self.skipped}

    @property
    def names(self):
        return [path.rpartition("/")[2] for path in self.texts]


def read(*paths, **options):
    with discover([str(path) for path in paths], count_entries=count_entries, **options) as inventory:
        results = {part.path: read_part(part) for source in inventory.sources for part in source.parts}
        failures = {skipped.path: skipped.reason for skipped in inventory.skipped if skipped.failed}
        failures |= {path: failure for path, (_, failure) in results.items() if failure}
        texts = {path: text for path, (text, _) in results.items()}
        return Reading(list(inventory.sources), inventory.skipped, texts, failures, inventory.progress())
