from ltr_assets.store.datasets import open_dataset
from ltr_assets.store.fingerprints import settings_fingerprint


def test_a_changed_model_folder_beside_the_settings_counts_as_a_change(tmp_path):
    (tmp_path / "tuned").mkdir()
    (tmp_path / "ltr.toml").write_text('[encoder]\nmodel = "tuned"')
    dataset, seen = open_dataset(tmp_path), []
    for weights in ("first", "first", "second"):
        (tmp_path / "tuned/model.safetensors").write_text(weights)
        seen.append(settings_fingerprint(dataset, dataset.settings()))
    assert seen[0] == seen[1] != seen[2]
