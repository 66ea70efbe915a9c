import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ltr_assets.catalogue.identifiers import identifier_columns, may_be_id
from ltr_assets.config.ranking import TextSettings
from ltr_assets.index.words.analyzer import Analyzer, FirstAnalyzer
from ltr_assets.index.words.matching import Matches, TermQuery
from ltr_assets.index.words.terms import TermIndex

SCARF = '<div>Scarf<table style="color:black"><tr><td>wool</td></tr></table><style>table {color: black}</style></div>'
BETTER_AND_WORSE = [
    ("the who", "The Who", "The Doors"),
    ("it", "It A novel by Stephen King", "Carrie"),
    ("the who tickets", "Tickets for The Who", "Tickets for The Doors"),
    ("to be or not to be", "To Be or Not to Be", "Hamlet"),
    ("can opener", "Can opener", "Jar opener"),
    ("vitamin d", "Vitamin D", "Vitamin A"),
    ("vitamin a", "Vitamin A", "Vitamin D"),
    ("shirt size s", "Shirt, size S", "Men's shirt, size M"),
    ("c++ handbook", "C++ handbook", "C handbook"),
    ("c handbook", "C handbook", "C++ handbook"),
    ("c#", "C# in depth", "C++ in depth"),
    ("c++", "Effective C/C++11", "Effective C"),
    ("c++", "C++11", "C"),
    (".net", ".NET guide", "Net guide"),
    ("galaxy s21+", "Galaxy S21+", "Galaxy S21"),
    ("at&t", "AT&amp;T phone", "T-Mobile phone"),
    ("cafe creme", "Café crème", "Tea"),
    ("café", "CAFE", "Tea"),
    ("strasse", "Straße", "Weg"),
    ("lodz smorrebrod", "Łódź smørrebrød", "Lodz"),
    ("istanbul", "İSTANBUL", "Ankara"),
    ("καφες", "ΚΑΦΈΣ", "τσάι"),
    ("елка", "Ёлка", "Палка"),
    ("мой", "мой", "мои"),
    ("brixo", "Brixo™ kettle", "Kettle"),
    ("brixo", "Bri\u00adx\u200bo kettle", "Kettle"),
    ("sony", "ＳＯＮＹ", "Sanyo"),
    ("oreilly", "O’Reilly", "Reilly"),
    ("mens", "Men's", "Boy's"),
    ("qx500b", "QX-500B", "QX-700B"),
    ("QX‑500B", "qx500b", "qx500a"),
    ("qx 500 b", "QX500B", "QX700B"),
    ("tshirt", "T-shirt", "Shirt"),
    ("wi-fi", "WiFi router", "Router"),
    ("play station", "PlayStation", "Xbox"),
    ("oakshelf", "Oak shelf", "Lamp"),
    ("usa", "Made in the U.S.A.", "Made in Peru"),
    ("memory 16 gb", "Memory 16GB", "Memory 64GB"),
    ("16gb", "16 gigabytes, 64 cores", "64 GB, 16 cores"),
    ("2x6", "2 in. x 6 in.", "2 in. x 4 in."),
    ("2x6", "2×6", "2×4"),
    ('55" tv', "55-inch TV", "55 cm TV"),
    ("1.5l", "Kettle 1,5 litres", "Kettle 5.1 litres"),
    ("1000", "1,000 pieces", "1 piece"),
    ("1/2 inch", "Pipe ½ in.", "Pipe 2 in."),
    ("2020", "٢٠٢٠", "2021"),
    ("black table", "Black table", SCARF),
    ("vector int", "vector<int>", "vector<char>"),
    ("โซฟา", "โซฟาหนังแท้สีดำ", "โต๊ะไม้สีฟ้า"),
    ("소파", "가죽소파를 팝니다", "파란 소형 책상"),
    ("京都", "京都の地図", "都内と東京"),
    ("ソファ", "革ｿﾌｧｰ", "テーブル"),
    ("ketle", "Kettle", "Kennel"),
    ("insuranec", "Travel insurance", "Travel visa"),
    ("дивна", "диван", "стол"),
]


def bm25(folder, query, stored, passed_in=()):
    analyzer = Analyzer.fit("english", stored)
    index = TermIndex.build(map(analyzer.terms, stored), folder, TextSettings(), searchable=True)
    terms = TermQuery(index, analyzer.query_terms(query))
    if passed_in:
        return Matches(terms, index.describe([*map(analyzer.terms, passed_in)], terms.unseen)).bm25
    return Matches(terms, index.take(np.arange(len(stored)))).bm25


@pytest.mark.parametrize(("query", "better", "worse"), BETTER_AND_WORSE)
def test_the_document_that_is_meant_has_the_higher_bm25(tmp_path, query, better, worse):
    first, second = bm25(tmp_path, query, [better, worse])
    assert first > second


def test_a_new_word_outranks_its_correction_in_a_document_that_is_passed_in(tmp_path):
    new, known, other = bm25(tmp_path, "brixo", ["Brio train", "Kettle"], ["Brixo train", "Brio train", "Lego train"])
    assert new > known > other


def test_markup_adds_no_term():
    analyzer = Analyzer.fit("english")
    assert (
        analyzer.terms(SCARF) == analyzer.terms("[Scarf](https://shop.example/black-table) wool") == ["scarf", "wool"]
    )


def test_a_word_of_the_language_or_another_form_of_a_known_one_is_no_typing_error():
    analyzer = Analyzer.load(Analyzer.fit("english", ["pouch", "zorbing", "sorbed", "visa"]).saved())
    assert analyzer.corrected("Couch, Zorbed: Vsia 2016?") == "Couch, Zorbed: visa 2016?"


def test_a_long_query_has_no_stop_words():
    assert Analyzer.fit("english").query_terms("Why can't I get a visa for the UK in May?") == [
        "get",
        "visa",
        "uk",
        "may",
    ]


@pytest.mark.parametrize("language", ["ukrainian", "bulgarian"])
def test_other_cyrillic_languages_are_not_stemmed_as_russian(language):
    assert Analyzer.fit(language).terms("лампи маса") == ["лампи", "маса"]


def test_the_first_rules_are_loaded_by_their_number():
    analyzer = Analyzer.load(FirstAnalyzer("english", ["the"]).saved())
    assert analyzer.query_terms("The Café QX500B C++ 京都") == ["café", "qx500b", "c", "京", "都"]


@given(st.text(st.sampled_from([*"ab1 .,-/+#&'\"<>é\u0301\u200b京โ\ud83d"]) | st.characters(), max_size=30))
def test_any_text_finds_itself(text):
    analyzer = Analyzer.fit("english")
    assert all(analyzer.terms(text))
    assert set(analyzer.query_terms(text)) <= set(analyzer.terms(text))


def test_id_columns_are_told_by_their_names_or_their_values():
    columns = {"doc_id": ["a", "b"], "title": ["x1", "x2"], "price": [10001.0, 10002.0], "ean": [4001.0, 4002.0]}
    columns |= {"ref": ["AB-1", "AB-2"], "seller_id": ["s1", "s1"], "brand": ["Acme", "Brixo"]}
    assert identifier_columns(pd.DataFrame(columns)) == ["doc_id", "ean", "ref"]


def test_a_short_number_that_the_texts_use_is_a_word_and_no_id():
    words = Analyzer.fit("english", ["1984, a novel", "Model 100001"]).word_counts
    queries = ["100001", "1985", "AB 1234", "1984", "novel", "red sofa", "?"]
    assert [query for query in queries if may_be_id(query, words)] == ["100001", "1985", "AB 1234"]
