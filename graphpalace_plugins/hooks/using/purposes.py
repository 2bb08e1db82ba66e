"""Say what a command is for, in the words with which a person would ask for it."""

import re

SERVING = "start the dev server"
DESTROYING = "delete or undo something"
"""Recall never offers a command with this purpose."""

_TESTING, _END_TO_END = "run the tests", "run the tests end to end"
_LINTING, _TYPING, _FORMATTING = "lint", "check the types", "format the code"
_PURPOSES = {
    "install the dependencies": r"install|(?:uv|pip|poetry|pdm|rye|pipenv)[ -]sync|(?:npm|composer) (?:ci|i)|"
    r"mod (?:download|tidy)|deps\.get|pub get|(?:dotnet|nuget) restore",
    "deploy": r"deploy|(?:kubectl|terraform) apply|helm upgrade|pulumi up|vercel|ansible-playbook",
    _END_TO_END: r"e2e|playwright test|cypress run",
    _TESTING: r"(?:py|vi|nex|unit|c)?tests?|jest|mocha|rspec|phpunit|tox|nox|(?:make|just) check|mvnw? verify",
    "migrate the database": r"migrate|migrations?|alembic|ef database",
    _LINTING: r"[a-z]{0,8}lint|ruff check|clippy|flake8|rubocop|go vet|shellcheck",
    _TYPING: r"mypy|pyright|tsc|type[ -]?check",
    _FORMATTING: r"format|[a-z]{0,8}fmt|prettier|black",
    "generate the code": r"(?<!rails )generate|codegen|build_runner|protoc",
    "build": r"(?:ms|xcode)?build|compile|assemble|cmake|ninja|make$|mvnw? package",
    SERVING: r"dev(?::\w+)?$|serve|(?:run)?server|(?:npm|yarn|pnpm)(?: run)? start|[ug]vicorn|gunicorn|vite|"
    r"flask run|compose up|boot run",
}
_PATTERNS = {purpose: re.compile(rf"(?<![^\W_])(?:{words})(?![^\W_]|/)") for purpose, words in _PURPOSES.items()}
_NO_PURPOSE = re.compile(
    r"(?:git|gh|rm|s?cp|mv|ln|chmod|curl|wget|p?kill|cd|export|source|\.|ssh|rsync|psql|mysql|createdb) "
)
_QUOTED_OR_SETTING = re.compile(r"""'[^']*'|"[^"]*"|(?<!\S)[\w-]+=\S*""")
# They only lead up to the program or task that does the job.
_LAUNCHER = re.compile(
    r"sudo|time|timeout|\d+s?|env|nohup|xvfb-run|p?npm|npx|yarn|bunx?|uvx?|poetry|pipenv|pdm|hatch|bundle|run|exec|"
    r"python[\d.]*|php|ruby|node|(?:ba)?sh|go|dart|flutter|dotnet|sail|make|just|gradlew?|mvnw?|docker|compose|"
    r"aws|gcloud|az"
)
_FILE = re.compile(r" \S*(?:/|\.(?:py|rb|exs|php|[jt]sx?)\b)\S*")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")

_DESTROYS = re.compile(
    r"(?<![^\W_])(?:rm[ir]?|rmdir|rimraf|del|delete|destroy|drop(?:db|user)?|remove|uninstall|unpublish|yank|purge|"
    r"prune|wipe|erase|nuke|shred|truncate|flush(?:all|db)?|reset|restore(?<!dotnet restore)(?<!nuget restore)|"
    r"down|downgrade|rollback|revert|undo|teardown|terminate|drain|revoke|mkfs|migrate:(?:fresh|refresh|redo)|"
    r"schema:load|flyway[ :]?clean|migrate \w+ zero|s3 rb|dd if|data-loss|replicas[ =]0|"
    r"git (?:clean|checkout (?:--|\.|-f)|branch -d|push\b.{0,200} (?:-f|--force|[+:]\w+)))(?![^\W_]|/)"
)
# What these remove is made again by the next run.
_HARMLESS = re.compile(
    r"--(?:rm|no-\w+|remove-orphans|reset-cache|delete-conflicting-outputs)(?!\S)|^(?:git commit|gh \w+ create) .*|"
    r"^rm(?: -\w+)*(?: (?:\./)?(?:node_modules|build|dist|target|\.venv|\.next|\.\w*cache|__pycache__)/?)+$"
)


def purpose_of(command: str) -> str:
    """That of the last step which has one, or "". One step that destroys something decides for the whole."""
    steps = [(step, _job(step)) for step in re.split(r" (?:&&|\|\|?) ", command)]
    purposes = [_named(job) for _, job in steps]
    for (step, job), purpose in zip(steps, purposes, strict=True):
        # The arguments of a check only name what it checks, as in `pytest -k delete`.
        is_check = purpose in (_TESTING, _END_TO_END, _LINTING, _TYPING, _FORMATTING)
        if destroys(_FILE.sub("", job) if is_check else step):
            return DESTROYING
    return next(filter(None, reversed(purposes)), "")


def destroys(text: str) -> bool:
    """Whether a command's step or a tool's name speaks of deleting or undoing. In doubt, it does."""
    return bool(_DESTROYS.search(_HUMP.sub(" ", _HARMLESS.sub("", text)).lower()))


def _named(job: str) -> str:
    return next((purpose for purpose, pattern in _PATTERNS.items() if pattern.search(job)), "")


def _job(step: str) -> str:
    """The words up to the program's subcommand. Later ones name things, as "dev" does in `kubectl get ns dev`."""
    job, own, follows_option = list[str](), 0, False
    for word in [] if _NO_PURPOSE.match(step) else _QUOTED_OR_SETTING.sub("", step).split():
        if word.startswith("-"):
            follows_option = word not in ("--", "-q", "-v")
            continue
        if not (follows_option and own):  # the program's option has it as a value, but a launcher's may have none
            job.append(word)
            is_program = not _LAUNCHER.fullmatch(word.rpartition("/")[2]) and (not follows_option or _named(word))
            own += bool(own or is_program)
        if own == 2:
            break
        follows_option = False
    return _HUMP.sub(" ", " ".join(job)).lower()
