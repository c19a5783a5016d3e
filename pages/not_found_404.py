"""For an address that is no page."""

import dash

from components.parts import empty_state, link_button, page

dash.register_page(__name__, title="Symptrace", order=99)
layout = page(
    "No such page", "", empty_state("There is nothing at this address.", link_button("Go to the home page", "/"))
)
