"""The results of the What if page: what a scenario would show, and the running of its trials."""

from collections.abc import Collection
from typing import Any, NamedTuple

import dash_mantine_components as dmc
from dash import Input, Output, State, callback, ctx, html, set_props

from components import trial_views, view
from components.parts import problem_alert, switch_between
from modelcore import InputError
from modelcore.api.what_if import MODEL_IS_TRUE, WhatIf
from modelcore.common.words import counted
from modelcore.families.family import Family
from modelcore.trials.scenario import make_scenario
from pages.common.selection import FIT, Selected
from pages.common.watch import Watch
from workspace.durations import check_duration, in_words
from workspace.records import FitRecord, Job, ScenarioRecord
from workspace.server import current

SETTINGS = State("scenario-settings", "data")
_watch = Watch("trials", interval=600)


class _Case(NamedTuple):
    source: str  # the id of its fit
    what_if: WhatIf

    @property
    def arguments(self) -> dict[str, Any]:
        """Those of the job that runs its trials."""
        return {"scenario": self.what_if.scenario.model_dump(mode="json", exclude_defaults=True)}

    @property
    def record(self) -> FitRecord:
        return current().get(FitRecord, self.source)

    def job(self) -> Job | None:
        return current().find("trials", self.record, **self.arguments)


def beside_the_form(taken: Collection[str]) -> list[Any]:
    """`taken` are the settings of the model's trials."""
    bands = switch_between("scenario-band", {"trial": "95% of trials", "patients": "90% of patients"})
    title = "What the trial would show"
    if "endpoint" in taken:
        expected = [view.view("expected", title, "Means of the patients still in the trial.", dmc.Box(bands))]
    else:
        reading = "Means, were everyone followed to the end. Bands hold 95% of such trials."
        expected = [view.view("expected", title, reading), html.Div(bands, hidden=True)]  # a callback reads them
    duration = dmc.Text(id="scenario-duration", size="sm", flex=1, miw=200)
    run = dmc.Group([dmc.Button("Run the trials", id="scenario-run"), duration])
    reading = f"Dots are simulated, and bars and bands are 95% Monte Carlo intervals. {MODEL_IS_TRUE}"
    return [
        html.Div(id="scenario-problems", className="unless-empty"),
        *expected,
        view.view("power", "Power against size", reading, run, _watch.layout()),
    ]


def below_the_form(family: Family, taken: Collection[str]) -> list[Any]:
    reading = "Each arm against the control, two-sided at 5%. A failed fit does not reject. Sizes count all arms."
    tables = [
        view.view("sizes", "Power and size", reading),
        view.view("accuracy", "Bias and coverage", "Of the fits that succeeded. Coverage should be near 95%."),
    ]
    views: list[Any] = [dmc.Stack(tables, className="once-filled")]
    if "responder_points" in taken:
        reading = "Of the patients still in the trial. Bands hold 95% of such trials."
        views.append(view.view("responders", "Responders", reading))
    if family.offers("exacerbations"):
        reading = (
            "The model has no flares: its events are runs of chance, commonest at low scores, where the 0-100 scale is "
            "steep. A drug that lowers severity can therefore raise their number, so they are no endpoint for power."
        )
        views.append(view.view("trial-exacerbations", "Symptom-defined exacerbations", reading))
    return views


def _cases(settings: dict[str, Any], overlay: list[str], fit: str) -> dict[str, _Case]:
    """By name. The page's own is first."""
    workspace = current()
    cases = {"This scenario": _Case(fit, WhatIf(make_scenario(settings), workspace.fit(fit)))}
    for saved in (workspace.get(ScenarioRecord, scenario) for scenario in overlay):
        name = f"{saved.name} (again)" if saved.name in cases else saved.name
        cases[name] = _Case(saved.source, WhatIf(make_scenario(saved.settings), workspace.fit(saved.source)))
    return cases


def _cases_if_valid(settings: dict[str, Any], overlay: list[str], fit: str) -> dict[str, _Case]:
    """`_expected` tells the user what is wrong with them."""
    try:
        return _cases(settings, overlay, fit)
    except InputError:
        return {}


