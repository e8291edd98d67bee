"""LiteLLM's router with and without the plug-in: the time added to a request, and tasks lost to a dead provider."""

import asyncio
import logging
import tempfile
import time
from contextlib import ExitStack
from datetime import timedelta
from random import Random
from statistics import fmean, median
from unittest.mock import patch

import litellm

from benchmarks.done import AN_HOUR, SUCCESS
from benchmarks.harness import parser_with_seeds, print_table, seeds_of
from fairmark import Fleet
from fairmark.adapters.litellm import Fairmark
from fairmark.simulation import VirtualClock
from mock_provider import MockProvider

QUESTION = [{"role": "user", "content": "What is the capital of France?"}]
ROUTERS = {
    "LiteLLM, spreading evenly, with its cooldown of 5 s": ({}, 1),
    "LiteLLM, weighted to the best, with its cooldown of 5 s": ({}, 1000),
    "the same, cooling down for 60 s after any error": ({"cooldown_time": 60, "allowed_fails": 0}, 1000),
}


def router_for(providers, best_weight=1, **options):
    """With no retries, so that each error is a lost task. LiteLLM's callbacks are global, so they begin afresh."""
    litellm.logging_callback_manager._reset_all_callbacks()
    litellm.input_callback.clear()
    params = {"model": "openai/gpt-4o-mini", "api_key": "none", "max_retries": 0}
    model_list = [
        {
            "model_name": "work",
            "litellm_params": {**params, "api_base": provider.url, "weight": best_weight if name == "best" else 1},
            "model_info": {"id": name},
        }
        for name, provider in providers.items()
    ]
    return litellm.Router(model_list=model_list, num_retries=0, **options)


async def settled():
    await asyncio.sleep(0.002)  # LiteLLM logs after it has answered


async def times(providers, fleet, requests):
    router, taken = router_for(providers), []
    if fleet:
        litellm.callbacks.append(plugin := Fairmark(fleet, timeout=60))
    for _ in range(requests):
        began = time.perf_counter()
        await router.acompletion("work", QUESTION)
        taken.append(time.perf_counter() - began)
        await settled()
        if fleet:
            plugin.flush()
    return taken


async def added_time(providers, requests):
    """In alternating rounds, so that a busy machine slows all alike."""
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        fleets = {"without Fairmark": None}
        for mode in ("shadow", "enforce"):
            fleets[f"{mode} mode, on SQLite"] = stack.enter_context(Fleet(f"{folder}/{mode}.db", mode=mode))
        taken = {name: [] for name in fleets}
        for _ in range(5):
            for name, fleet in fleets.items():
                taken[name] += await times(providers, fleet, requests // 5)
    bare = median(taken["without Fairmark"])
    return [(name, f"{1000 * median(own):.2f}", f"{median(own) / bare - 1:.0%}") for name, own in taken.items()]


async def lost(providers, erring, seed, *, plugged=False, best_weight=1, **options):
    """The bad hour follows a good one, from which Fairmark has learnt who is best."""
    luck, clock, count = Random(seed), VirtualClock(), 0
    with Fleet(":memory:", clock=clock, seed=seed) as fleet, patch("time.time", lambda: clock.now.timestamp()):
        router = router_for(providers, best_weight, **options)
        if plugged:
            litellm.callbacks.append(plugin := Fairmark(fleet, timeout=60))
            for name, provider in providers.items():
                fleet.register(name, provider=f"127.0.0.1:{provider.port}")
            for _ in range(AN_HOUR):
                clock.now += timedelta(seconds=5)
                job = fleet.assign("work")
                passed = luck.random() < SUCCESS[job.agent]
                fleet.record(job.agent, "success" if passed else "failure", task_id=job.task_id)
        for _ in range(AN_HOUR):
            clock.now += timedelta(seconds=5)
            providers["best"].fail() if luck.random() < erring else providers["best"].recover()
            try:
                await router.acompletion("work", QUESTION)
            except litellm.ServiceUnavailableError:
                count += 1
            await settled()
            if plugged:
                plugin.flush()
    providers["best"].recover()
    return count / AN_HOUR


def main():
    parser = parser_with_seeds(__doc__, seeds=1)
    parser.add_argument("--requests", type=int, default=500, help="for each timing (default: %(default)s)")
    options = parser.parse_args()
    litellm.telemetry, litellm.suppress_debug_info = False, True
    logging.disable(logging.ERROR)
    setups = {name: {**own, "best_weight": weight} for name, (own, weight) in ROUTERS.items()}
    setups["LiteLLM with Fairmark"] = {"plugged": True}
    with ExitStack() as stack, asyncio.Runner() as runner:
        providers = {name: stack.enter_context(MockProvider()) for name in SUCCESS}

        def share(erring, setup):
            return f"{fmean(runner.run(lost(providers, erring, seed, **setup)) for seed in seeds_of(options)):.1%}"

        timings = runner.run(added_time(providers, options.requests))
        print_table("A request to a provider that answers at once", ["router", "median, ms", "added"], timings)
        rows = ([name, share(1, setup), share(0.4, setup)] for name, setup in setups.items())
        print_table("Tasks lost in the best agent's bad hour", ["router", "every call errs", "40% err"], rows)


if __name__ == "__main__":
    main()
