"""A visitor without a browser, who loads pages and calls their callbacks as Dash's renderer would."""

import json
import re
from itertools import product
from urllib.parse import urlsplit

import requests

WILDCARDS = (["ALL"], ["MATCH"])


def _parsed(component):
    return json.loads(component) if component.startswith("{") else component


def _key(component):
    return json.dumps(component, sort_keys=True, separators=(",", ":")) if isinstance(component, dict) else component


def components_in(tree):
    """The props of everything that has an id."""
    components = {}
    if isinstance(tree, dict):
        if "type" in tree and "id" in tree.get("props", ()):
            components[_key(tree["props"]["id"])] = tree["props"]
        components |= components_in(list(tree.values()))
    elif isinstance(tree, list):
        for part in tree:
            components |= components_in(part)
    return components


class DashClient:
    def __init__(self, url, **headers):
        self.url, self.http = url, requests.Session()
        self.http.trust_env = False
        self.http.headers.update(headers)
        self.shell = components_in(self.get("/_dash-layout").json())
        declared = self.get("/_dash-dependencies").json()
        self.callbacks = [callback for callback in declared if not callback["clientside_function"]]
        self._router = next(callback for callback in self.callbacks if "_pages_content" in callback["output"])

    def get(self, path):
        return self.http.get(self.url + path, timeout=60)

    def post(self, body):
        return self.http.post(f"{self.url}/_dash-update-component", json=body, timeout=60)

    def upload(self, name, content, query=""):
        return self.http.post(f"{self.url}/uploads{query}", files={"file": (name, content)}, timeout=60)

    def page_request(self, path):
        address = urlsplit(self.url + path)
        place = {"pathname": address.path, "search": f"?{address.query}", "href": address.geturl()}
        shell = self.shell | {name: self.shell[name] | place for name in ("_pages_location", "location")}
        return next(self.requests(self._router, shell)), shell

    def page(self, path):
        body, shell = self.page_request(path)
        return shell | components_in(self.post(body).json())

    def requests(self, callback, page):
        """One for each input that could set it off. None, unless the page has what the callback needs."""
        names = [] if callback.get("no_output") else re.split(r"\.\.\.", callback["output"].strip("."))
        outputs = [dict(zip(("id", "property"), name.rsplit(".", 1), strict=True)) for name in names]
        outputs = [_matches(dependency, page) for dependency in outputs]
        inputs = [_matches(dependency, page) for dependency in callback["inputs"]]
        state = [_matches(dependency, page) for dependency in callback["state"]]
        if None in (*outputs, *inputs, *state):
            return
        triggers = []
        for match in inputs:
            triggers += match if isinstance(match, list) else [match]
        has_one_output = names and not callback["output"].startswith("..")
        for trigger in triggers[:6]:
            changed = [f"{_key(trigger['id'])}.{trigger['property']}"]
            yield {
                "output": callback["output"],
                "outputs": outputs[0] if has_one_output else outputs,
                "inputs": inputs,
                "state": state,
                "changedPropIds": changed,
            }


def _matches(dependency, page):
    component, name = _parsed(dependency["id"]), dependency["property"]

    def filled(props):
        return {"id": props["id"], "property": name, "value": props.get(name, 1 if name == "n_clicks" else None)}

    if isinstance(component, str) or not any(value in WILDCARDS for value in component.values()):
        return filled(page[_key(component)]) if _key(component) in page else None
    matches = [
        filled(props)
        for props in page.values()
        if isinstance(props["id"], dict)
        and props["id"].keys() == component.keys()
        and all(value in WILDCARDS or props["id"][key] == value for key, value in component.items())
    ]
    return matches if ["ALL"] in component.values() else next(iter(matches), None)


def with_ids(patterns, **choices):
    """Components that callbacks would have drawn: each pattern with every choice of its keys' values."""
    ids = []
    for pattern in patterns:
        options = [choices.get(key, [None]) if value is None else [value] for key, value in pattern.items()]
        ids += [dict(zip(pattern, values, strict=True)) for values in product(*options)]
    return {_key(component): {"id": component} for component in ids}
