"""No password or webhook address reaches the terminal, the webhook or Dagster."""

import sys
from urllib.parse import quote

import pytest
import requests
import sqlalchemy
from hypothesis import given
from hypothesis import strategies as st

from ltr_assets import LtrError, cli, run
from ltr_assets.config import load_settings
from ltr_assets.errors import message_of
from ltr_assets.redaction import public_address
from ltr_assets_tests.browser import free_port
from ltr_assets_tests.operations import listening, small_dataset

WORDS = ("Wq7xk", "zebra9", "Hunter22")
PASSWORDS = st.lists(st.sampled_from([*WORDS, *"/@:?#&=%+ ", "?x="]), min_size=1, max_size=6).map("".join)
FORMS = [
    "https://anna:{}@mlflow.test/team",
    "postgresql://anna:{}@db.test:5432/mlflow?sslmode=require",
    "postgresql://db.test/mlflow?user=anna&password={}",
    "http://mlflow.test:5000?password={}&timeout=3",
]


@given(PASSWORDS, st.sampled_from(FORMS), st.booleans())
def test_no_word_of_a_password_is_left_in_what_libraries_say_of_an_address(password, form, escaped):
    address = form.format(quote(password, safe="") if escaped else password)
    parsers = (sqlalchemy.make_url, lambda url: requests.Request("GET", url).prepare().url, str)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MLFLOW_TRACKING_URI", address)
        said = [public_address(address)]
        for parse in parsers:
            try:
                said.append(message_of(RuntimeError(f"cannot reach {parse(address)}")))
            except Exception as error:
                said.append(message_of(error))
    assert not [word for word in WORDS if word.lower() in " ".join(said).lower()]


def test_an_address_still_says_which_server_it_is():
    assert public_address("https://anna:a/b@mlflow.test/team?token=x") == "https://mlflow.test/team"
    assert public_address("sqlite:////srv/a@b/mlflow.db") == "sqlite:////srv/a@b/mlflow.db"


@pytest.mark.parametrize("form", ["http://127.0.0.1:{}?password=zebra9", "http://127.0.0.1:{}/?token=a/zebra9"])
def test_a_run_that_cannot_reach_mlflow_tells_nobody_the_password(form, tmp_path, home, monkeypatch, capfd):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", form.format(free_port()))
    with listening() as hook, pytest.raises(LtrError, match=r"MLflow at http://127\.0\.0\.1") as failure:
        run(small_dataset(tmp_path / "shop", hook.toml))
    assert hook.posts and "zebra9" not in f"{failure.value}{hook.posts}{capfd.readouterr()}"
    assert not [path for path in home.rglob("*") if path.is_file() and b"zebra9" in path.read_bytes()]


@pytest.mark.parametrize(
    "toml", ['[retraining]\nwebhook = ["{}"]', '[[retraining]]\nwebhook = "{}"', 'retraining = "{}"', 'webhook = "{}"']
)
def test_a_webhook_in_the_wrong_shape_is_refused_without_being_repeated(toml, tmp_path):
    (tmp_path / "ltr.toml").write_text(toml.format("https://chat.test/zebra9"))
    with pytest.raises(LtrError, match="retraining") as refusal:
        load_settings(tmp_path)
    assert "zebra9" not in str(refusal.value) and refusal.value.exit_code == 2


@pytest.mark.parametrize("debug", ["", "1"])
def test_a_crash_exits_with_3_and_hides_the_secret_with_or_without_a_traceback(debug, monkeypatch, capsys):
    def crash(_):
        raise RuntimeError("posting to https://chat.test/zebra9")

    monkeypatch.setenv("LTR_DEBUG", debug)
    monkeypatch.setenv("LTR_WEBHOOK", "https://chat.test/zebra9")
    monkeypatch.setattr("ltr_assets.store.datasets.find_dataset", crash)
    monkeypatch.setattr(sys, "argv", ["ltr", "models"])
    with pytest.raises(SystemExit) as stop:
        cli.main()
    said = capsys.readouterr().err
    assert (stop.value.code, "Traceback" in said, "zebra9" in said) == (3, bool(debug), False)
