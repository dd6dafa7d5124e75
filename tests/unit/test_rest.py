"""The REST client, against a server that misbehaves."""

import traceback

import pytest

from ansible_collections.kiln.cluster.plugins.module_utils.errors import KilnError
from ansible_collections.kiln.cluster.plugins.plugin_utils import rest
from support.appliances import PASSWORD, REPLY_SECRET, drip, http, raw, serving, silence

LOGIN = rest.basic("admin", PASSWORD)


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setattr(rest, "RETRY_PAUSES", (0, 0))
    with serving(tmp_path, lambda request: (200, {"fine": True})) as running:
        yield running


def client(server, **changes):
    given = {"url": server.url, "credential": LOGIN, "ca_file": str(server.ca_file), "verify": True}
    return rest.Client("leaf01", prefix="/v1", **{**given, "timeout": 20, **changes})


def refusal(call):
    with pytest.raises(KilnError) as caught:
        call()
    everything = "".join(traceback.format_exception(caught.value))
    assert not any(secret in everything for secret in (PASSWORD, LOGIN, REPLY_SECRET))
    return str(caught.value)


def test_no_credential_goes_to_a_server_that_cannot_prove_its_name(server):
    by_name = server.url.replace("127.0.0.1", "localhost")
    for doubter in (client(server, ca_file=""), client(server, url=by_name)):
        assert "cannot be trusted" in refusal(lambda doubter=doubter: doubter.get("/"))
    assert server.requests == []
    assert client(server, ca_file="", verify=False).get("/") == client(server).get("/") == {"fine": True}


@pytest.mark.parametrize(
    ("fault", "words", "calls"),
    [
        (http(401), "Check the credentials", 1),
        (http(404), "HTTP 404", 1),
        (http(500), "HTTP 500", 1),
        (http(503), "less busy", 3),
        (http(200, f"<html>{REPLY_SECRET}"), "other than JSON", 1),
        (http(200, "[" * 5000), "other than JSON", 1),
        (http(200, "{}", "Content-Length: 900\r\n"), "the reply was broken", 3),
        (http(200, " " * 9000), "more than", 1),
        (raw(f"{REPLY_SECRET}\r\n".encode()), "the reply was broken", 3),
        (raw(b""), "did not answer", 3),
    ],
)
def test_a_bad_reply_is_named_but_not_quoted(server, monkeypatch, fault, words, calls):
    monkeypatch.setattr(rest, "LARGEST_REPLY", 8000)
    server.fault = lambda request: fault
    assert words in refusal(lambda: client(server).get("/things"))
    assert len(server.requests) == calls


@pytest.mark.parametrize("fault", [silence, drip])
def test_a_slow_reply_ends_at_the_deadline(server, fault):
    server.fault = lambda request: fault
    assert "did not answer POST / in 0.3 s" in refusal(lambda: client(server, timeout=0.3).send("POST", "/"))


def test_a_read_is_tried_again_and_a_write_is_not(server):
    server.fault = lambda request: http(503) if len(server.requests) != 3 else None
    assert client(server).get("/") == {"fine": True}
    refusal(lambda: client(server).send("POST", "/", {}))
    assert [request.method for request in server.requests] == ["GET", "GET", "GET", "POST"]


def test_neither_a_redirect_nor_a_proxy_gets_the_credentials(server, tmp_path, monkeypatch):
    with serving(tmp_path / "other", lambda request: (200, {})) as other:
        monkeypatch.setenv("https_proxy", other.url)
        server.fault = lambda request: http(307, headers=f"Location: {other.url}/\r\n")
        assert "follows no redirect" in refusal(lambda: client(server, verify=False).get("/"))
        assert other.requests == []


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"url": "http://127.0.0.1"}, "must be https"),
        ({"url": f"https://admin:{REPLY_SECRET}@127.0.0.1"}, "must be https"),
        ({"url": "https://127.0.0.1:99999"}, "must be https"),
        ({"url": "https://127.0.0.1/ufmRest"}, "no path"),
        ({"credential": f"{REPLY_SECRET}\n"}, "a line end"),
        ({"ca_file": __file__}, "holds no certificate"),
    ],
)
def test_bad_settings_are_refused_before_any_call(server, changes, words):
    assert words in refusal(lambda: client(server, **changes))
