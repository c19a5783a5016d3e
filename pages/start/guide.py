"""The models and the views in plain words."""

import dash
import dash_mantine_components as dmc
from dash import html

from components.parts import card, page, register_page
from modelcore.families import families

register_page(__name__, "/guide", "Guide", "Start", 3, needs_data=False)

_IDEAS = {
    "Severity (θ)": (
        "How sick a patient is, as far as all the answers together show it. It has no unit of its own, so pages give "
        "it as a percentile (sicker than so many of 100 patients) or as the total score to expect."
    ),
    "Information": (
        "How well an item tells patients of about the same severity apart. An item that everyone there answers alike "
        "has none."
    ),
    "Intervals and bands": "The range that holds the true value, or the simulated studies, 95 times in 100.",
    "Power": "The chance that a trial finds an effect that is really there.",
}
_VIEWS = {
    "/data": "Who is in a study, what is missing, and what import changed. Look here before a fit.",
    "/items": "Move one slider to see the likely answers, and which items matter for such patients.",
    "/short-forms": "See how much is lost by asking fewer items, and which few are best.",
    "/score": "Enter one patient's answers to see how sick they are beside others, and any answer that stands out.",
    "/patients": "One patient of your study over time. The list leads to the fastest progressors.",
    "/what-if": "Design a trial, and see what it would show and how many patients it needs.",
    "/fit": "Find the model's numbers for your data. The defaults are those of the papers.",
    "/compare": "Which of several fits suits the data best. A lower AIC is better.",
    "/baseline": "The patients of a fit at its start, by group.",
    "/estimates": "The model's numbers with their uncertainty, and whether the fit can be trusted.",
    "/effects": "How severity changes over time, and what treatment and covariates do to it.",
    "/curves": "How each item's answers change from healthier to sicker patients.",
    "/information": "Every item's information across all severities.",
    "/ratios": "What treatment and covariates do to how often events come, and how bad they are.",
    "/individuals": "How much patients differ in their events.",
    "/outlook": "The events that one patient can expect, given their past ones.",
    "/export": "A report to print, the fit as a file, and the command that repeats it.",
    "/event-checks": "Whether studies simulated from the fit have events like yours.",
    "/checks": "Whether studies simulated from the fit have answers like yours. Lines should stay in their bands.",
    "/residuals": "Items that move together more than severity explains.",
    "/exacerbations": "Lasting rises of a diary's total, in your data and in simulated data.",
    "/subjects": "How patients differ from the average, and whether a covariate explains it.",
    "/chains": "For a Bayesian fit: whether its sampling can be trusted.",
}


def _explained(words: dict[str, str]) -> html.Dl:
    return html.Dl(
        [part for name, text in words.items() for part in (html.Dt(name), html.Dd(text))], className="glossary"
    )


def layout(**_: str) -> dmc.Stack:
    models = {family.title: family.about for family in families().values() if family.about}
    views = {entry["name"]: _VIEWS[entry["path"]] for entry in dash.page_registry.values() if entry["path"] in _VIEWS}
    return page(
        "Guide",
        "What the models and the pages mean. The menu lists the pages that suit the model you have open.",
        card("Four ideas", _explained(_IDEAS)),
        card("The models", _explained(models)),
        card("The pages", _explained(views)),
    )
