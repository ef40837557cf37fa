"""A report needs no saved results."""

import pytest
from commands import refusal, short_sessions
from stored_runs import animals, answer_in, patients

import trialwise as tw


@pytest.fixture(scope="module")
def scores():
    return tw.score_table(patients(), "ill", "risk")


def test_it_is_the_report_that_a_saved_run_gets(tmp_path):
    arguments = animals(), "choice", "tone"
    options = {"group": "animal", "session": "day", "by": "genotype", "jobs": 1}
    tw.fit_table(*arguments, **options, out=tmp_path / "saved")
    path = tw.write_report(tw.fit_table(*arguments, **options), out=tmp_path / "fresh")
    assert path == tmp_path / "fresh/report.html"
    assert path.read_bytes() == (tmp_path / "saved/report.html").read_bytes()


def test_one_session_and_scores_get_reports_and_figures(scores, tmp_path):
    session = tw.analyze(short_sessions(1)[0])
    aucs = [session.cv["static", "blocks"].auc, scores.scores[0].auc]
    for result, auc in zip([session, scores], aucs, strict=True):
        page = tw.write_report(result, "svg", out=tmp_path).read_text(encoding="utf-8")
        assert f"AUC {auc:.3f}" in answer_in(page)
        assert (tmp_path / "figures/roc.svg").exists()


def test_it_needs_a_folder(scores):
    with pytest.raises(tw.InputError, match="out="):
        tw.write_report(scores)


def test_it_replaces_nobody_elses_report(scores, tmp_path):
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(tw.InputError, match=r"report\.html"):
        tw.write_report(scores, out=tmp_path)
    assert (tmp_path / "report.html").read_text() == "mine"


def test_it_never_stands_beside_the_results_of_another_run(scores, tmp_path):
    first = tw.fit_table(patients(), "ill", "marker", out=tmp_path, report=False)
    tw.fit_table(patients(), "ill", "risk", out=tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    for result in (scores, first):
        with pytest.raises(tw.InputError):
            tw.write_report(result, out=tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()} == before


def test_its_folder_is_not_taken_for_results(scores, tmp_path):
    tw.write_report(scores, out=tmp_path)
    assert "holds a report, but not the results" in refusal("report", tmp_path)
