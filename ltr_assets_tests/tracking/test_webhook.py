import pytest

from ltr_assets import LtrError, run
from ltr_assets.store.datasets import Dataset, open_dataset
from ltr_assets.store.notices import Notice, read_notices, save_notice
from ltr_assets.store.retraining import remember_retraining
from ltr_assets.tracking.sync import catch_up
from ltr_assets.tracking.webhook import post, tell
from ltr_assets_tests.browser import free_port
from ltr_assets_tests.operations import small_dataset


def test_users_text_is_no_command_for_a_chat(webhook):
    assert post(webhook.url, "shop", Notice("1", None, "failed", "line 3: '<!channel>'")) == 200
    assert webhook.posts[0]["text"] == "shop: run failed. line 3: '&lt;!channel&gt;'"
    assert webhook.posts[0]["message"] == "line 3: '<!channel>'"


def test_a_message_that_was_refused_is_sent_by_the_next_command(tmp_path, webhook, caplog):
    dataset = open_dataset(small_dataset(tmp_path / "shop", webhook.toml))
    save_notice(dataset, Notice("1", None, "failed", "Broken."))
    webhook.status = 503
    catch_up(dataset)
    assert "status 503" in caplog.text and not webhook.posts
    webhook.status = 200
    catch_up(dataset)
    catch_up(dataset)
    assert [body["message"] for body in webhook.posts] == ["Broken."] and not read_notices(dataset)


def test_a_run_in_progress_is_not_taken_for_a_killed_one(tmp_path, webhook):
    dataset = open_dataset(small_dataset(tmp_path / "shop", webhook.toml))
    save_notice(dataset, Notice("1", None))
    with dataset.locked():
        catch_up(dataset)
    assert not webhook.posts
    catch_up(dataset)
    assert [body["status"] for body in webhook.posts] == ["killed"]


def test_no_message_holds_the_address(tmp_path, caplog):
    assert not tell(f"http://127.0.0.1:{free_port()}/s3cr3t", Dataset("shop", tmp_path), Notice("1", None))
    with pytest.raises(LtrError, match="must begin with") as refusal:
        run(small_dataset(tmp_path / "shop", '[retraining]\nwebhook = "127.0.0.1/s3cr3t"'))
    assert "no answer" in caplog.text and "s3cr3t" not in caplog.text + str(refusal.value)
    assert refusal.value.exit_code == 2


@pytest.mark.parametrize(
    ("mistake", "said"),
    [("[gate]\nmin_gian = 1", "min_gain"), ("timezone = 'Mars/Olympus'", "time zone"), ("[gate", "valid TOML")],
)
def test_a_mistake_in_the_settings_is_posted(tmp_path, webhook, mistake, said):
    folder = small_dataset(tmp_path / "shop", f'name = "other"\n{webhook.toml}')
    open_dataset(folder).register()
    remember_retraining(open_dataset(folder))
    (folder / "ltr.toml").write_text(f'name = "other"\n{webhook.toml}{mistake}')
    with pytest.raises(LtrError, match=said):
        run(folder)
    [body] = webhook.posts
    assert (body["dataset"], body["status"]) == ("other", "failed") and said in body["message"]


def test_a_folder_that_is_gone_is_posted_to_the_address_in_the_environment(tmp_path, webhook, monkeypatch):
    monkeypatch.setenv("LTR_WEBHOOK", webhook.url)
    with pytest.raises(LtrError):
        run(tmp_path / "gone")
    assert "neither a folder" in webhook.posts[0]["message"]


def test_the_same_failure_is_posted_once_until_a_run_succeeds(tmp_path, webhook):
    dataset = open_dataset(small_dataset(tmp_path / "shop", webhook.toml))
    endings = [
        ("failed", "Broken."),
        ("failed", "Broken."),
        ("failed", "Other."),
        ("promoted", ""),
        ("failed", "Other."),
    ]
    for number, ending in enumerate(endings):
        save_notice(dataset, Notice(str(number), None, *ending))
        catch_up(dataset)
    assert [body["run_id"] for body in webhook.posts] == ["0", "2", "4"]


@pytest.mark.parametrize(("status", "first_tried"), [(400, None), (503, 1.0)])
def test_a_message_is_given_up_when_it_is_refused_or_a_day_old(tmp_path, webhook, status, first_tried):
    dataset = open_dataset(small_dataset(tmp_path / "shop", webhook.toml))
    save_notice(dataset, Notice("1", None, "failed", "Broken.", first_tried=first_tried))
    webhook.status = status
    catch_up(dataset)
    assert not read_notices(dataset)
