"""Proposals for a test, without a run of the swarm."""

from graphpalace.swarm.proposals import record


def propose(palace, *findings):
    """Record the findings, which must all be new, and return the pending proposals."""
    assert record(palace._engine, palace.tenant, findings) == list(findings)
    return palace.swarm.proposals()
