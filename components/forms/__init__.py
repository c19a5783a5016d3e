"""The controls that make a model's spec. Each family has a module with `controls`, `settings` and two texts."""

from components.forms import diary, events, visits

FORMS = {"irt-markov": diary, "longitudinal-irt": visits, "rate-severity": events}
