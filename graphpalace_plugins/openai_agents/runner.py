"""The SDK's `Runner`, with memory. Only the caller of a run learns how it ends, so no hook would do."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import aclosing
from functools import partial
from typing import Any, cast

from agents import Agent, Runner, RunResult, RunResultStreaming, RunState, StreamEvent, TResponseInputItem

from graphpalace_plugins.kit import Adapter
from graphpalace_plugins.openai_agents.turn import Turn, current

Input = str | list[TResponseInputItem] | RunState[Any]


class PalaceRunner:
    """A run that starts within another, in a tool or a guardrail, recalls and stores nothing."""

    def __init__(self, adapter: Adapter) -> None:
        self._adapter = adapter

    async def run(self, starting_agent: Agent[Any], input: Input, **options: Any) -> RunResult:
        """`Runner.run`, with memory."""
        turn = Turn(self._adapter, starting_agent, input, options, current.get())
        try:
            with turn.options() as ours:
                result = await Runner.run(starting_agent, input, **ours)
        except Exception as error:
            await asyncio.to_thread(turn.fail, error)
            raise
        await asyncio.to_thread(turn.finish, result)
        return result

    def run_sync(self, starting_agent: Agent[Any], input: Input, **options: Any) -> RunResult:
        """`Runner.run_sync`, with memory."""
        turn = Turn(self._adapter, starting_agent, input, options, current.get())
        try:
            with turn.options() as ours:
                result = Runner.run_sync(starting_agent, input, **ours)
        except Exception as error:
            turn.fail(error)
            raise
        turn.finish(result)
        return result

    def run_streamed(self, starting_agent: Agent[Any], input: Input, **options: Any) -> RunResultStreaming:
        """`Runner.run_streamed`, with memory. The answer is kept when `stream_events` ends or is closed."""
        turn = Turn(self._adapter, starting_agent, input, options, current.get())
        with turn.options() as ours:
            result = Runner.run_streamed(starting_agent, input, **ours)
        result.stream_events = partial(_events, result.stream_events, turn, result)  # type: ignore[method-assign]
        return result


async def _events(
    stream: Callable[[], AsyncIterator[StreamEvent]], turn: Turn, result: RunResultStreaming
) -> AsyncIterator[StreamEvent]:
    try:
        async with aclosing(cast(AsyncGenerator[StreamEvent], stream())) as events:
            async for event in events:
                yield event
    except GeneratorExit:
        if result.final_output is not None:
            await asyncio.to_thread(turn.finish, result)
        raise
    except Exception as error:
        await asyncio.to_thread(turn.fail, error)
        raise
    await asyncio.to_thread(turn.finish, result)
