"""The manual's commands and code run as written."""

import json
import re
import subprocess

import numpy as np
import pytest

from learners.features.reader import Reader
from learners.features.vocabulary import Vocabulary
from learners.pipeline import Pipeline
from learners.spec import LearningSpec
from tests.servers import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def curl_replies(server, page, model, name):
    """Run a page's curl lines on the shared server, under a model name of the test's own."""
    script = "".join(block for block in blocks(page, "sh") if block.startswith("curl"))
    script = script.replace(f"localhost:8000/models/{model}", f"{server.url}/models/{name}")
    script = script.replace("curl ", r"curl --silent --fail --noproxy '*' --write-out '\n' ")
    return list(map(json.loads, subprocess.check_output(["sh", "-ec", script]).splitlines()))


def test_the_readme_ends_in_a_learned_prediction(server, name):
    *_, reply = curl_replies(server, "README.md", "clicks", name)
    assert reply["prediction"] is True
    assert reply["probabilities"]["true"] > 0.55


def test_the_start_page(server, name):
    _, _, label, receipt, metrics, explained = curl_replies(server, "docs/start.md", "fraud", name)
    assert (label["status"], receipt["learned"], metrics["events"]) == ("learned", 2, 3)
    assert {field["field"] for field in explained["fields"]} == {"amount", "country"}


def test_the_learner_on_the_architecture_page_learns(tmp_path, monkeypatch):
    (tmp_path / "passive_aggressive.py").write_text(*blocks("docs/architecture.md", "python"))
    monkeypatch.syspath_prepend(tmp_path)
    learner = __import__("passive_aggressive").PassiveAggressiveSpec()
    spec, x = LearningSpec(task="regression"), np.random.default_rng(0).normal(size=500)
    block = Reader(spec.features).read_all({"a": a} for a in x.tolist())
    outputs = Pipeline(spec, learner, Vocabulary.empty(16)).learn(block, 3 * x + 1, np.ones(500), 1)
    assert abs(outputs[:, 0] - 3 * x - 1)[-100:].mean() < 0.1


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_pages_and_headings(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]
