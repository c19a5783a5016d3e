"""One patient's severity from answers that are typed in, and never stored."""

from typing import Any

import dash_mantine_components as dmc
import pandas as pd
from dash import ALL, Input, Output, callback, html

import modelcore
from components import view
from components.figures.exploring import position_figure
from components.parts import card, options, register_page
from modelcore.irt.items import FittedItem
from pages.common.selection import FIT, Selected, fit_page

register_page(__name__, "/score", "Score a patient", "Explore", 7, view="score_a_patient", needs_data=False)
_ANSWERS, _SKIPPED = {"answer": ALL}, "none"


def _question(index: int, item: FittedItem) -> dmc.Group:
    scores = options({_SKIPPED: "–"} | {score: str(score) for score in range(item.lowest, item.highest + 1)})
    choice = dmc.SegmentedControl(
        id={"answer": index}, data=scores, value=_SKIPPED, size="xs", color="cyan", **{"aria-label": item.title}
    )
    return dmc.Group([dmc.Text(item.title, size="sm", flex=1, miw=150), html.Div(choice, className="answer")], gap="xs")


@fit_page("Score a patient", "/score")
def layout(selected: Selected) -> list[Any]:
    questions = dmc.Stack([_question(index, item) for index, item in enumerate(selected.fit.items)], gap=4)
    caution = dmc.Alert("A research tool, not medical advice. Nothing typed here is stored.", color="yellow")
    results = [
        caution,
        view.view(
            "severity",
            "Severity",
            "The patient among those of the model's study at baseline. The bar is the 95% interval.",
        ),
        view.view(
            "surprises",
            "Surprising answers",
            "An answer is surprising if, given the others, one so far off has a chance below 2.5%.",
        ),
    ]
    answers = card(
        "The answers",
        dmc.Text("Leave any at – if you do not have it.", size="sm", c="dimmed"),
        questions,
        dmc.Group(dmc.Button("Clear", id="score-clear", variant="light")),
    )
    return [html.Div([answers, dmc.Stack(results, className="stays-in-view")], className="side-by-side")]


@callback(Output(_ANSWERS, "value"), Input("score-clear", "n_clicks"), FIT, prevent_initial_call=True)
def _clear(_: int, fit: str) -> list[str]:
    return [_SKIPPED] * len(Selected.of(fit).fit.items)


def _in_words(row: Any) -> str:
    middle, lower, upper = (
        min(max(round(value), 1), 99) for value in (row.percentile, row.percentile_lower, row.percentile_upper)
    )
    where = f"In {row.domain}, sicker" if row.domain else "Sicker"
    theta = f"{row.severity:.2f} ({row.lower:.2f} to {row.upper:.2f})".replace("-", "−")
    return f"{where} than about {middle}% of the patients ({lower} to {upper}); θ is {theta}."


@callback(view.output("severity"), view.output("surprises"), Input(_ANSWERS, "value"), FIT)
def _score(answers: list[str], fit: str) -> tuple[Any, Any]:
    model = Selected.of(fit).fit
    given = {item.name: int(answer) for item, answer in zip(model.items, answers, strict=True) if answer != _SKIPPED}
    if not given:
        return {"note": "Enter at least one answer."}, None
    tables = modelcore.score(model, given)
    severity = tables["severity"]
    odd = pd.DataFrame(tables["answers"]).query("surprising").drop(columns="surprising")
    shown = view.content(severity, position_figure(severity), " ".join(map(_in_words, severity.itertuples())))
    return shown, view.content(odd) if len(odd) else {"note": "None: the answers agree with each other."}
