import pytest

from ltr_assets.config import load_settings
from ltr_assets.errors import InputError


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[gate]\nmin_gian = 0.1", r"ltr.toml: unknown setting 'gate.min_gian'. Did you mean 'gate.min_gain'"),
        ("min_gain = 0.1", r"Did you mean 'gate.min_gain'"),
        ("[gate]\nmin_gain = 'lots'", r"gate.min_gain = 'lots' is not accepted"),
        ("[gate]\nmin_gain = nan", r"finite"),
        ("name = '../elsewhere'", r"name = '../elsewhere' is not accepted"),
        ("seed = 1\nname = travel", r"ltr.toml: .*line 2"),
    ],
)
def test_a_mistake_is_named_with_its_remedy(tmp_path, text, message):
    (tmp_path / "ltr.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_settings(tmp_path)


def test_overrides_lie_on_top_of_the_file(tmp_path):
    (tmp_path / "ltr.toml").write_text("\ufeff[gate]\r\nmin_gain = 0.1\r\nmin_test_queries = 9")
    gate = load_settings(tmp_path, {"gate": {"min_gain": 0.3}}).gate
    assert (gate.min_gain, gate.min_test_queries) == (0.3, 9)
