"""Chains of NUTS by nutpie, each in a process of its own: as threads, they would spend half their time on the GIL."""

import os
import pickle
import subprocess
import sys
import threading
import warnings
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from modelcore.common.compiled import cores, keep_freed_memory, release_freed_memory
from modelcore.common.types import Array, Progress
from modelcore.mcmc.joint import joint_gradient
from modelcore.mcmc.whitening import Whitened

# Not multiprocessing, which runs the caller's script again, and which a Dask worker may not use.
_COMMAND = [sys.executable, "-P", "-c", f"import {__name__}; {__name__}.serve()"]


class Settings(NamedTuple):
    chains: int
    warmup: int
    draws: int
    seed: int


class Chain(NamedTuple):
    draws: Array  # draws × the named parameters, then the deviance
    sums: list[Array]  # over the draws, of the packed parameters and of the subjects' effects
    divergences: int


def run_chains(posterior: Whitened, names: list[str], settings: Settings, progress: Progress) -> list[Chain]:
    seen, stopping = [0] * settings.chains, threading.Event()
    total = settings.chains * (settings.warmup + settings.draws)
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}

    def follow(index: int) -> Chain:
        with subprocess.Popen(_COMMAND, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment) as process:
            assert process.stdin and process.stdout
            try:
                pickle.dump((posterior, names, settings, index), process.stdin)
                process.stdin.close()
                while isinstance(news := pickle.load(process.stdout), int) and not stopping.is_set():
                    seen[index] = news
                return news
            finally:
                process.kill()

    release_freed_memory()
    pool = ThreadPoolExecutor(cores())
    futures = [pool.submit(follow, index) for index in range(settings.chains)]
    try:
        while (state := wait(futures, 0.25, FIRST_EXCEPTION)).not_done:
            for future in state.done:
                future.result()
            progress(f"Sampling: {sum(seen):,} of {total:,} draws, with warm-up", sum(seen) / total)
        return [future.result() for future in futures]
    finally:
        stopping.set()
        pool.shutdown(wait=False, cancel_futures=True)


class _Recorder:
    """Turns positions into draws. The subjects' effects are summed for DIC, and never stored."""

    def __init__(self, posterior: Whitened, names: list[str], warmup: int) -> None:
        self._posterior, self._names, self._warmup = posterior, names, warmup
        self.seen = 0
        self.sums: list[Any] = [0.0, 0.0]

    def __call__(self, position: Array) -> dict[str, Array]:
        self.seen += 1
        if self.seen <= self._warmup:
            return {"named": np.zeros(len(self._names) + 1)}
        values, *arguments = self._posterior.natural(position)
        self.sums = [total + part for total, part in zip(self.sums, arguments, strict=True)]
        deviance = -2 * joint_gradient(self._posterior.likelihood, *arguments)[0]
        return {"named": np.array([*(values[name] for name in self._names), deviance])}


def _tell(news: int | Chain) -> None:
    try:
        pickle.dump(news, sys.stdout.buffer)
        sys.stdout.flush()
    except BrokenPipeError:  # whoever wanted the chain has died
        os._exit(1)


def serve() -> None:
    """Takes a job from the standard input. Tells the number of draws so far again and again, and at last the chain."""
    posterior, names, settings, index = pickle.load(sys.stdin.buffer)
    warnings.simplefilter("ignore")  # ArviZ greets whoever imports it
    import nutpie
    from nutpie.compiled_pyfunc import from_pyfunc

    keep_freed_memory()
    threadpool_limits(1)
    recorder, trace = _Recorder(posterior, names, settings.warmup), None
    model = from_pyfunc(
        posterior.size, lambda: posterior.log_density, lambda *_: recorder, [np.dtype(float)], [(len(names) + 1,)],
        ["named"], make_initial_point_fn=lambda seed: np.random.default_rng(seed).standard_normal(posterior.size),
    )  # fmt: skip
    sampler = nutpie.sample(
        model, draws=settings.draws, tune=settings.warmup, chains=1, cores=1, progress_bar=False, save_warmup=False,
        seed=int(np.random.default_rng([settings.seed, index]).integers(2**63)), blocking=False,
    )  # fmt: skip
    while trace is None:
        _tell(recorder.seen)
        with suppress(TimeoutError):
            trace = sampler.wait(timeout=0.25)
    divergences = int(np.asarray(trace.sample_stats["diverging"]).sum())
    _tell(Chain(np.asarray(trace.posterior["named"])[0], recorder.sums, divergences))
