"""Check what the stores and tools are given."""

from collections.abc import Collection, Iterable

from graphpalace import InputError, Palace
from graphpalace_plugins import _DEFAULT


def known_options(known: Collection[str], given: Iterable[str], what: str) -> None:
    """An option that was ignored could widen a search, or a deletion."""
    if unknown := [name for name in given if name not in known]:
        raise InputError(f"{what} has no option {unknown[0]!r}. Use {', '.join(known)}.")


def require_default_tenant(palace: Palace, option: str) -> None:
    """Tenants do not nest, so two organisations' users of the same name would share their memories."""
    if palace.tenant != _DEFAULT:
        raise InputError(
            f"{option} chooses the tenant, so it would discard this palace's, {palace.tenant!r}. Leave it out, or pass "
            f"a palace of the default tenant and name each user in full, such as {palace.tenant + '/ana'!r}."
        )
