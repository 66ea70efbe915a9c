import json
import tomllib

import pandas as pd
import pytest
from click.testing import CliRunner

from ltr_assets.cli import ltr
from ltr_assets.config import Settings, load_settings
from ltr_assets.python_api import run as training
from ltr_assets.sources.corpus import read_corpus
from ltr_assets.sources.writers import write_qrels, write_run
from ltr_assets_tests.sources.conftest import SHOP
from ltr_assets_tests.sources.test_clicks import simulated


def run(*arguments):
    return CliRunner().invoke(ltr, list(map(str, arguments)))


def test_validate_counts_or_lists_every_problem(files):
    result = run("validate", files.write(SHOP))
    assert result.exit_code == 0 and "3 documents, 3 queries, 4 judgments, 1 train queries" in result.stdout
    broken = files.write(SHOP | {"judgments.csv": SHOP["judgments.csv"] + "q2,d1,good\nq2,d3,-1\nq3,d1,\n"})
    result = run("validate", broken, "--json")
    report = json.loads(result.stdout)
    assert result.exit_code == 2 and not report["valid"]
    assert [finding["severity"] for finding in report["findings"]] == ["error", "error", "warning"]
    assert "line 6: relevance is not a number: 'good'" in run("validate", broken).stderr


def test_init_writes_what_it_understood_as_settings_that_hold(files):
    folder = files.write(SHOP | {"documents.csv": "SKU,Product Name,unit price\nd1,a,1\nd2,b,2\nd3,c,3\n"})
    assert run("init", folder).exit_code == 0
    text = (folder / "ltr.toml").read_text()
    assert '# "documents.doc_id" = "SKU"' in text and '# "unit price" = "number"' in text
    assert load_settings(folder).model_dump() == Settings().model_dump()
    (folder / "ltr.toml").write_text(
        "\n".join(line.removeprefix("# ") if " = " in line else line for line in text.splitlines())
    )
    assert load_settings(folder).data.kinds and run("validate", folder).exit_code == 0
    assert "already exists" in str(run("init", folder).exception)


def test_init_keeps_given_settings_and_helps_with_unreadable_files(files):
    odd = SHOP | {"documents.csv": "code,title\nd1,a\nd2,b\nd3,c\n"}
    folder = files.write(odd)
    assert "no column 'doc_id'" in str(run("init", folder).exception) and (folder / "ltr.toml").is_file()
    folder = files.write(odd)
    assert run("init", folder, "--set", "data.columns.doc_id=code", "--set", "seed=3").exit_code == 0
    written = tomllib.loads((folder / "ltr.toml").read_text())
    assert (written["data"]["columns"], written["seed"]) == ({"doc_id": "code"}, 3)


@pytest.mark.parametrize(("results", "expected"), [("results.test", "out.test.aq"), ("results.trunc", "out.test.aqc")])
def test_evaluate_reproduces_trec_eval(real_data, results, expected):
    folder = real_data / "formats/trec_eval"
    found = json.loads(run("evaluate", folder / "qrels.test", folder / results, "--gain", "linear", "--json").stdout)
    lines = map(str.split, (folder / expected).read_text().splitlines())
    theirs = {words[0]: words[2] for words in lines if words[1] == "all"}
    for ours, name in {"ndcg@10": "ndcg_cut_10", "map": "map", "mrr": "recip_rank", "p@10": "P_10"}.items():
        assert f"{found[ours]:.4f}" == theirs[name]


def test_evaluate_compares_written_runs(tmp_path):
    table = pd.DataFrame({"query_id": "#red sofa", "doc_id": ["a b", "a%20b"], "relevance": [1, 3], "worse": [2, 1]})
    write_qrels(table, tmp_path / "qrels")
    write_run(table, tmp_path / "worse", score="worse")
    write_run(table, tmp_path / "best", score="relevance")
    paths = [tmp_path / name for name in ("qrels", "worse", "best")]
    worse, best = json.loads(run("evaluate", *paths, "--json").stdout)["runs"]
    assert (round(worse["ndcg@10"], 4), best["ndcg@10"], best["against_first"]["wins"]) == (0.7098, 1, 1)
    assert "0.7967" in run("evaluate", *paths, "--gain", "linear").stdout


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("1 Q0 a 1 2 x\n1 Q0 b 2 1 x\n1 Q0 a 3 0 x\n", "line 3: query '1' lists a document again, after line 1"),
        ("1 Q0 a 1 2 x\n1 Q0 b 2 high x\n", "line 2: score is not a number"),
        ("01 Q0 a 1 2 x\n", "no judged query"),
    ],
)
def test_evaluate_refuses_a_bad_run(files, lines, expected):
    folder = files.write({"qrels": "1 0 a 1\n", "run": lines})
    assert expected in str(run("evaluate", folder / "qrels", folder / "run").exception)


def test_evaluate_names_the_queries_that_it_leaves_out(files):
    folder = files.write({"qrels": "1 0 a 1\n", "run": "1 Q0 a 1 2 x\n2 Q0 a 1 2 x\n"})
    assert "line 2: a query has no judgments: '2'" in run("evaluate", folder / "qrels", folder / "run").stderr


def test_a_click_log_runs_and_its_dump_reads_back(files, tmp_path):
    table = "query,doc_id,f,g\n" + "".join(f"query {q},d{d},{d},{d * q % 3}\n" for q in range(8) for d in range(5))
    folder = files.write({"features.csv": table, "clicks.csv": simulated(800, queries=8).to_csv(index=False)})
    assert "No data set has run" in str(run("dump", tmp_path / "early").exception)
    outcome = training.run(folder)
    original = read_corpus(folder, Settings())
    searches = original.queries["split"].value_counts().to_dict()
    validated = json.loads(run("validate", folder.name, "--json").stdout)
    assert validated["test_queries"] == outcome["test_queries"] == searches["test"] > 8

    for form in ("csv", "letor"):
        assert run("dump", tmp_path / form, "--format", form).exit_code == 0
        dumped = read_corpus(tmp_path / form, Settings())
        assert list(dumped.features)[2:4] == ["f", "g"] and "history_clicks_query_ever" in dumped.features
        assert dumped.queries["split"].value_counts().to_dict() == searches
        assert sorted(dumped.judgments["relevance"]) == sorted(original.judgments["relevance"])
    trec = [tmp_path / "csv/trec" / name for name in ("qrels.txt", "baseline.run", "model.run")]
    scored = [result["ndcg@10"] for result in json.loads(run("evaluate", *trec, "--json").stdout)["runs"]]
    assert scored == pytest.approx([outcome["baseline_ndcg"], outcome["model_ndcg"]])
    assert "already exists" in str(run("dump", tmp_path / "csv").exception)
