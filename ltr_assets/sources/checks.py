"""The checks that reading makes. Each finding belongs to one, and each is an asset check."""

CHECKS = {
    "files_readable": "Every file parses, has its required columns and is within the limits.",
    "values_valid": "Ids are present, and grades, numbers and dates can be read.",
    "rows_unique": "No id is used twice, and no pair is judged or listed twice.",
    "ids_match": "Judgments and candidates name known queries and documents.",
    "queries_usable": "Every query has text, a judgment and something relevant to find.",
    "documents_usable": "Every document has text, and every column could be used.",
    "clicks_informative": "A click log can tell position bias from relevance.",
}
