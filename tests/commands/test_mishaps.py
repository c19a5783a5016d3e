"""Closed pipes and damaged kernels."""

import errno
import os
import sys

import pytest
from numba.core.caching import IndexDataCacheFile

from cli import main
from modelcore.common.compiled import kernel
from tests.support.helpers import REFERENCE


def doubled(number):
    return 2 * number


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("size", [0, 40])
def test_a_truncated_kernel_is_compiled_and_stored_again(tmp_path, monkeypatch, suffix, size):
    monkeypatch.setenv("SYMPTRACE_KERNELS", str(tmp_path))
    kernel(doubled)(1)
    (path,) = tmp_path.rglob(f"*.{suffix}")
    os.truncate(path, size)
    assert kernel(doubled)(2) == 4
    assert (loaded := kernel(doubled))(3) == 6 and loaded.stats.cache_hits


def test_a_kernel_runs_though_it_cannot_be_stored(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setenv("SYMPTRACE_KERNELS", str(tmp_path))
    monkeypatch.setattr(IndexDataCacheFile, "save", full)
    assert kernel(doubled)(2) == 4


@pytest.mark.parametrize("buffering", [1, -1])
def test_a_closed_pipe_ends_the_command_quietly_with_its_files_saved(tmp_path, monkeypatch, capsys, buffering):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w", buffering) as pipe, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", pipe)
        status = main(["inspect", str(REFERENCE / "diary24.csv"), "--save-mapping", str(tmp_path / "mapping.json")])
    assert (status, capsys.readouterr().err) == (141, "") and (tmp_path / "mapping.json").exists()
