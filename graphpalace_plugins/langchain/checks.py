"""Check what the stores and tools are given."""

from collections.abc import Collection, Iterable

from graphpalace import InputError, Palace


def only(known: Collection[str], given: Iterable[str], what: str) -> None:
    """An option that was ignored could widen a search, or a deletion."""
    if unknown := [name for name in given if name not in known]:
        raise InputError(f"{what} has no option {unknown[0]!r}. Use {', '.join(known)}.")


def count(value: object, what: str) -> int:
    if isinstance(value, bool) or not isinstance(value, int) or value < 0:
        raise InputError(f"{what} must be a whole number, 0 or more, not {value!r}.")
    return value


def no_tenant_yet(palace: Palace, option: str) -> None:
    """Tenants do not nest, so two organisations' users of the same name would share their memories."""
    if palace.tenant != "default":
        raise InputError(
            f"{option} chooses the tenant, so it would discard this palace's, {palace.tenant!r}. Leave it out, or pass "
            f"a palace of the default tenant and name each user in full, such as {palace.tenant + '/ana'!r}."
        )
