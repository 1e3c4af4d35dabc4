"""Lists an archive's members as Found files, each with the cheapest way to open it again."""

import posixpath
from collections.abc import Iterator
from functools import partial

from otelconv.sources.archives import ArchiveMember, OpenArchives
from otelconv.sources.found import Found, text_of
from otelconv.sources.local import GIT
from otelconv.sources.model import Skipped
from otelconv.sources.storage import Blob, ByteRange, Spool
from otelconv.sources.streams import ByteStream, ReadError
from otelconv.sources.text import shown

LINK = "link or special file"
_MAX_NAME_CHARACTERS = 4096  # This is Linux's limit for a path. A longer name loses its start.


class UnseekableMember(Blob):
    """A member of an archive that cannot be opened again."""

    size = None

    def open(self, name: str) -> ByteStream:
        raise ReadError(name, "it is a hard link to a file that was passed over; unpack the archive first")


def members(
    archive: Found, text: ByteStream, spool: Spool, open_archives: OpenArchives, *, is_zip: bool, plain: bool
) -> Iterator[ArchiveMember]:
    """Yield the members of a zip or tar archive. A zip needs seeking, so it is spooled if it cannot seek."""
    stored = archive.stored
    in_place = stored if plain and isinstance(stored, ByteRange) else None
    # Importing the two readers here saves 5 ms of a 70 ms start-up when no input is an archive.
    if is_zip:
        from otelconv.sources.archives import zip

        return zip.members(in_place or spool.keep(text), archive.path)
    from otelconv.sources.archives import tar

    if in_place:
        return tar.members(text, in_place.within)
    if stored.independent:
        reader = tar.SequentialTar(lambda: text_of(stored, archive.path), spool, open_archives)
        return tar.members(text, partial(tar.TarMember, reader))
    return tar.members(text, lambda start, size: UnseekableMember())


def describe(archive: Found, member: ArchiveMember) -> Found | Skipped | None:
    """Give a member its path. Return None if it is outside the part of the archive that was asked for."""
    name = _tidied(member.name[-_MAX_NAME_CHARACTERS:])
    wanted = archive.member and _tidied(archive.member).rstrip("/")
    deeper = wanted[len(name) + 2 :] if wanted.startswith(f"{name}!/") else ""
    named = wanted in (name, f"{name}!")
    if not (named or deeper or name.startswith(f"{wanted}/")):
        return None
    path = f"{archive.path}!{name}"
    if member.stored is None:
        return Skipped(path, LINK, named)
    if "/.git/" in name and not named:
        return Skipped(path, GIT)
    location, identity = f"{archive.location}!{name}", (archive.identity, member.identity)
    return Found(
        path, location, member.stored, member.modified_ns, identity, named, opened=member.opened, member=deeper
    )


def _tidied(name: str) -> str:
    return shown(posixpath.normpath(f"/{name.lstrip('/')}"))