def _duration(jobs: list[tuple[int, float]]) -> tuple[bool, str]:
    """Whether jobs of so many trials, at so many a second, are within the limit; and their time in words."""
    workspace = current()
    seconds = sum(workspace.expected_seconds(*job) for job in jobs)
    try:
        check_duration(seconds, workspace.settings)
    except InputError as error:
        return False, str(error)
    trials = counted(sum(count for count, _ in jobs), "trial")
    return True, f"Expected time: about {in_words(seconds)} for {trials}."


def _offer_run(can_run: bool, words: str) -> None:
    colour = "dimmed" if can_run else "var(--mantine-color-red-light-color)"
    set_props("scenario-run", {"disabled": not can_run})
    set_props("scenario-duration", {"children": words, "c": colour})


@callback(
    view.output("expected"),
    Output("scenario-problems", "children"),
    Input("scenario-settings", "data"),
    Input("scenario-overlay", "value"),
    Input("scenario-band", "value"),
    FIT,
    prevent_initial_call=True,
)
def _expected(settings: dict[str, Any], overlay: list[str], band: str, fit: str) -> tuple[Any, Any]:
    try:
        cases = _cases(settings, overlay, fit)
        designs = {name: case.what_if.design for name, case in cases.items()}
        results = {name: designs[name].course(Selected.of(case.source).data) for name, case in cases.items()}
    except InputError as error:
        _offer_run(False, "")
        return None, problem_alert("This scenario cannot be simulated", error.problems)
    jobs = [(case.what_if.scenario.all_trials, designs[name].per_second) for name, case in cases.items()]
    _offer_run(*_duration(jobs))
    shown, family = next(iter(cases.values())).what_if, Selected.of(fit).family
    if "responder_points" in family.trial_settings(shown.fit):
        view.show("responders", trial_views.responders(results, shown.scenario))
    if family.offers("exacerbations"):
        view.show("trial-exacerbations", trial_views.exacerbations(results))
    cautions = dmc.Alert(" ".join(shown.cautions), color="yellow") if shown.cautions else None
    return trial_views.course(results, shown.scenario, band), cautions


@callback(
    _watch.jobs,
    Input("scenario-run", "n_clicks"),
    Input("scenario-settings", "data"),
    Input("scenario-overlay", "value"),
    State(_watch.jobs.component_id, "data"),
    FIT,
    prevent_initial_call=True,
)
def _run(_: int, settings: dict[str, Any], overlay: list[str], earlier: list[str], fit: str) -> list[str]:
    """A change stops the trials under way. Results that exist already are shown without a click."""
    workspace, is_pressed = current(), ctx.triggered_id == "scenario-run"
    wanted = []
    for name, case in _cases_if_valid(settings, overlay, fit).items():
        job = case.job()
        if is_pressed and job is None:
            job = workspace.submit("trials", f"Trials of {name.replace('This', 'this')}", case.record, **case.arguments)
        elif is_pressed and job and job.status in ("failed", "cancelled"):
            workspace.retry(job.id)
        if job:
            wanted.append(job.id)
    for unwanted in set(earlier) - set(wanted):
        if any(job.active for job in workspace.all(Job, id=unwanted)):
            workspace.delete(Job, unwanted)
    return wanted


@callback(
    *map(view.output, ("power", "sizes", "accuracy")),
    _watch.news,
    SETTINGS,
    State("scenario-overlay", "value"),
    FIT,
    prevent_initial_call=True,
)
def _power(news: list[Any], settings: dict[str, Any], overlay: list[str], fit: str) -> tuple[Any, Any, Any]:
    cases = _cases_if_valid(settings, overlay, fit) if news else {}
    results, scenarios = {}, {}
    for name, case in cases.items():
        if (job := case.job()) and (tables := current().result(job.id)) is not None:
            results[name], scenarios[name] = tables, case.what_if.scenario
    if not results:
        return None, None, None
    return trial_views.power(results, scenarios), *trial_views.summaries(results)
