"""For an address that is no page."""

import dash
import dash_mantine_components as dmc

from components.parts import address, empty_state, link_button, page

dash.register_page(__name__, title="Symptrace", order=99)


def layout(**_: str) -> dmc.Stack:
    home = link_button("Go to the home page", address("/"))
    return page("No such page", "", empty_state("There is nothing at this address.", home))
