"""The report's parts for models of events."""

from collections.abc import Iterator

import modelcore
from components.figures import events
from components.report.parts import Material, Part, Section, share_in_bands


def _rate_and_severity(material: Material) -> Iterator[Section]:
    if len(ratios := modelcore.ratios(material.fit)):
        words = "A hazard ratio below 1 means fewer events, and an odds ratio below 1 that fewer are severe."
        yield Section("Effects", words, events.forest_figure(ratios))
        yield Section("Ratios", "An acceleration factor of 2 means that the same events take twice as long.", ratios)
    if len(along := modelcore.interactions(material.fit)):
        title = "The treatment's effect in different patients"
        yield Section(title, events.INTERACTIONS, events.interaction_figure(along))


def _event_checks(material: Material) -> Iterator[Section]:
    if not (checks := material.checks):
        return
    cumulative, first = checks["cumulative"], checks["first_event"]
    figure = events.cumulative_figure(cumulative, checks["at_risk"])
    yield Section("Predictive check: events over time", share_in_bands(cumulative), figure)
    yield Section("Predictive check: first event", share_in_bands(first), events.first_event_figure(first))


PARTS: dict[str, Part] = {"rate_and_severity": _rate_and_severity, "event_checks": _event_checks}
