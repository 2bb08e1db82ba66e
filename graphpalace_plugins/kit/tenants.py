"""Find whose memory a run uses, and whether its turn is private."""

from collections.abc import Iterable
from uuid import UUID

from graphpalace import InputError, Palace
from graphpalace_plugins import _DEFAULT
from graphpalace_plugins.hooks.adapting import private_turn
from graphpalace_plugins.hooks.forms import field_of

PAUSED = "graphpalace_paused"


def values_of(key: str, contexts: Iterable[object]) -> list[object]:
    return [value for context in contexts if (value := field_of(context, key)) is not None]


def is_paused(contexts: Iterable[object]) -> bool:
    values = values_of(PAUSED, contexts)
    if not all(isinstance(value, bool) for value in values):
        raise InputError(f"{PAUSED} must be True or False, not {values!r}.")
    return private_turn.get() or any(values)


def tenant_in(key: str, contexts: Iterable[object]) -> str | None:
    names = {_tenant_name(value, key) for value in values_of(key, contexts)}
    if len(names) > 1:
        raise InputError(f"The run's values disagree on {key!r}: {sorted(names)}. Pass one value.")
    return next(iter(names), None)


def missing_user(key: str, advice: str) -> InputError:
    return InputError(f"This run has no {key!r}, so it is not known whose memory to use. {advice}")


def check_tenant_key(tenant_key: str | None, palace: Palace) -> None:
    if tenant_key is None:
        return
    if not (isinstance(tenant_key, str) and tenant_key.strip()):
        raise InputError(f'tenant_key must be the name of a key, such as "user_id", not {tenant_key!r}.')
    require_default_tenant(palace, "tenant_key")


def require_default_tenant(palace: Palace, option: str) -> None:
    """Tenants do not nest, so two organisations' users of the same name would share their memories."""
    if palace.tenant != _DEFAULT:
        raise InputError(
            f"{option} chooses the tenant, so it would discard this palace's, {palace.tenant!r}. Leave it out, or pass "
            f"a palace of the default tenant and name each user in full, such as {palace.tenant + '/ana'!r}."
        )


def _tenant_name(value: object, key: str) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | UUID) or not str(value).strip():
        raise InputError(f"{key} must be an int, a UUID or a string that is not blank, not {value!r}.")
    return str(value)
