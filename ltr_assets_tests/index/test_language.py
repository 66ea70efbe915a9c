import pytest

from ltr_assets.index.words.language import language_of

TEXTS = {
    "german": "Die Lampe ist aus Holz und steht auf dem Tisch, der nicht mit einem Tuch bedeckt war",
    "french": "La lampe est sur une table dans le salon, et elle ne donne pas de lumière avec ce fil",
    "spanish": "La lámpara está sobre una mesa en el salón, pero no da luz con los cables que le pusimos",
    "russian": "синяя лампа, методы ранжирования",
    "ukrainian": "синя лампа, методи ранжування, дерев'яний стіл для кухні",
    "bulgarian": "синя лампа, дървена маса за кухня, методи за класиране",
    "english": "The lamp is on a table in the hall, but it gives no light with these wires",
}


@pytest.mark.parametrize("language", TEXTS)
def test_the_language_is_inferred(language):
    assert language_of([TEXTS[language]] * 3) == language


def test_titles_without_stop_words_are_enough():
    titles = ["Herren Winterjacke schwarz", "Edelstahl Wasserkocher 1,7 Liter", "Holztisch Eiche massiv", "", ""]
    assert language_of(titles) == "german"


NAMES = ["Die Hard", "Rio de Janeiro map", "La La Land", "Eau de toilette"]
PRODUCTS = [
    "Nike Air Max 90",
    "Bella Casa Verona Sofa",
    "La Roche-Posay Toleriane 40ml",
    "De'Longhi Magnifica",
]
WINES = ["Château Margaux 2015", "Barolo Riserva Monfortino", "Pinot Noir Reserve", "Rioja Gran Reserva"]


@pytest.mark.parametrize("texts", [[], [""], ["why\ud83d"], ["red sofa"], NAMES * 50, PRODUCTS * 200, WINES * 200])
def test_english_stays_where_nothing_is_clear(texts):
    assert language_of(texts) == "english"
