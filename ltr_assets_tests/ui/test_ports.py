import socket

import pytest

from ltr_assets.files import write_json
from ltr_assets.store.home import ui_ports_file, ui_url
from ltr_assets.ui.ports import claim_ports
from ltr_assets_tests.browser import free_port
from ltr_assets_tests.support import ltr


@pytest.fixture
def taken():
    with socket.create_server(("127.0.0.1", 0)) as holder:
        yield holder.getsockname()[1]


def test_ports_are_kept_for_next_time_so_that_old_links_work():
    asked = {"dagster": free_port(), "mlflow": free_port()}
    assert claim_ports(asked) == asked
    assert claim_ports({"dagster": None, "mlflow": None}) == asked
    assert ui_url("mlflow") == f"http://127.0.0.1:{asked['mlflow']}"


def test_a_taken_port_gives_way_to_a_free_one_and_links_follow(taken):
    write_json(ui_ports_file(), {"dagster": taken, "mlflow": taken})
    ports = claim_ports({"dagster": None, "mlflow": None})
    assert len({taken, *ports.values()}) == 3
    assert ui_url("dagster") == f"http://127.0.0.1:{ports['dagster']}"


def test_a_port_that_was_asked_for_is_never_swapped(taken):
    result = ltr("ui", "--dagster-port", free_port(), "--mlflow-port", taken, timeout=120)
    assert result.returncode == 2
    assert f"--mlflow-port {taken} is taken" in result.stderr
    assert not ui_ports_file().exists()
