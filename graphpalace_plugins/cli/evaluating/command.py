"""The command `eval`."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from graphpalace import InputError, NotFoundError, Palace
from graphpalace_plugins.cli.common import collect_garbage_as_usual, json_option, open_palace
from graphpalace_plugins.cli.output import counted, one_line, preview, report

if TYPE_CHECKING:
    from graphpalace_plugins.cli.evaluating.cases import Case
    from graphpalace_plugins.cli.evaluating.scoring import Result

_SHARE = click.FloatRange(0, 1)
_PREVIEW_CHARACTERS = 200
_ROUNDING = 1e-9


@click.command("eval")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("-k", "--limit", "k", type=click.IntRange(1), default=10, show_default=True, help="The hits that count.")
@click.option("--max-tokens", type=click.IntRange(0), help="The budget of a block. Default: 2000.")
@click.option("--min-recall", type=_SHARE, default=0.0, help="Fail if search's recall at k is below this.")
@click.option("--min-mrr", type=_SHARE, default=0.0, help="Fail if search's mean reciprocal rank is below this.")
@click.option("--min-given", type=_SHARE, default=1.0, show_default=True, help="Fail if the model gets a lower share.")
@json_option
def evaluate(file: Path, k: int, max_tokens: int | None, as_json: bool, **least: float) -> None:
    """Score the questions in FILE, on search and on what the model is given. Nothing is changed.

    It exits with 1 if a score is below its threshold, or the model is given what it never should be. FILE is TOML:

    \b
      [[case]]
      question = "Which database did we choose?"
      find = "Postgres"
      never = "salary"
    """
    from graphpalace_plugins.cli.evaluating.cases import read_cases
    from graphpalace_plugins.cli.evaluating.scoring import scores

    if any(map(math.isnan, least.values())):
        raise click.UsageError("A threshold must be a number from 0 to 1.")
    collect_garbage_as_usual()
    cases = read_cases(file, click.get_current_context().obj.tenant)
    results = _run(open_palace(), file, cases, k, max_tokens)
    means, leaks = scores(results), sum(len(result.leaks) for result in results)
    failures = [
        f"{name} is {mean:.3f}, below --min-{name} {least[f'min_{name}']:g}"
        for name, mean in means.items()
        if mean is not None and mean < least[f"min_{name}"] - _ROUNDING
    ]
    failures += [f"the model was given {counted(leaks, 'line')} that it never should be"] if leaks else []
    shown = {name: "-" if mean is None else f"{mean:.3f}" for name, mean in means.items()}
    lines = [
        *(line for result in results for line in _problems(file, result, k)),
        f"{counted(len(results), 'question')}: recall@{k} {shown['recall']}, MRR {shown['mrr']}, "
        f"given {shown['given']}, leaks {leaks}",
        f"Failed: {'; '.join(failures)}." if failures else "Passed.",
    ]
    report(
        as_json,
        {"passed": not failures, "failures": failures, "k": k, **means, "leaks": leaks, "cases": results},
        lines,
    )
    if failures:
        click.get_current_context().exit(1)


def _run(palace: Palace, file: Path, cases: "list[Case]", k: int, max_tokens: int | None) -> "list[Result]":
    """Even reading finishes background work and stores it, so the questions go to a snapshot."""
    from tqdm import tqdm

    from graphpalace_plugins.cli.evaluating.scoring import Scorer

    # With a mistyped tenant or wing, nothing is given, and every `never` would pass.
    known, tenants = set(palace.tenants()), {tenant for case in cases for tenant in case.tenants}
    for case in cases:
        if unknown := [tenant for tenant in case.shared or case.tenants if tenant not in known]:
            raise NotFoundError(
                f"{file}, line {case.line}: there is no tenant {unknown[0]!r}. See: graphpalace tenants"
            )
    with palace.snapshot(tenants) as snapshot:
        snapshot.reembed()  # it raises if the embedder is not at hand, where search would go by words
        wings = {tenant: {wing.name for wing in snapshot.for_tenant(tenant).wings()} for tenant in tenants}
        for case in cases:
            if case.wing is not None and case.wing not in wings[case.tenant]:
                raise NotFoundError(f"{file}, line {case.line}: there is no wing {case.wing!r}. See: graphpalace wings")
        for tenant in {case.tenant for case in cases}:
            snapshot.for_tenant(tenant).profile.list()  # finished first, so that no score depends on how far it is
        scorer, results = Scorer(snapshot, k, max_tokens), []
        for case in tqdm(cases, unit="question", disable=None, leave=False):
            try:
                results.append(scorer.score(case))
            except InputError as error:
                raise InputError(f"{file}, line {case.line}: {error}") from error
    return results


def _problems(file: Path, result: "Result", k: int) -> Iterator[str]:
    missed = [one for one in result.sought if one.why]
    if not (missed or result.leaks):
        return
    yield one_line(f"{file}:{result.line}: {preview(result.question, _PREVIEW_CHARACTERS)} (tenant {result.tenant})")
    for one in missed:
        faults = filter(None, [not one.given and "not given", not one.rank and f"not in the first {counted(k, 'hit')}"])
        yield "    " + one_line(f"{one.wanted!r} is {', and '.join(map(str, faults))}. {one.why}")
    if missed and result.best_hit:
        yield "    " + one_line(f"The best hit is {result.best_hit}")
    for leak in result.leaks:
        line = preview(leak.line, _PREVIEW_CHARACTERS)
        yield "    " + one_line(f"{leak.text!r} must never be given, but is, by {leak.source or 'a plugin'}: {line}")
    yield ""
