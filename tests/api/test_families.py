"""A model is one folder: what it declares is found and used, and what it leaves out is refused in words."""

import inspect
import re
from dataclasses import replace
from importlib.metadata import EntryPoint
from typing import Literal

import pytest
from pydantic import Field

import modelcore
import modelcore.families
from cli import main
from components.report import PARTS, report
from modelcore import InputError
from modelcore.api.fitting import make_spec, suited_model
from modelcore.families import families, family_of
from modelcore.families.family import Family, Flag
from modelcore.families.form import Context, first_answers
from modelcore.families.plain_form import plain_form
from modelcore.families.rate_severity import FAMILY as EVENTS
from modelcore.fits.model import Spec
from tests.support.helpers import ROOT, study


class BareSpec(EVENTS.spec):
    model: Literal["bare"] = "bare"


BARE = Family(name="bare", title="Bare", data=EVENTS.data, spec=BareSpec, fit=EVENTS.fit, pose=EVENTS.pose)
FLAGGED = replace(BARE, flags=(Flag("hazard", choices=("weibull", "gompertz")),))


@pytest.fixture
def install(monkeypatch):
    """Makes names of this module the entry points of installed packages."""

    def as_entry_points(*names):
        points = [EntryPoint(name, f"{__name__}:{name}", modelcore.families.ENTRY_POINTS) for name in names]
        monkeypatch.setattr(modelcore.families, "entry_points", lambda group: points)
        families.cache_clear()

    yield as_entry_points
    families.cache_clear()


@pytest.fixture(scope="module")
def events():
    return modelcore.example("rate-severity", subjects=60)


def test_no_shared_code_names_a_family():
    quoted = "|".join(f'"{name}"' for name in families())
    naming = {
        path.relative_to(ROOT).as_posix()
        for folder in ("commands", "components", "modelcore", "pages", "workspace")
        for path in (ROOT / folder).rglob("*")
        if path.suffix in (".py", ".html") and path.parent.parent.name != "families"
        if re.search(quoted, path.read_text("utf-8"))
    }
    assert naming == set()


def test_every_view_is_both_offered_and_shown():
    sources = "".join(path.read_text("utf-8") for path in ROOT.glob("pages/*/*.py"))
    shown = set(re.findall(r'register_page\([^)]*view="(\w+)"', sources)) | set(PARTS)
    assert {view for family in families().values() for view in family.views} <= shown
    assert [view for view in shown if not any(family.offers(view) for family in families().values())] == []


def test_a_package_adds_a_family_that_says_what_it_lacks(install, events):
    install("BARE")
    assert list(families())[-1] == "bare" and suited_model(events) == "rate-severity"
    fit = modelcore.fit(events, model="bare", random="rate")
    assert fit.loglik == pytest.approx(modelcore.fit(events, random="rate").loglik)
    page = report(fit, "Bare", events)
    assert "rate.intercept" in page and "<h2>Results" not in page and "Sadatsafavi" not in page
    for lacking, ask in {
        "predictive checks": lambda: modelcore.predictive_checks(fit, events),
        "residual checks": lambda: modelcore.residual_checks(fit, events),
        "usual variants": lambda: modelcore.ladder(fit.spec, events),
        "example": lambda: modelcore.example("bare"),
        "simulated trials": lambda: modelcore.what_if(fit),
    }.items():
        with pytest.raises(InputError, match=f"The model bare has no {lacking}"):
            ask()
    install()
    with pytest.raises(InputError, match="“bare”, which this Symptrace does not have"):
        modelcore.load_fit(fit.model_dump_json())


@pytest.mark.parametrize(
    ("name", "why"), [("MISSING", "AttributeError"), ("ROOT", "not a Family"), ("EVENTS", "already has the example")]
)
def test_a_broken_package_is_left_out_with_a_warning(install, name, why):
    install(name, "BARE")
    with pytest.warns(UserWarning, match=why):
        assert family_of("bare") is BARE and family_of("rate-severity") is EVENTS


