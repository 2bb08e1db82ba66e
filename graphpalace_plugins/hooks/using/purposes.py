"""Say what a command is for, in the words with which a person would ask for it."""

import re

SERVING = "start the dev server"
_PURPOSES = {
    "install the dependencies": r"install|sync|(?:npm|composer) (?:ci|i)|mod (?:download|tidy)|deps\.get|restore",
    "deploy": r"deploy|(?:kubectl|terraform) apply|helm upgrade|pulumi up|vercel|ansible-playbook",
    "run the tests": r"(?:py|vi|nex|unit|c)?tests?|jest|mocha|rspec|phpunit|tox|nox|(?:make|just) check|mvnw? verify",
    "migrate the database": r"migrate|migrations?|alembic",
    "lint": r"(?:es|py|style)?lint|ruff check|clippy|flake8|rubocop|go vet|shellcheck",
    "check the types": r"mypy|pyright|tsc|type-?check",
    "format the code": r"format|(?:go|rust)?fmt|prettier|black",
    "build": r"build|compile|mvnw? package",
    SERVING: r"dev|serve|(?:run)?server|(?:npm|yarn|pnpm)(?: run)? start|[ug]vicorn|gunicorn|vite|"
    r"flask run|compose up|bootRun",
}
_PATTERNS = {purpose: re.compile(rf"(?<![^\W_])(?:{words})(?![^\W_]|/)") for purpose, words in _PURPOSES.items()}
_NO_PURPOSE = re.compile(r"(?:git|gh|rm|cp|mv|ln|chmod|curl|wget|kill|pkill|cd|export|source|\.) ")
_QUOTED_OR_OPTION = re.compile(r"""'[^']*'|"[^"]*"|(?<!\S)(?:-|\w+=)\S*""")


def purpose_of(command: str) -> str:
    """That of the last step which has one, or ""."""
    for step in reversed(command.split(" && ")):
        words = "" if _NO_PURPOSE.match(step) else " ".join(_QUOTED_OR_OPTION.sub("", step).split())
        if purpose := next((purpose for purpose, pattern in _PATTERNS.items() if pattern.search(words)), None):
            return purpose
    return ""
