"""An optional plugin that asks the user's own chat model which facts their messages state."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from contextvars import Context
from dataclasses import replace
from datetime import UTC, tzinfo
from functools import partial
from typing import Any
from zoneinfo import ZoneInfo

from graphpalace import Drawer, InputError, Palace, StorageError
from graphpalace_plugins.hooks.adapting import name_key, require_palace
from graphpalace_plugins.hooks.asking import Excerpt, borne_out, prompt, proposals_in
from graphpalace_plugins.hooks.events import Extraction
from graphpalace_plugins.hooks.organising import extract, store
from graphpalace_plugins.hooks.runner import HookRunner
from graphpalace_plugins.hooks.specs import hookimpl

_JOB = "chat model facts"


class ChatModelExtractor:
    """A plugin that has `model` find the facts in a tenant's user messages, in batches and in the background.

    That is a LangChain model, a LlamaIndex LLM, or a function from a prompt to a reply. Each turn or import that has
    the plugin starts the job, which takes all the tenant's messages that it has not had, however they were stored.
    No turn waits for it, and `palace.jobs.wait` does. A failure is logged, and tried again at a later turn.

    Raises `InputError` if `model` is none of these.
    """

    def __init__(self, model: object) -> None:
        self._ask = _as_function(model)

    def start(self, palace: Palace) -> None:
        """Start the job for a palace's tenant without a turn or an import, and return at once."""
        self._start(palace, HookRunner(require_palace(palace), [self]), None)

    @hookimpl
    def graphpalace_extract(self, event: Extraction) -> None:
        """Propose one message's facts now, without the turns before it. A session runs the job instead.

        Raises `PalaceError` if the model's reply is not text with a JSON list in it.
        """
        if event.drawer.role == "user" and event.drawer.content.strip():
            batch = [[event.drawer]]
            event.facts.extend(borne_out(self._proposals(batch, _zone(event.palace, None)), batch)[0])

    def _start(self, palace: Palace, runner: HookRunner, timezone: str | tzinfo | None) -> None:
        palace.jobs.start(_JOB, partial(self._work, palace, runner, _zone(palace, timezone)))

    def _work(self, palace: Palace, runner: HookRunner, zone: tzinfo, batch: Sequence[Excerpt]) -> None:
        def redacted(excerpt: Excerpt) -> Excerpt:  # what `add_messages` stored has been through no plugin
            said = [drawer for drawer in excerpt if drawer.role in ("user", "assistant")]
            return [replace(drawer, content=runner.redact(drawer.content)) for drawer in said]

        def as_it_is_now(excerpt: Excerpt) -> Excerpt:
            drawers = palace.get_many(drawer.id for drawer in excerpt)
            return redacted(drawers) if drawers and drawers[-1].id == excerpt[-1].id else []

        try:
            proposals = self._proposals(list(map(redacted, batch)), zone)
        except Exception:
            if len(batch) > 1 or len(excerpt := as_it_is_now(batch[0])) < 2:
                raise
            # The model may refuse an earlier turn. If it was only down for a moment, those turns are still wanted.
            proposals = self._proposals([excerpt[-1:]], zone)
            with suppress(Exception):
                proposals = self._proposals([excerpt], zone) if excerpt == as_it_is_now(excerpt) else proposals
        batch = list(map(as_it_is_now, batch))
        for excerpt, facts in zip(batch, borne_out(proposals, batch), strict=True):
            if facts := [fact for fact in facts if not _is_retracted(palace, fact, excerpt[-1])]:
                event = Extraction(palace=palace, drawer=excerpt[-1], facts=facts)
                _review(runner, event)
                store(event, passing=StorageError)

    def _proposals(self, batch: Sequence[Excerpt], zone: tzinfo) -> list[Any]:
        # In the agent's own context, a framework would stream this reply to the user as part of the run.
        return proposals_in(Context().run(self._ask, prompt(batch, zone)))


class Extracting:
    """The `graphpalace_extract` of a session or an import. Chat models are left out of it, and work as jobs."""

    def __init__(self, palace: Palace, runner: HookRunner, timezone: str | tzinfo | None = None) -> None:
        self._palace, self._runner, self._timezone = palace, runner, timezone
        plugins = [its.plugin for its in runner.hook.graphpalace_extract.get_hookimpls()]
        # A subclass with a hook of its own may choose what the model sees, so that hook is called like any other.
        self._models = [
            plugin
            for plugin in plugins
            if isinstance(plugin, ChatModelExtractor)
            and type(plugin).graphpalace_extract is ChatModelExtractor.graphpalace_extract
        ]
        self._hook = runner.manager.subset_hook_caller("graphpalace_extract", self._models)

    def extract(self, drawers: Sequence[Drawer]) -> None:
        for drawer in drawers:
            extract(self._hook, Extraction(palace=self._palace, drawer=drawer))

    def start_jobs(self) -> None:
        for model in self._models:
            model._start(self._palace, self._runner, self._timezone)


def _review(runner: HookRunner, event: Extraction) -> None:
    """The plugins that ask to see what the others have proposed get to see the model's facts too."""
    hooks = runner.hook.graphpalace_extract.get_hookimpls()
    others = [its.plugin for its in hooks if not (its.trylast or its.wrapper or its.hookwrapper)]
    runner.manager.subset_hook_caller("graphpalace_extract", others)(event=event)


def _as_function(model: Any) -> Callable[[str], object]:
    if not isinstance(model, type):
        for method in (getattr(model, "invoke", None), getattr(model, "complete", None), model):
            if callable(method):
                ask: Callable[[str], object] = method
                return ask
    raise InputError(
        f"The model must be a LangChain model, a LlamaIndex LLM or a function from str to str, not {model!r:.80}."
    )


def _zone(palace: Palace, timezone: str | tzinfo | None) -> tzinfo:
    zone = timezone or palace.config.context.timezone or UTC
    return ZoneInfo(zone) if isinstance(zone, str) else zone


def _is_retracted(palace: Palace, fact: dict[str, Any], message: Drawer) -> bool:
    """A message may be read twice, as after a restore. That must not bring back what the user has called wrong."""
    return any(
        known.retracted_at and message.id in known.sources and name_key(known.object) == name_key(fact["object"])
        for known in palace.facts.timeline(fact["subject"], retracted=True)
    )
