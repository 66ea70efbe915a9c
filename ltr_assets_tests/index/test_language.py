import pytest

from ltr_assets.index.language import language_of

TEXTS = {
    "german": "Die Lampe ist aus Holz und steht auf dem Tisch, der nicht mit einem Tuch bedeckt war",
    "french": "La lampe est sur une table dans le salon, et elle ne donne pas de lumière avec ce fil",
    "spanish": "La lámpara está sobre una mesa en el salón, pero no da luz con los cables que le pusimos",
    "russian": "синяя лампа, методы ранжирования",
    "english": "The lamp is on a table in the hall, but it gives no light with these wires",
}


@pytest.mark.parametrize("language", TEXTS)
def test_the_language_is_inferred(language):
    assert language_of([TEXTS[language]] * 3) == language


@pytest.mark.parametrize("texts", [[], [""], ["Die Hard", "Rio de Janeiro map", "La La Land", "Eau de toilette"] * 50])
def test_english_stays_where_nothing_is_clear(texts):
    assert language_of(texts) == "english"
