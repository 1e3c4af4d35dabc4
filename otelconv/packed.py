"""Containers that hold what a run knows about each of very many files, compressed in chunks.

Neighbouring items are alike, so a chunk takes about a twentieth of the memory of its objects. The chunks that were used
last stay unpacked, so a small run packs nothing, and going through the items in order unpacks each chunk once.
"""

import io
import pickle
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import partial
from typing import Any, Generic, TypeVar

from isal import isal_zlib

_Key = TypeVar("_Key", bound=Hashable)
_Value = TypeVar("_Value")

_LIST_CHUNK_ITEMS = 256
_OPEN_LIST_CHUNKS = 8


class Chunks(Generic[_Key, _Value]):
    """A map of which at most `max_open` values are objects, and the others compressed bytes. It is not thread-safe."""

    def __init__(self, dump: Callable[[_Value], bytes], load: Callable[[bytes], _Value], max_open: int) -> None:
        self.packed: dict[_Key, bytes] = {}  # An open chunk is here too, until it may have changed.
        self.open: dict[_Key, _Value] = {}  # The chunk that was used last comes last.
        self._dump = dump
        self._load = load
        self._max_open = max_open

    def __contains__(self, key: _Key) -> bool:
        return key in self.open or key in self.packed

    def get(self, key: _Key, *, to_change: bool) -> _Value:
        value = self.open.pop(key) if key in self.open else self._load(isal_zlib.decompress(self.packed[key]))
        if to_change:
            self.packed.pop(key, None)
        return self.add(key, value)

    def add(self, key: _Key, value: _Value) -> _Value:
        self.open[key] = value
        if len(self.open) > self._max_open:
            oldest = next(iter(self.open))
            closed = self.open.pop(oldest)
            if oldest not in self.packed:
                self.packed[oldest] = isal_zlib.compress(self._dump(closed))
        return value


class PackedList(Sequence[_Value]):
    """A list of items that pickle. It is not thread-safe, and takes no slices.

    An item that is taken out may be a copy. With `mutable`, changes to it are kept if they are made at once. The
    objects within items for which `is_shared` holds are never copied.
    """

    def __init__(
        self,
        items: Iterable[_Value] = (),
        *,
        mutable: bool = False,
        is_shared: Callable[[object], bool] | None = None,
    ) -> None:
        shared: dict[int, object] = {}
        self._chunks = Chunks[int, list[_Value]](
            partial(_dump, is_shared, shared), partial(_load, shared), _OPEN_LIST_CHUNKS
        )
        self._mutable = mutable
        self._length = 0
        for item in items:
            self.append(item)

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, index: Any) -> Any:
        number, place = divmod(range(self._length)[index], _LIST_CHUNK_ITEMS)
        return self._chunks.get(number, to_change=self._mutable)[place]

    def append(self, item: _Value) -> None:
        number, place = divmod(self._length, _LIST_CHUNK_ITEMS)
        (self._chunks.get(number, to_change=True) if place else self._chunks.add(number, [])).append(item)
        self._length += 1


class _Pickler(pickle.Pickler):
    """Leaves the shared objects out, and keeps them in `shared`."""

    def __init__(self, file: io.BytesIO, is_shared: Callable[[object], bool], shared: dict[int, object]) -> None:
        super().__init__(file)
        self._is_shared = is_shared
        self._shared = shared

    # Unlike `persistent_id`, this is not called for strings, numbers and containers.
    def reducer_override(self, value: object) -> Any:
        if not self._is_shared(value):
            return NotImplemented
        self._shared[id(value)] = value
        return _SharedObject, (id(value),)


class _SharedObject:
    """Stands for a shared object in a pickle."""


class _Unpickler(pickle.Unpickler):
    def __init__(self, data: bytes, shared: dict[int, object]) -> None:
        super().__init__(io.BytesIO(data))
        self._shared = shared

    def find_class(self, module: str, name: str) -> Any:
        is_shared = (module, name) == (__name__, _SharedObject.__name__)
        return self._shared.__getitem__ if is_shared else super().find_class(module, name)


def _dump(is_shared: Callable[[object], bool] | None, shared: dict[int, object], value: object) -> bytes:
    file = io.BytesIO()
    (_Pickler(file, is_shared, shared) if is_shared else pickle.Pickler(file)).dump(value)
    return file.getvalue()


def _load(shared: dict[int, object], data: bytes) -> Any:
    return _Unpickler(data, shared).load()
