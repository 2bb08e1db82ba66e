"""Know a chat's turns by what was said up to each, since frameworks give them no ids that last.

A history that is cut or summarised at its start is a new one: its blocks are out of view, and it opens afresh.
"""

from collections.abc import Callable, Sequence

from graphpalace.context.items import Given
from graphpalace.model import Message
from graphpalace.store.given import TurnRow


class History:
    def __init__(self, messages: Sequence[Message], keyed_hash: Callable[..., str]) -> None:
        self._hash = keyed_hash
        self.turns: list[str] = []
        """A key for each user message."""
        replies: list[str] = []
        for message in messages:
            text = "".join(message.content.split())  # frameworks trim and rejoin streamed text
            if message.role == "user":
                self.turns.append(keyed_hash(*self.turns[-1:], *replies, text))
                replies = []
            elif self.turns:
                replies.append(f"{message.id or ''} {text}")
        self.is_answered = bool(replies)
        """Whether the model has replied to the last message already, as in a tool loop."""
        # Many chats begin with the same words, so the second turn claims the first one's record under this key.
        self._claim = keyed_hash(self.turns[1], "first") if len(self.turns) > 1 else None

    def keys(self) -> list[str]:
        return [*self.turns, self._claim] if self._claim else self.turns

    def match(
        self, stored: Sequence[TurnRow], conversation: str, is_outdated: Callable[[TurnRow], bool]
    ) -> tuple[list[TurnRow | None], list[TurnRow]]:
        """Each turn's record, and the records that a claim has changed. `stored` is oldest first."""
        by_key: dict[str | None, list[TurnRow]] = {}
        for turn in stored:
            by_key.setdefault(turn.turn, []).append(turn)
        rivals = self._firsts(by_key.get(self.turns[0], []), by_key.get(self._claim, []), conversation)
        first, changed = _likeliest(rivals, conversation), []
        if first and self._claim and first.turn != self._claim:
            # If it may be another chat's, then so may those that are left for that chat.
            changed = [turn._replace(prefix="") for turn in rivals if turn.id != first.id and not first.prefix]
            changed.append(first := first._replace(turn=self._claim))
        found, reached = [first], first.seq if first else 0
        for key in self.turns[1:]:
            # A record from before the one that it follows is of an older chat with the same words.
            later = _likeliest([turn for turn in by_key.get(key, ()) if turn.seq >= reached], conversation)
            found.append(later)
            reached = later.seq if later else reached
        opening = None if self.is_answered or any(found[:-1]) else found[-1]
        if opening and (opening.conversation != conversation or is_outdated(opening)):
            found[-1] = None  # it is a new chat, or a client that sends no history asks anew
        return found, changed

    def _firsts(self, unclaimed: list[TurnRow], claimed: list[TurnRow], conversation: str) -> list[TurnRow]:
        """The records that may be the first turn's, oldest first."""
        own = [turn for turn in unclaimed if turn.conversation == conversation]
        if len(self.turns) == 1 and (own or not self.is_answered):
            return own[-1:]
        may_claim = len(self.turns) == 1 or (len(self.turns) == 2 and not self.is_answered)
        newer = [turn for turn in own or unclaimed if may_claim and not (claimed and claimed[-1].seq > turn.seq)]
        return [*claimed, *newer] if newer else claimed[-1:]

    def prefixes(self, found: Sequence[TurnRow | None], givens: Sequence[Given | None]) -> list[str]:
        """For each turn, a hash of all that memory has changed in the request up to its replies."""
        prefixes, before = [], ""
        for turn, given in zip(found, givens, strict=True):
            prefixes.append(prefix := self._hash(before, given.text if given else ""))
            before = prefix if turn and turn.prefix == prefix else f"{prefix} without thinking"
        return prefixes


def _likeliest(turns: Sequence[TurnRow], conversation: str) -> TurnRow | None:
    """If the blocks differ, it is not known which of them a reply was made over, so its prefix matches none."""
    if not turns:
        return None
    turn = ([turn for turn in turns if turn.conversation == conversation] or turns)[-1]
    return turn if all(other.prefix == turn.prefix for other in turns) else turn._replace(prefix="")
