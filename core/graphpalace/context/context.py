"""`palace.context`: find what a message needs, and make the block that the model is given."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from datetime import datetime, tzinfo
from itertools import filterfalse

from graphpalace import checks
from graphpalace.context.builder import Builder
from graphpalace.context.choosing import Chooser
from graphpalace.context.endings import LEFT_TO_DO, ending_items
from graphpalace.context.items import Given, Item, fact_item
from graphpalace.context.need import Need, need_of
from graphpalace.context.opening import Opening, add_entries, add_opening, opening_items, pinned_items
from graphpalace.context.profile import ProfileView
from graphpalace.context.projects import ProjectRecall
from graphpalace.context.recall import Recall, with_earlier
from graphpalace.context.sharing import SharedRecall, in_one_ranking, shared_tenants
from graphpalace.engine import Engine, Namespace
from graphpalace.facts.history import Fact
from graphpalace.forgetting.requests import withheld
from graphpalace.model import DEFAULT_IMPORTANCE, GENERAL, Drawer, Hit, When
from graphpalace.prompt import TokenCounter, already_in
from graphpalace.text.smalltalk import is_about_oneself
from graphpalace.times import to_datetime, to_micros

_SHARE_FOR_FACTS = 1 / 4
_OPENING_ENTRIES = 400
# How near to a message an entry of the profile must be, and the tokens for all such entries.
_ENTRIES_AT_FIRST, _ENTRIES_FOR_THE_PAST, _ENTRIES_IN_MID_CHAT = (0.1, 350), (0.25, 120), (0.25, 80)


class Context(Namespace):
    """The steps from which a `Session` makes its blocks. They run no hook, redact nothing and store nothing.

    `prompt` has the texts that the model sees anyway, which are left out. `earlier` has the chat's last messages, in
    order, with which a follow-up is read. `timezone` is a name or a tzinfo, and None is the setting's, or else UTC.
    """

    def deadline(self, *, wait: bool = True) -> AbstractContextManager[None]:
        """Return a context manager in which all calls together wait no longer than `context.turn_seconds`.

        After that, a busy palace raises `StorageError`, and a slow embedder counts as failing, so search goes by words.
        Messages that `add_messages` could not wait to store are stored in the background, although it raises.
        With `wait=False`, no call waits for the latest messages to get their vectors or to reach the profile.
        """
        return self._engine.turns.turn(self._tenant, awaits_jobs=checks.flag(wait, "wait"))

    def recall(
        self,
        question: str,
        k: int | None = None,
        *,
        earlier: Iterable[str] = (),
        prompt: Iterable[str] = (),
        wing: str | None = None,
        timezone: str | tzinfo | None = None,
        project: str | None = None,
        shared: Iterable[object] = (),
    ) -> list[Hit]:
        """Return up to `k` hits for a message, best first, or none if it needs nothing or nothing is relevant.

        `k=None` is the setting `context.recall_hits`. After those come the other messages of their exchanges, whose
        `why` has the key "exchange". `wing` is the only one to read. Without it, `project` is the wing that the chat
        works on: of the others, only the notes of "general" and what clearly bears on the message are given.
        `shared` has other tenants to read, all their wings, as names or as views of this palace. Their drawers have
        `shared_by`. It raises as `Palace.search` does.
        """
        checks.text(question, "The question")
        others, earlier = shared_tenants(self._engine, shared), checks.many(earlier, "earlier")
        k = self._engine.config.context.recall_hits if k is None else checks.whole_number(k, "k", least=1)
        wing, zone = checks.optional_name(wing, "wing"), self._engine.zone(timezone)
        prompt, project = [*checks.many(prompt, "prompt"), question], checks.optional_name(project, "project")
        recall = (
            ProjectRecall(self._engine, self._tenant, project, zone, prompt)
            if project and wing is None
            else Recall(self._engine, self._tenant, wing, zone, prompt)
        )
        others = [name for name in others if name != self._tenant]
        theirs = [SharedRecall(self._engine, name, zone, prompt).hits(question, earlier, k) for name in others]
        return in_one_ranking(recall.hits(question, earlier, k), theirs, k)

    def shared_tenants(self, shared: Iterable[object]) -> list[str]:
        """Return the names of tenants that are given as to `recall`. Raises `InputError` for another palace's."""
        return shared_tenants(self._engine, shared)

    def build(
        self,
        question: str,
        hits: Sequence[Hit],
        *,
        facts: Iterable[Fact] = (),
        opening: str | None = "",
        in_view: Iterable[Given] = (),
        earlier: Iterable[str] = (),
        prompt: Iterable[str] = (),
        wing: str | None = None,
        timezone: str | tzinfo | None = None,
        max_tokens: int | None = None,
        count_tokens: TokenCounter | None = None,
    ) -> Given:
        """Return the block for a message, with as much of the hits and facts as it needs, within `max_tokens`.

        `opening` is what `Palace.wake_up` returned, or any other text, which is given as it is. `in_view` has the
        blocks that the model still sees, and is not repeated. If one of them opened the chat, or `opening` is None, a
        message gets little unless it asks about the past, and of the opening only what has changed since. `wing` is the
        chat's own: a memory from another names its wing.
        """
        earlier = checks.many(earlier, "earlier")
        config, need = self._engine.config.context, need_of(question, earlier)
        budget = config.max_tokens if max_tokens is None else checks.whole_number(max_tokens, "max_tokens", least=0)
        in_view = list(in_view)
        builder = _builder(self._engine, timezone, budget, count_tokens, wing=wing, in_view=in_view)
        items = opening.items if isinstance(opening, Opening) else [Item("plugin", opening)] if opening else []
        opened = next((given.at for given in in_view if given.opens), None)
        if opened:
            items = [item for item in items if _is_standing(item) and item.drawer and item.drawer.updated_at >= opened]
        opens = opening is not None and not opened
        share = min(config.wake_up_tokens, budget // 2) if hits else budget
        # An opening that was given alone leaves the first question all that it would have had with it.
        is_first = opens or (bool(in_view) and all(given.question == "" for given in in_view))
        in_full = with_earlier(question, earlier) if need.follows else question
        add_opening(builder, filter(_is_standing, items), share)
        if isinstance(opening, Opening) and opening.profile:
            _add_profile(builder, opening.profile, in_full, need, wing, opened, share)
        add_opening(builder, filter(_is_important, items), share)
        is_held, facts = already_in(prompt), list(facts)
        hidden = withheld(self._engine, self._tenant) if facts else frozenset()
        within = builder.spent + builder.frame + int(budget * _SHARE_FOR_FACTS if hits else budget)
        for fact in facts:
            if not (is_held(str(fact)) or builder.has(fact.id) or hidden.intersection(fact.sources)):
                builder.add(fact_item(fact, builder.zone), within=within)
        Chooser(builder, hits, in_full, need).spend(opens=is_first, min_similarity=config.min_similarity)
        # What was merely said lately has only the room that the question has left.
        recent = [item for item in items if item.section == "recent" and not need.latest]
        add_opening(builder, filter(_is_about_the_user, recent) if hits else recent, config.wake_up_tokens)
        return builder.render(question, opens=opens)


def wake_up(
    engine: Engine,
    tenant: str,
    identity: Drawer | None,
    max_tokens: int | None,
    wing: str | None,
    prompt: Iterable[str],
    counter: TokenCounter | None,
    timezone: str | tzinfo | None,
    project: str | None,
    since: When | None,
) -> Opening:
    budget = engine.config.context.wake_up_tokens if max_tokens is None else max_tokens
    budget = checks.whole_number(budget, "max_tokens", least=0)
    own = wing if project is None else checks.name(project, "project")
    builder = _builder(engine, timezone, budget, counter, wing=own)
    prompt, hidden = checks.many(prompt, "prompt"), withheld(engine, tenant)
    profile = ProfileView(engine, tenant, wing, prompt, hidden, project=project)
    wings = [wing] if wing or not project else [project, GENERAL]
    if since is None:
        found = opening_items(engine, tenant, identity, wings[0], prompt, builder.zone, hidden, profile.sources)
        if project and wing in (None, project):
            shared = pinned_items(engine, tenant, set(wings) - {project}, prompt, hidden)
            endings = ending_items(engine, tenant, project, prompt, hidden, profile.sources)
            found = [*shared, *endings, *filter(_suits_a_project, found)]
    else:
        since = to_datetime(after := to_micros(since, "since"))
        found = [Item("identity", identity.content, identity)] if identity and identity.updated_at >= since else []
        found += pinned_items(engine, tenant, set(wings), prompt, hidden, after)
    items = add_opening(builder, filter(_is_standing, found), budget)
    add_entries(builder, profile.opening(own, since), _OPENING_ENTRIES, budget)
    items += add_opening(builder, filterfalse(_is_standing, found), budget)
    opening = Opening(builder.render(None, opens=True).text)
    opening.items, opening.profile = items, profile if budget else None
    return opening


def _add_profile(
    builder: Builder,
    profile: ProfileView,
    question: str,
    need: Need,
    wing: str | None,
    opened: datetime | None,
    share: int,
) -> None:
    """`opened` is when the chat had its opening, if it has had one."""
    if need.profile:
        add_entries(builder, profile.opening(wing), builder.max_tokens // 2, builder.max_tokens)
    elif opened:
        add_entries(builder, profile.opening(wing, since=opened), 0, share)
    else:
        tokens = min(_OPENING_ENTRIES, builder.max_tokens // 2)
        add_entries(builder, profile.opening(wing), tokens // 2 if need.past else tokens, share)
    if not (need.nothing or need.latest):
        least, tokens = _ENTRIES_IN_MID_CHAT if opened else _ENTRIES_FOR_THE_PAST if need.past else _ENTRIES_AT_FIRST
        tokens = min(tokens, builder.max_tokens // 4)
        add_entries(builder, profile.bearing_on(question, wing, least), tokens, builder.spent + builder.frame + tokens)


def _builder(
    engine: Engine,
    timezone: object,
    budget: int,
    counter: TokenCounter | None,
    *,
    wing: str | None,
    in_view: Sequence[Given] = (),
) -> Builder:
    counter = checks.optional_function(counter, "count_tokens")
    return Builder(to_datetime(engine.now()), engine.zone(timezone), budget, counter, wing=wing, in_view=in_view)


def _is_about_the_user(item: Item) -> bool:
    return item.drawer is None or item.drawer.kind == "note" or is_about_oneself(item.text)


def _suits_a_project(item: Item) -> bool:
    """How its chats ended says more than what they happened to mention."""
    return _is_standing(item) or _is_important(item) or bool(item.drawer and item.drawer.kind == "note")


def _is_standing(item: Item) -> bool:
    return item.section in ("plugin", "identity", "pinned")


def _is_important(item: Item) -> bool:
    if item.section == "recent":
        return item.remark == LEFT_TO_DO or (item.drawer is not None and item.drawer.importance > DEFAULT_IMPORTANCE)
    return item.section == "fact"
