"""Replacing a recovery link, logging out, and guessing the password."""

import pytest
from flask import g
from itsdangerous import URLSafeSerializer

from tests.support.workspaces import PAGE, upload
from workspace.logins import MOST_ATTEMPTS, MOST_IN_ALL, MOST_OF_AN_ADDRESS
from workspace.server import current, host

PASSWORD = "open sesame"


@pytest.fixture
def hosted(serve):
    """A server with what the page of the workspace does."""

    def hosted(**settings):
        server = serve(**settings)

        @server.route("/link", methods=["GET"])
        def link():
            return host().access.recovery.path()

        @server.post("/replace")
        def replace():
            host().access.recovery.replace()
            return link()

        server.add_url_rule("/news", "news", lambda: {"shut_out": host().access.was_shut_out, "owner": g.owner})
        server.add_url_rule("/job", "job", lambda: current().submit("example", "", None, example="trial").id)
        return server

    return hosted


def browser(server, link=None):
    (client := server.test_client()).get("/", headers=PAGE)
    if link:
        client.post(link)
    return client


def copy_of(client):
    (copy := client.application.test_client()).set_cookie("symptrace", client.get_cookie("symptrace").value)
    return copy


def log_in(client, password=PASSWORD, address="127.0.0.1"):
    return client.post("/login", data={"password": password}, environ_base={"REMOTE_ADDR": address}).status_code


def test_a_replaced_link_is_refused_and_each_shut_out_browser_is_told_and_alone(hosted):
    owner = browser(server := hosted())
    route, old = f"/uploads/{upload(owner).json['upload']}", owner.get("/link").text
    others = [browser(server, old), browser(server, old), copy_of(owner)]
    assert [other.get(route).status_code for other in others] == [200] * 3
    others[0].get("/job")  # which must not stand in the owner's way
    new = owner.post("/replace").text
    assert owner.get(route).status_code == 200 and not owner.get("/news").json["shut_out"]
    assert browser(server).get(old).status_code == browser(server).post(old).status_code == 410
    for other in others:
        assert "link was replaced" in upload(other).json["error"] and other.post("/replace").status_code == 401
    news = [other.get("/news", headers=PAGE).json for other in others]
    assert all(answer["shut_out"] for answer in news) and len({answer["owner"] for answer in news}) == 3
    later = f"/uploads/{upload(others[0]).json['upload']}"
    assert [client.get(later).status_code for client in (*others, owner)] == [200, 404, 404, 404]
    assert [other.get(route).status_code for other in others] == [404] * 3
    others[1].post(new)
    assert others[1].get(route).status_code == 200 and not others[1].get("/news").json["shut_out"]


def test_losing_the_answer_to_a_replacement_does_not_lose_the_workspace(hosted):
    owner = browser(hosted())
    name = owner.get("/").text
    for _ in range(2):
        new = copy_of(owner).post("/replace").text  # the browser never gets the new cookie
    assert owner.get("/", headers=PAGE).text == name and owner.get("/link").text == new


def test_a_link_outlasts_an_upgrade_and_a_restored_database(hosted, tmp_path):
    server, older = hosted(), (tmp_path / "symptrace.sqlite").read_bytes()
    token = URLSafeSerializer((tmp_path / "secret.key").read_bytes(), salt="recovery").dumps("stored")  # of format 2
    owner = browser(server, f"/recover/{token}")
    new = owner.post("/replace").text
    (tmp_path / "symptrace.sqlite").write_bytes(older)
    assert owner.get("/").text == browser(server, new).get("/").text == "stored"
    owner.post("/replace")
    assert browser(server).get(new).status_code == 410


@pytest.mark.parametrize("password", [None, PASSWORD])
def test_logging_out_ends_this_browsers_access_and_keeps_the_work(hosted, password):
    owner, elsewhere = browser(server := hosted(password=password)), browser(server)
    for client in (owner, elsewhere):
        log_in(client)
    route, link = f"/uploads/{upload(owner).json['upload']}", owner.get("/link").text
    elsewhere.post(link)
    copy = copy_of(owner)
    assert owner.post("/logout", headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403
    assert "logged out" in owner.post("/logout").text
    assert owner.get(route).status_code == copy.get(route, headers=PAGE).status_code == (401 if password else 404)
    assert elsewhere.get(route).status_code == 200
    log_in(owner)
    owner.post(link)
    assert owner.get(route).status_code == 200


def test_one_persons_wrong_passwords_lock_out_no_colleague_at_the_same_address(hosted):
    clumsy = browser(server := hosted(password=PASSWORD))
    assert [log_in(clumsy, "guess") for _ in range(MOST_IN_ALL)].count(401) == MOST_ATTEMPTS
    assert log_in(clumsy) == 429 and log_in(browser(server)) == 303


def test_a_guesser_who_drops_cookies_is_stopped_without_locking_out_known_browsers(hosted):
    working, returning = browser(server := hosted(password=PASSWORD)), browser(server)
    assert log_in(working) == log_in(returning) == 303
    returning.post("/logout")
    assert [log_in(browser(server), "guess") for _ in range(30)].count(401) == MOST_OF_AN_ADDRESS
    elsewhere = [log_in(server.test_client(), "guess", f"192.0.2.{number}") for number in range(MOST_IN_ALL)]
    assert elsewhere.count(401) == MOST_IN_ALL - MOST_OF_AN_ADDRESS
    assert log_in(returning) == 303 and upload(working).status_code == upload(returning).status_code == 201
