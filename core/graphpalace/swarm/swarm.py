"""`palace.swarm`: let agents look for what needs tidying, and decide on what they propose."""

from typing import Any

from graphpalace.engine import Engine


class Swarm:
    def __init__(self, engine: Engine, tenant: str) -> None:
        self._engine, self._tenant = engine, tenant

    def dream(self, **options: Any) -> Any:
        from graphpalace.swarm.dreaming import dream

        return dream(self._engine, self._tenant, **options)