def test_families_may_share_a_flag(install, capsys):
    install("FLAGGED")
    with pytest.raises(SystemExit):
        main(["fit", "--help"])
    assert re.search(r"rate-severity, bare:\s+--hazard \{weibull,.*,gompertz\}", capsys.readouterr().out)


@pytest.mark.parametrize(
    "settings",
    [
        {"model": "irt-markov", "met": "constant", "box_cox": True, "items": ["item2"], "items_from": "EXACT"},
        {"model": "irt-markov", "treatment": {"arm": "sex", "effect": "both", "gradual": True}},
        {"model": "longitudinal-irt", "domains": {"a": ["item2"], "b": ["item8"]}, "method": "bayes", "draws": 50},
        {"model": "rate-severity", "hazard": "lognormal", "severe": [], "severity_covariates": ["age"]},
    ],
)
def test_a_form_gives_back_the_spec_that_it_started_from(settings, events):
    spec, family = make_spec(settings), family_of(settings["model"])
    context = Context(events if isinstance(events, family.data) else study(subjects=6, days=5), spec)
    answers = first_answers(family.form.rows(context))
    assert make_spec({"model": spec.model} | family.form.settings(answers, context)) == spec


def test_a_form_is_made_from_the_fields_of_a_spec(events):
    class Rich(Spec):
        model: str = "rich"
        order: Literal[1, 2] = 1
        knots: int | None = Field(None, ge=1, title="Number of knots")
        dropout: bool = False
        treatment: str | None = None
        doses: dict[str, float] = {}

    form, context = plain_form(Rich), Context(events, Rich(order=2, treatment="treated", doses={"high": 2}))
    (row,) = form.rows(context)
    assert [(control.label, control.kind) for control in row.controls[1:]] == [
        ("Order", "select"),
        ("Number of knots", "integer"),
        ("Dropout", "switch"),
        ("Treatment", "select"),
    ]
    assert Rich(**form.settings(first_answers([row]) | {"knots": ""}, context)) == context.earlier


def test_a_wrong_kind_of_argument_is_named(events):
    exact = modelcore.published_exact()
    for message, ask in {
        "`fit` is events": lambda: modelcore.predictive_checks(events, exact),
        "takes a questionnaire's answers, and these are events": lambda: modelcore.residual_checks(exact, events),
        "`data` is of type DataFrame": lambda: modelcore.fit(events.to_frame()),
        "`fit` is a fit of the rate-severity model": lambda: modelcore.rates(modelcore.published_macro()),
        "must be a fit of the rate-severity model": lambda: modelcore.outlook(fit=exact),
        "`data` is events": lambda: modelcore.patient_list(exact, events),
        "`fits` is a fit": lambda: modelcore.compare(exact),
        "`fits` is events": lambda: modelcore.compare([exact, events]),
        "no groups of “age”": lambda: modelcore.rates(exact, by="age"),
        "no domain “mood”": lambda: modelcore.information(exact, domain="mood"),
        "`spec` is a fit": lambda: modelcore.fit(events, exact),
        "`start` is text": lambda: modelcore.fit(events, start="EXACT"),
        "`source` is events": lambda: modelcore.what_if(events),
        "`data` is text": lambda: modelcore.export_fit(exact, "My fit"),
        "`text` is a fit": lambda: modelcore.import_fit(exact),
        "no option patients": lambda: modelcore.example(patients=5),
    }.items():
        with pytest.raises(InputError, match=message):
            ask()


@pytest.mark.parametrize("name", [name for name in modelcore.__all__ if name.islower()])
def test_a_public_function_documents_its_arguments_and_result_and_refuses_a_mix_up(name):
    function = getattr(modelcore, name)
    parameters = inspect.signature(function).parameters.values()
    assert "Returns:" in function.__doc__
    assert [each.name for each in parameters if f"{each.name}: " not in function.__doc__] == []
    if required := [each for each in parameters if each.default is each.empty and each.kind != each.VAR_KEYWORD]:
        with pytest.raises(InputError):
            function(*[3.5] * len(required))


def test_a_fit_prints_as_a_short_table():
    text = repr(modelcore.published_exact())
    assert len(text) < 2000 and "met_start" in text and "more parameters" in text
