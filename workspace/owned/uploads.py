"""One owner's uploads, and the jobs that read them."""

import io
import os
import shutil
import warnings
import zipfile
from collections.abc import Sequence
from pathlib import Path, PurePath
from typing import IO, Any

from modelcore.common.words import listing
from modelcore.data.limits import check_file_count, check_size
from workspace.database import insert
from workspace.owned.jobs import OwnedJobs
from workspace.owned.records import MAX_NAME, reading
from workspace.records import (
    Job,
    Upload,
)
from workspace.store import new_id


def _size(content: IO[bytes]) -> int:
    """In bytes. The stream is left at its start."""
    size = content.seek(0, os.SEEK_END)
    content.seek(0)
    return size


def _pack(names: list[str], contents: list[IO[bytes]], file: IO[bytes]) -> None:
    if len(contents) == 1:
        return shutil.copyfileobj(contents[0], file)
    with zipfile.ZipFile(file, "w") as archive, warnings.catch_warnings(action="ignore"):  # two files may share a name
        for name, content in zip(names, contents, strict=True):
            with archive.open(name, "w") as member:
                shutil.copyfileobj(content, member)


class OwnedUploads(OwnedJobs):
    def upload_path(self, upload: str) -> Path:
        with reading("upload"):
            return self._store.path("uploads", self.get(Upload, upload).id).resolve(strict=True)

    def add_upload(self, files: Sequence[tuple[str, IO[bytes]]], simulated: bool = False) -> str:
        """One file is kept as it is, and several as an uncompressed ZIP archive."""
        size = sum(_size(content) for _, content in files)
        check_size(size)
        check_file_count(len(files))
        upload, names = new_id(), [name[-MAX_NAME:] for name, _ in files]
        stems = [PurePath(name).stem for name in names]
        name = names[0] if len(files) == 1 else f"{listing(stems, 2)}.zip"
        with self._store.upload_lock():
            self.check_room(size)
            try:
                with self._store.writing(self._store.path("uploads", upload)) as file:
                    _pack(names, [content for _, content in files], file)
                with self._store.transaction() as database:
                    insert(
                        database,
                        "uploads",
                        id=upload,
                        owner=self.owner,
                        name=name,
                        simulated=simulated,
                        files=len(files),
                    )
            except OSError:
                self._store.remove_files("uploads", upload)
                raise
        return upload

    def upload_files(self, upload: str) -> list[tuple[str, bytes]]:
        record, path = self.get(Upload, upload), self.upload_path(upload)
        if record.files == 1:
            return [(record.name, path.read_bytes())]
        with reading("upload"), zipfile.ZipFile(path) as archive:
            return [(member.filename, archive.read(member)) for member in archive.infolist()]

    def upload_names(self, upload: str) -> list[str]:
        if (record := self.get(Upload, upload)).files == 1:
            return [record.name]
        with reading("upload"), zipfile.ZipFile(self.upload_path(upload)) as archive:
            return archive.namelist()

    def extend_upload(self, upload: str, files: Sequence[tuple[str, IO[bytes]]]) -> str:
        """A new upload with more files, which takes over the corrections. A file replaces one of the same name."""
        names, corrections = {name for name, _ in files}, self.corrections(upload)
        earlier = [(name, io.BytesIO(content)) for name, content in self.upload_files(upload) if name not in names]
        extended = self.add_upload([*earlier, *files], self.get(Upload, upload).simulated)
        self.inspect(extended, corrections)
        self.discard(upload)
        return extended

    def inspect(self, upload: str, mapping: dict[str, Any]) -> Job:
        """Only the latest reading of an upload is kept, since each holds all its data."""
        record = self.get(Upload, upload)
        latest = self.request("inspect", f"Reading {record.name}", record, mapping=mapping)
        for job in self.all(Job, kind="inspect", upload=upload):
            if job.id != latest.id:
                self._remove(Job, job)
        return latest

    def corrections(self, upload: str) -> dict[str, Any]:
        """The mapping that an upload was last read with."""
        return next((job.arguments["mapping"] for job in self.all(Job, kind="inspect", upload=upload)), {})
