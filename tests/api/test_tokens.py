import pickle

import pytest

from reid_plugin.api.tokens import VARIABLES, Tokens
from reid_plugin.errors import UserError


@pytest.fixture(autouse=True)
def no_tokens(monkeypatch):
    for name in VARIABLES.values():
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize("value", [None, "", " \n"])
def test_a_missing_admin_token_is_generated(monkeypatch, value):
    if value is not None:
        monkeypatch.setenv("REID_TOKEN", value)
    tokens, generated = Tokens.from_environment()
    assert tokens.scope_of(generated) == "admin"
    assert tokens.scope_of("") is None
    assert generated != Tokens.from_environment()[1]


def test_tokens_travel_without_their_secrets(monkeypatch):
    for scope, name in VARIABLES.items():
        monkeypatch.setenv(name, f"secret of {scope}\n")
    tokens, generated = Tokens.from_environment()
    data = pickle.dumps(tokens)
    assert generated is None
    assert b"secret" not in data
    assert [pickle.loads(data).scope_of(f"secret of {scope}") for scope in VARIABLES] == list(VARIABLES)
    assert tokens.scope_of("secret of") is None


@pytest.mark.parametrize("value", ["secret\nline", "secret-é", "secret" * 1000, "secret"], ids=range(4))
def test_an_unusable_token_is_named_but_not_shown(monkeypatch, value):
    monkeypatch.setenv("REID_TOKEN", "secret")
    monkeypatch.setenv("REID_READ_TOKEN", value)
    with pytest.raises(UserError, match="REID_READ_TOKEN") as caught:
        Tokens.from_environment()
    assert "secret" not in str(caught.value)
