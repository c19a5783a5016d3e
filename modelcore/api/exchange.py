"""A fit as one file that opens elsewhere, and the command that repeats it."""

import base64
import io
import json
import shlex
from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version
from typing import NamedTuple

import numpy as np

from modelcore.api.arguments import check_data_for, family_of_fit
from modelcore.api.fitting import load_fit
from modelcore.common.arguments import check_kind
from modelcore.common.compiled import one_blas_thread
from modelcore.common.errors import InputError, refusal
from modelcore.data.dataset import Data, Dataset
from modelcore.data.formats import check_parquet
from modelcore.data.mapping import Mapping
from modelcore.data.reading import read_stored
from modelcore.data.subjects import subject_columns
from modelcore.fits.fit import Fit
from modelcore.fits.model import Spec

FORMAT = 2
SIGNATURE = b'{"symptrace_fit":'


class Exported(NamedTuple):
    name: str
    fit: Fit
    data: Data | None


def export_fit(fit: Fit, data: Data | None = None, name: str = "") -> str:
    """Write a fit as the file that the app exports and opens.

    Args:
        fit: The fit.
        data: The data that it was fitted to. Without them, the file holds no subject's ID, covariates, answers or
            estimates.
        name: What the app calls the fit. By default its spec's title.

    Returns:
        The file's content, which is JSON.
    """
    family = family_of_fit(fit)
    if data is not None:
        check_data_for(family, data)
    content = {"symptrace_fit": FORMAT, "version": version("symptrace"), "name": name or fit.spec.title}
    content["fit"] = (fit if data else fit.shareable()).model_dump(mode="json")
    if data:
        data.write(file := io.BytesIO())
        content["data"] = base64.b64encode(file.getvalue()).decode()
    return json.dumps(content, separators=(",", ":"))


def import_fit(text: str | bytes) -> Exported:
    """Open a fit that the app or `export_fit` exported.

    Args:
        text: The file's content, not its path.

    Returns:
        Its `name`, its `fit`, and its `data` or None.

    Raises:
        InputError: If the file is damaged, comes from a newer version, or is of a model that is not installed.
    """
    check_kind("text", text, (str, bytes, bytearray), "the content of an exported file")
    try:
        content = json.loads(text)
        if content["symptrace_fit"] > FORMAT:
            raise refusal("This fit was exported by a newer Symptrace.", "Upgrade to open it.")
        fit, data = load_fit(json.dumps(content["fit"])), None
        if not fit.is_sound():
            raise ValueError
        if "data" in content:
            check_parquet(rows := base64.b64decode(content["data"], validate=True))
            data = read_stored(io.BytesIO(rows))
            data = replace(data, about=data.about.model_copy(update={"exported": True}))
            _try_on(fit, data)
        return Exported(str(content["name"]), fit, data)
    except InputError:
        raise
    except Exception as error:  # whatever an edited file makes the model trip over
        raise refusal("This file of a fit is damaged.", "Export it again.") from error


def _try_on(fit: Fit, data: Data) -> None:
    if isinstance(data, Dataset):
        steps, new = np.diff(data.days), np.diff(data.subject)
        if not (np.isfinite(data.days).all() and np.isin(new, [0, 1]).all() and (steps[new == 0] > 0).all()):
            raise ValueError
    with one_blas_thread():
        if len(fit.subject_estimates(data)) != fit.study.subjects:
            raise ValueError


def command(spec: Spec, mapping: Mapping, files: Sequence[str], with_subjects: bool = True) -> str:
    """For a POSIX shell. Without `with_subjects`, a filter on IDs and a long list of files are left as dots."""
    reading = mapping.model_dump(mode="json", exclude_defaults=True, exclude={"total_table"})
    if not with_subjects:
        files = files if len(files) <= 3 else ["..."]
        for column in {mapping.subject, *subject_columns(mapping.where)} & set(mapping.where):
            reading["where"][column] = ["..."]
    settings = {"model": spec.model} | spec.model_dump(mode="json", exclude_defaults=True) | {"data": reading}
    names = [f"./{name}" if name.startswith("-") else name for name in files]
    return shlex.join(["symptrace", "fit", *names, "--spec", json.dumps(settings, ensure_ascii=False)])
