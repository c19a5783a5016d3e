"""Work that nobody wants stops, and work that would take too long is refused."""

import json
import time
from contextlib import suppress

import pytest

from cli import main
from modelcore import InputError
from tests.support.running import until
from workspace import cluster as clusters
from workspace.durations import Pace, in_words
from workspace.interrupts import interruptible
from workspace.settings import Settings

HOUR = 3600


def test_stopping_a_run_spares_its_neighbour_and_ends_even_compiled_code(tmp_path, monkeypatch):
    def until_released(name):
        (tmp_path / name).touch()
        try:
            while not (tmp_path / "release").exists():
                with suppress(Exception):  # as an analysis treats a fit that failed
                    time.sleep(0.01)
        finally:
            (tmp_path / name).unlink()
        return name

    def holding_the_gil(name):
        (tmp_path / name).touch()
        return sum(range(10**15))

    def start(function, run):
        future = cluster.client.submit(interruptible, run, function, run)
        until((tmp_path / run).exists)
        return future

    monkeypatch.setattr(clusters, "_GRACE_SECONDS", 0)
    with clusters.Cluster.connect(Settings(workers=1)) as cluster:
        cluster.look()
        workers = cluster.workers
        unwanted, wanted = start(until_released, "unwanted"), start(until_released, "wanted")
        cluster.stop("unwanted", [unwanted])
        cluster.look()
        assert [path.name for path in tmp_path.iterdir()] == ["wanted"] and cluster.workers == workers
        (tmp_path / "release").touch()
        assert wanted.result() == "wanted"

        monkeypatch.setattr(clusters, "_SECONDS_ALONE", 0.2)
        cluster.stop("stuck", [start(holding_the_gil, "stuck")])
        cluster.look()
        assert len(cluster.workers) == 1 and cluster.workers != workers
        assert cluster.client.submit(abs, -1).result() == 1


def test_the_time_left_moves_from_the_estimate_to_the_measured_pace():
    pace = Pace(Settings(), 0, expected=600)
    assert pace.with_time_left("0 of 9") == "0 of 9; about 10 minutes left"
    pace.advance(0.5, 1200)
    assert pace.with_time_left("5 of 9") == "5 of 9; about 20 minutes left"
    pace.advance(1, 2400)
    assert pace.with_time_left("9 of 9") == "9 of 9"
    assert [in_words(seconds) for seconds in (0.1, 42, 5400, 30 * 24 * HOUR)] == [
        "1 second", "40 seconds", "90 minutes", "30 days",
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("progress", "now", "is_stopped"),
    [
        ([(0.0001, 900), (0.1, 960)], 960, False),  # a slow start is not the pace
        ([(0.0001, 1), (0.001, 120)], 120, False),  # nor is a slow warm-up
        ([(0.0001, 1), (0.0002, 120)], 120, True),
        ([(0.0001, 1), (0.1, HOUR)], HOUR, True),
        ([(0.0001, 1), (0.95, 5 * HOUR)], 5 * HOUR, False),  # over the limit, but nearly done
        ([], 3 * HOUR, False),
        ([], 5 * HOUR, True),
    ],
)
def test_a_job_without_an_estimate_is_stopped_by_its_pace(progress, now, is_stopped):
    pace = Pace(Settings(), 0)
    for share, moment in progress:
        pace.advance(share, moment)
    if is_stopped:
        with pytest.raises(InputError, match="4 hours"):
            pace.check(now)
    else:
        assert pace.check(now) is None


def test_the_command_gives_the_expected_time_and_keeps_to_the_limit(capsys, monkeypatch):
    scenario = json.dumps({"model": "rate-severity", "arms": [{"name": "A"}, {"name": "B"}], "days": 365})
    assert main(["simulate", scenario, "--trials", "2", "--json"]) == 0
    out, error = capsys.readouterr()
    assert json.loads(out)["trials"] == 2 and error.startswith("Expected time: about")
    monkeypatch.setenv("SYMPTRACE_JOB_HOURS", "0.001")
    assert main(["simulate", scenario, "--trials", "20000"]) == 2
    assert "the limit is 0.001 hours" in capsys.readouterr().err
