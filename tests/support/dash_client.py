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
    if isinstance(tree, dict):
        own = {_key(tree["props"]["id"]): tree["props"]} if "id" in tree.get("props", ()) and "type" in tree else {}
        return own | components_in(list(tree.values()))
    return {key: props for part in tree for key, props in components_in(part).items()} if isinstance(tree, list) else {}


class DashClient:
    def __init__(self, url, **headers):
        self.url, self.http = url, requests.Session()
        self.http.trust_env = False
        self.http.headers.update(headers)
        self.shell = components_in(self.get("/_dash-layout").json())
        self.callbacks = [own for own in self.get("/_dash-dependencies").json() if not own["clientside_function"]]
        self._router = next(own for own in self.callbacks if "_pages_content" in own["output"])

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
        groups = [[_matches(own, page) for own in group] for group in (outputs, callback["inputs"], callback["state"])]
        if any(own is None for group in groups for own in group):
            return
        triggers = [each for own in groups[1] for each in (own if isinstance(own, list) else [own])]
        wanted = groups[0] if callback["output"].startswith("..") or not names else groups[0][0]
        for trigger in triggers[:6]:
            changed = [f"{_key(trigger['id'])}.{trigger['property']}"]
            yield {
                "output": callback["output"],
                "outputs": wanted,
                "inputs": groups[1],
                "state": groups[2],
                "changedPropIds": changed,
            }


def _matches(dependency, page):
    component, name = _parsed(dependency["id"]), dependency["property"]

    def filled(props):
        return {"id": props["id"], "property": name, "value": props.get(name, 1 if name == "n_clicks" else None)}

    if isinstance(component, str) or not any(value in WILDCARDS for value in component.values()):
        return filled(page[_key(component)]) if _key(component) in page else None
    found = [
        filled(props)
        for props in page.values()
        if isinstance(props["id"], dict)
        and props["id"].keys() == component.keys()
        and all(value in WILDCARDS or props["id"][key] == value for key, value in component.items())
    ]
    return found if ["ALL"] in component.values() else next(iter(found), None)


def with_ids(patterns, **choices):
    """Components that callbacks would have drawn: each pattern with every choice of its keys' values."""
    ids = [
        dict(zip(pattern, values, strict=True))
        for pattern in patterns
        for values in product(*(choices.get(key, [own]) if own is None else [own] for key, own in pattern.items()))
    ]
    return {_key(own): {"id": own} for own in ids}
