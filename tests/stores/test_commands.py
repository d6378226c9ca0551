"""`erase`, `backup` and `restore`, as a user runs them."""

import os
import pwd
from contextlib import closing

import pytest

from reid_plugin.cli import main
from reid_plugin.stores.opening import open_store
from tests.stores.samples import tracklet, write


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: (main(arguments), "".join(capsys.readouterr()))


def test_erase_says_what_went_and_tells_a_repeat_from_a_mistake(run, store, url):
    write(store, tracklet(1, identity=1), tracklet(2, identity=2), aliases={2: 1})
    code, told = run("erase", "2", "--store", url)
    assert (code, store.keys_since(0)) == (0, [])
    assert "Erased identity 2: 2 tracklets" in told
    assert "The deleted bytes are gone" in told
    code, told = run("erase", "1", "--store", url)
    assert code == 0
    assert f"already erased, by {pwd.getpwuid(os.getuid()).pw_name} at" in told
    code, told = run("erase", "3", "--store", url)
    assert code == 2
    assert "nobody with identity 3" in told


def test_a_site_moves_from_its_default_store_to_redis(run, tmp_path, redis_url):
    (tmp_path / "site.yaml").write_text("retention_hours: 5")
    with closing(open_store("site.sqlite")) as store:
        write(store, tracklet(identity=1), last_identity=1)
    assert run("backup", "monday.db", "--config", "site.yaml")[0] == 0
    code, told = run("restore", "monday.db", "--store", redis_url)
    with closing(open_store(redis_url)) as store:
        assert (code, len(store.identities())) == (0, 1)
        assert f"start at {store.head().last_identity + 1}" in told


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("erase 1 --store typo.db", "no store at typo.db"),
        ("backup a.db --store typo.db", "no store at typo.db"),
        ("backup people.db --store people.db", "exists already"),
        ("backup . --store people.db", "exists already"),
        ("backup notes.txt/a.db --store people.db", "notes.txt/a.db"),
        ("restore typo.db --store new.db", "no store at typo.db"),
        ("restore notes.txt --store new.db", "not a database"),
    ],
)
def test_a_mistake_is_one_message_and_makes_no_file(run, tmp_path, arguments, cause):
    open_store("people.db").close()
    (tmp_path / "notes.txt").write_text("not a store")
    code, told = run(*arguments.split())
    assert (code, told.count("\n")) == (2, 1)
    assert cause in told
    assert sorted(path.name for path in tmp_path.iterdir()) == ["notes.txt", "people.db"]
