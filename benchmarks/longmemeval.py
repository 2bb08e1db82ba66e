"""Session recall on a LongMemEval file, with a palace for each question."""

from pathlib import Path

import click
from tqdm import tqdm

from benchmarks.datasets import longmemeval
from benchmarks.scoring import Answered, print_table, session_recall, session_shares
from graphpalace import Palace

MODES = {"Default": "hybrid", "Without vectors": "terms", "Vectors only": "vectors"}


@click.command(help=__doc__)
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--palace", "location", default=":memory:", help="Keep the embedded chats here, to run again quickly.")
def main(file: Path, location: str) -> None:
    answers: dict[str, list[Answered]] = {name: [] for name in MODES}
    with Palace(location) as palace:
        for history in tqdm(list(longmemeval(file)), unit="question"):
            tenant = palace.for_tenant(history.name)
            for conversation, messages in history.sessions.items():
                tenant.add_messages(messages, conversation=conversation, transcript=True)
            for question in history.questions:
                for name, mode in MODES.items():
                    hits = tenant.search(question.text, 200, now=question.now, mode=mode)
                    answers[name].append((question, [hit.drawer for hit in hits]))
    rows = []
    for name, answered in answers.items():
        shares = session_shares(answered, 5)
        rows.append([name, len(shares), shares.count(1), sum(map(bool, shares)), session_recall(answered, 5)])
    print_table(["Ranking", "Questions", "all@5", "any@5", "Session recall@5"], rows)


if __name__ == "__main__":
    main()
