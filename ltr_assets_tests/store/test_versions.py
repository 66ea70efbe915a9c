"""The pointer, the pin and pruning, on bundles that hold one small file."""

import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ltr_assets.errors import BundleError, InputError, LtrError
from ltr_assets.files import read_json, write_json
from ltr_assets.ranker.bundle import Bundle
from ltr_assets.store.best_version import best_version
from ltr_assets.store.datasets import Dataset
from ltr_assets.store.live import POINTER, live_bundle, read_models
from ltr_assets.store.pruning import clear_partials, prune
from ltr_assets.store.runs import RunRecord, read_runs, save_run, standing_result
from ltr_assets.store.versions import admit, is_kept, promote, roll_back

SHOP = Dataset("shop", Path("shop"))


def finish_run(number, status="promoted", dataset=SHOP, **figures):
    folders = {stage: f"{stage}/{number:016x}" for stage in ("feature_tables", "lambdamart_model")}
    folders["lexical_index"] = f"lexical_index/{0:016x}"
    for folder in folders.values():
        (dataset.state / folder).mkdir(parents=True, exist_ok=True)
        write_json(dataset.state / f"{folder}.json", {})
    place = dataset.state / folders["lambdamart_model"]
    (place / "model.txt").write_text(str(number))
    bundle = Bundle.seal(place, {}, {})
    record = RunRecord(f"run{number}", None, f"{number:04}", f"input{number}", status, "Fine.", figures, folders)
    record = admit(dataset, record, bundle.id) if status == "promoted" else record
    save_run(dataset, record)
    return record


def finish_runs(count):
    for number in range(1, count + 1):
        finish_run(number)


def test_rollbacks_walk_back_and_never_return_to_a_withdrawn_version():
    finish_runs(3)
    assert roll_back(SHOP).number == 2
    finish_run(4)
    assert promote(SHOP).number == 4
    assert [roll_back(SHOP).number, roll_back(SHOP).number] == [2, 1]
    with pytest.raises(InputError, match="no earlier model"):
        roll_back(SHOP)
    assert roll_back(SHOP, 3).number == read_models(SHOP).live == 3


def test_a_pin_holds_a_passing_run_until_it_is_lifted():
    finish_runs(2)
    roll_back(SHOP)
    repeated = standing_result(SHOP, "input2")
    assert repeated.status == "rejected" and "pinned version 1" in repeated.figures["held_by_pin"]

    held = finish_run(3)
    assert held.status == "rejected" and "`ltr promote`" in held.message
    assert read_models(SHOP).live == 1 and standing_result(SHOP, "input3") == held

    promote(SHOP)
    assert live_bundle(SHOP) == held.folder(SHOP, "lambdamart_model")
    repeated = standing_result(SHOP, "input3")
    assert (repeated.status, repeated.message, repeated.figures) == ("unchanged", "Fine.", {"version": 3})
    assert finish_run(4).status == "promoted"


def test_a_rollback_does_not_wait_for_a_run():
    finish_runs(2)
    with SHOP.locked():
        assert roll_back(SHOP).number == 1


def test_a_damaged_unknown_or_pruned_version_does_not_go_live():
    finish_runs(4)
    prune(SHOP, 1)
    (SHOP.state / read_models(SHOP).version(3).bundle / "model.txt").write_text("cut")
    with pytest.raises(BundleError, match="checksum"):
        roll_back(SHOP)
    with pytest.raises(InputError, match=r"was pruned.*at hand: 3, 4"):
        roll_back(SHOP, 1)
    with pytest.raises(InputError, match="does not exist"):
        roll_back(SHOP, 9)
    assert (read_models(SHOP).live, read_models(SHOP).pinned) == (4, False)


def test_a_pointer_that_is_newer_or_damaged_is_refused():
    finish_runs(1)
    path = SHOP.state / POINTER
    write_json(path, read_json(path) | {"format": 99})
    with pytest.raises(LtrError, match="Upgrade"):
        read_models(SHOP)
    path.write_text('{"live": 1')
    with pytest.raises(LtrError, match="damaged"):
        read_models(SHOP)


def test_pruning_keeps_the_live_the_previous_and_the_latest():
    finish_runs(3)
    finish_run(4, "rejected")
    finish_run(5, "rejected")
    own = SHOP.state / "feature_tables" / "notes.txt"
    own.write_text("not a stage's output")
    assert prune(SHOP, 1) == ["run1", "run4"]
    assert [run.run_id for run in read_runs(SHOP)] == ["run2", "run3", "run5"]
    left = {path.name for path in own.parent.iterdir()}
    assert left == {f"{number:016x}{suffix}" for number in (2, 3, 5) for suffix in ("", ".json")} | {own.name}


def test_a_partial_goes_when_it_is_old_or_its_writer_was_killed():
    finish_runs(1)
    old, young = (SHOP.state / "feature_tables" / f".partial-{name}" for name in ("old", "young"))
    old.mkdir()
    young.mkdir()
    os.utime(old, (0, 0))
    prune(SHOP, 1)
    assert not old.exists() and young.exists()
    clear_partials(SHOP)
    assert not young.exists()


@given(st.lists(st.sampled_from(["promoted", "rejected", "rollback", "promote"]), max_size=12), st.integers(1, 3))
def test_whatever_happens_the_live_model_is_whole_and_a_pin_holds(events, keep):
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("LTR_HOME", folder)
        finish_run(1)
        for number, event in enumerate(events, 2):
            before = read_models(SHOP)
            if event == "promote":
                assert promote(SHOP).number == before.versions[-1].number
            elif event == "rollback":
                if before.earlier and is_kept(SHOP, before.version(before.earlier[-1])):
                    assert roll_back(SHOP).number == before.earlier[-1]
            else:
                record = finish_run(number, event)
                prune(SHOP, keep)
                assert all(record.folder(SHOP, stage).is_dir() for stage in record.folders)
                moved = read_models(SHOP).live != before.live
                assert moved == (event == "promoted" and not before.pinned)
                assert not moved or is_kept(SHOP, before.live_version)
            Bundle.open(live_bundle(SHOP))


def test_a_held_version_waits_for_promote():
    finish_run(1)
    held = finish_run(2, held="new_vectors")
    assert (held.status, read_models(SHOP).live) == ("held", 1) and "waits for `ltr promote`" in held.message
    assert promote(SHOP).number == 2
    repeated = standing_result(SHOP, "input2")
    assert (repeated.status, repeated.message, "held" in repeated.figures) == ("unchanged", "Fine.", False)


def test_the_best_version_outlasts_pruning_and_a_rollback_forgets_it():
    finish_run(1, better_version=None)
    finish_run(2, better_version=None)
    for number in range(3, 9):
        finish_run(number, better_version=2)
    prune(SHOP, 1)
    models = read_models(SHOP)
    assert [version.number for version in models.versions if is_kept(SHOP, version)] == [2, 7, 8]
    models.live, models.earlier = 1, []
    assert best_version(models).number == 1
