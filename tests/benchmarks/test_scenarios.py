from statistics import fmean

from benchmarks import scenarios
from benchmarks.context import tokens


def test_everyday_situations_get_what_they_need():
    results = list(scenarios.run("scenarios"))
    assert sum(not result.faults for result in results) >= 45 and len(results) == 52
    assert fmean(tokens(result.block) for result in results) <= 900


def test_a_case_fails_by_what_is_missing_and_by_what_is_there():
    result = scenarios.Result({"must_contain": ["New  town", "dog"], "must_not_contain": ["debt"]}, "new\ntown, DEBT")
    assert result.faults == ["lacks 'dog'", "has 'debt'"]
