"""Logs that rotate as real ones do. No rotated file is removed, and nothing is written during a copy."""

import gzip
import os
import shutil


class RotatingLog:
    def __init__(self, path):
        self.path = path
        self.rotations = 0

    def write(self, text):
        with self.path.open("ab") as file:
            file.write(text)

    def rotate(self):
        self._move_aside()
        self.rotations += 1

    def _numbered(self, number):
        return self.path.with_name(f"{self.path.name}.{number}")

    def _shift(self):
        for number in range(self.rotations, 0, -1):
            self._numbered(number).rename(self._numbered(number + 1))
        return self._numbered(1)


class Renamed(RotatingLog):
    """logrotate's default."""

    def _move_aside(self):
        self.path.rename(self._shift())
        self.path.touch()


class CopiedAndTruncated(RotatingLog):
    def _move_aside(self):
        shutil.copyfile(self.path, self._shift())
        os.truncate(self.path, 0)


class Kubelet(RotatingLog):
    """Compresses the file that it rotated last time, then renames the live one."""

    def _move_aside(self):
        if self.rotations:
            previous = self._dated(self.rotations - 1)
            unfinished = previous.with_name(f"{previous.name}.tmp")
            unfinished.write_bytes(gzip.compress(previous.read_bytes(), compresslevel=1))
            unfinished.rename(previous.with_name(f"{previous.name}.gz"))
            previous.unlink()
        self.path.rename(self._dated(self.rotations))
        self.path.touch()

    def _dated(self, number):
        return self.path.with_name(f"{self.path.name}.20260304-09{number // 60:02}{number % 60:02}")
