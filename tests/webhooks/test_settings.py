import re
from pathlib import Path

import pytest

from reid_plugin.config_file import load_config
from reid_plugin.errors import UserError
from tests.receiver import SECRET

URL = "https://alarm.example/hunter2"


@pytest.fixture
def load(write):
    return lambda text: load_config(write("site.yaml", f"webhooks: {text}")).webhooks


def test_the_documented_example_loads_and_hides_its_secrets(write, monkeypatch):
    monkeypatch.setenv("ALARM_SECRET", f"{SECRET}\n")
    page = (Path(__file__).parents[2] / "docs/webhooks.md").read_text()
    config = load_config(write("site.yaml", re.search(r"```yaml\n(.*?)```", page, re.DOTALL)[1]))
    assert config.webhooks["alarm"].secret.get_secret_value() == SECRET
    assert not re.search("whsec|http://", repr(config) + config.model_dump_json())


@pytest.mark.parametrize("typed", ["[new, entered]", "'New, ENTERED'", "new entered"])
def test_kinds_are_a_list_or_words(load, typed):
    assert load(f"{{a: {{url: '{URL}', secret: {SECRET}, events: {typed}}}}}")["a"].events == ("new", "entered")


@pytest.mark.parametrize(
    "settings",
    ["url: 'http://localhost:9'", "url: 'HTTP://[::1]:9'", "url: 'http://alarm.example', allow-plain-http: yes"],
)
def test_plain_http_is_for_loopback_or_on_request(load, settings):
    assert "merged" in load(f"{{a: {{{settings}, secret: {SECRET}}}}}")["a"].events


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (URL, "needs a name"),
        (f"[{{url: '{URL}', secret: {SECRET}}}]", "needs a name"),
        (f"{{url: '{URL}', secret: {SECRET}}}", "needs a name"),
        (f"{{a: {{url: '{URL}'}}}}", "webhooks.a has no secret"),
        (f"{{a: {{url: , secret: {SECRET}}}}}", "webhooks.a has no url"),
        (f"{{a: {{url: '{URL}', secret: hunter2}}}}", "openssl rand"),
        (f"{{a: {{url: '{URL}', secret: hunter2-hunter2-hunter2-hunter2-hunter2é}}}}", "openssl rand"),
        (f"{{a: {{url: alarm.example/hunter2, secret: {SECRET}}}}}", "not a web address"),
        (f"{{a: {{url: 'https://ann:hunter2/x@alarm.example', secret: {SECRET}}}}}", "percent-encoded"),
        (f"{{a: {{url: 'http://alarm.example/hunter2', secret: {SECRET}}}}}", "allow_plain_http"),
        (f"{{a: {{url: '{URL}', secret: {SECRET}, events: [new, left]}}}}", "'merged' or 'erased'"),
        (f"{{a: {{url: '{URL}', secret: {SECRET}, events: []}}}}", "is empty"),
        ("{}\nsecret: hunter2", "Indent it under a webhook"),
        ("{" + ", ".join(f"a{number}: {{}}" for number in range(33)) + "}", "over 32"),
    ],
)
def test_a_mistake_is_explained_without_the_url_or_the_secret(load, text, words):
    with pytest.raises(UserError, match=words) as caught:
        load(text)
    assert not re.search(f"hunter2|{SECRET[6:20]}", str(caught.value))
