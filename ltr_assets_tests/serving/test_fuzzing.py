import subprocess
import sys

import pytest

from ltr_assets_tests.bundles import table_model, text_model, vector_model
from ltr_assets_tests.servers import ltr_serve

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


@pytest.mark.slow
@pytest.mark.parametrize("model", [text_model, vector_model, table_model])
def test_fuzzing_from_the_schema_draws_no_server_error(model, tmp_path):
    with ltr_serve(model().folder, "--log", tmp_path / "log", "--explore", 0.5) as served:
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{served.url}/openapi.json", "--checks", CHECKS]
        options = ["--max-examples", "60", "--seed", "0", "--suppress-health-check", "all"]
        done = subprocess.run([*command, *options], capture_output=True, text=True, cwd=tmp_path)
        assert done.returncode == 0, done.stdout[-6000:] + done.stderr[-2000:]
        counts = served.text("/metrics")[1]
    assert 'path="/rank",status="422"' in counts
    assert 'path="/rank",status="200"' in counts
    assert 'status="5' not in counts
