"""A file of checks, under pytest and as a plain script."""

import textwrap

CHECKS = """
    import opjury, pytest

    @pytest.mark.parametrize("factor", [2, 3])
    def test_right(factor):
        opjury.check(lambda x: factor * x, lambda x: x * factor, {"x": "D"}, cases=40)

    def test_wrong():
        opjury.check(lambda x: x[:8].sum(), lambda x: x.sum(), {"x": "D"}, cases=40)
"""


def test_a_run_of_checks_ends_as_one_report_whose_findings_can_be_accepted(folder):
    folder.write("test_kernels.py", CHECKS)
    pytest = ["-m", "pytest", "-p", "opjury.pytest_plugin", "--opjury-out", "night"]
    printed = folder.python(
        *pytest, "-n", 2, "--opjury-seed", 7, "--opjury-cases", 30, status=1
    ).stdout
    assert "1 failed, 2 passed" in printed and "fails at D = 9, passes at D = 8" in printed
    report = folder.json("night/report.json")
    assert len(report["parts"]) == 3 and [f["seed"] for f in report["findings"]] == [7]
    assert sorted(part["cases"] for part in report["parts"])[1:] == [30, 30]
    for name in ("report.html", "junit.xml", "summary.md"):
        assert "test_wrong" in (folder.path / "night" / name).read_text()

    folder.opjury("accept", "night/report.json", "--known", "known.json", "--reason", "a tail")
    accepted = folder.python(*pytest, "--opjury-known", "known.json", "--opjury-shard", "2/2")
    assert ": a tail" in accepted.stdout
    report = folder.json("night/report.json")
    assert [finding["known"] for finding in report["findings"]] == ["a tail"]
    assert 60 <= report["summary"]["cases"] <= 61
    assert "again" not in folder.opjury("report", "night").stderr


def test_a_check_in_a_script_without_a_guard(folder):
    folder.write("script.py", textwrap.dedent(CHECKS) + "test_wrong()")
    assert "fails at D = 9, passes at D = 8" in folder.python("script.py", status=1).stderr
