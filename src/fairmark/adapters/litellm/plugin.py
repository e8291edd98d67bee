"""The hooks. None of them raises, and only the choice of a deployment keeps a request waiting."""

import asyncio
import logging
import os
import time
from collections import deque
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import TYPE_CHECKING, Any

from litellm.integrations.custom_logger import CustomLogger

from fairmark.adapters.litellm import deployments
from fairmark.adapters.litellm.deployments import WISHES, Deployment, Identity, identity_of
from fairmark.blame import report_of
from fairmark.errors import InputError, NotFoundError, shown
from fairmark.model.inputs import Task
from fairmark.model.parsing import parse
from fairmark.watch import check_fleet

if TYPE_CHECKING:
    from fairmark import Fleet

# After a choice that came too late, LiteLLM chooses for this long, so that not every request waits.
_REST_SECONDS = 3.0
_MODE_SECONDS = 5.0  # how long a change of the fleet's mode may go unnoticed
_MOST_WAITING = 100_000  # outcomes; past this the oldest are dropped
_MOST_RETRIED = 10_000  # requests whose failed attempts are remembered

_log = logging.getLogger("fairmark")


class Fairmark(CustomLogger):
    """Add it to `litellm.callbacks`. In a fleet in shadow mode it only records."""

    def __init__(self, fleet: "Fleet", *, timeout: float = 0.25, **wishes: Any) -> None:
        """Each deployment becomes an agent of the fleet.

        Args:
            fleet: A `Fleet`, or a `Client` with a reporter's token.
            timeout: Seconds that a request waits for Fairmark's choice, before LiteLLM makes its own.
            wishes: Arguments of `assign`, such as `min_chance`. A request's `metadata["fairmark"]` overrides them.
        """
        check_fleet(fleet)
        if not isinstance(timeout, int | float) or not timeout > 0:
            raise InputError(f"timeout cannot be {shown(timeout)}", "Give a number of seconds above 0.")
        super().__init__()
        self._fleet, self._timeout, self._wishes = fleet, timeout, _checked(wishes)
        # Threads of its own, so that a hung store cannot use up the event loop's.
        self._choosers = ThreadPoolExecutor(4, "fairmark-choose")
        self._recorder = ThreadPoolExecutor(1, "fairmark-record")
        self._waiting: deque[dict[str, Any]] = deque(maxlen=_MOST_WAITING)
        self._tried: dict[str, set[str]] = {}
        self._known: set[str] = set()
        self._in_shadow, self._mode_until, self._rest_until = False, 0.0, 0.0
        self._complaints: dict[str, str] = {}

    def flush(self) -> None:
        """Wait until the attempts that LiteLLM has reported so far are recorded."""
        self._recorder.submit(lambda: None).result()

    async def async_filter_deployments(
        self,
        model: str,
        healthy_deployments: list[Deployment],
        messages: object,
        request_kwargs: dict[str, Any] | None = None,
        parent_otel_span: object = None,
    ) -> list[Deployment]:
        request, offered = request_kwargs or {}, healthy_deployments
        # The proxy keeps one call id for all of a request's attempts. A bare router keeps one trace id.
        task_id = request.get("litellm_call_id") or request.get("litellm_trace_id") or os.urandom(16).hex()
        wishes = {"task_type": model, **self._wishes}
        with self._forgiving("A request's wishes are ignored"):
            wishes |= _checked(deployments.wishes_of(request))
        with self._forgiving("LiteLLM chooses without Fairmark"):
            task = {name: wishes.get(name) for name in ("task_type", "priority", "difficulty")}
            offered = [deployments.stamped(each, {**task, "task_id": f"request-{task_id}"}) for each in offered]
            barred = request.get("_excluded_deployment_ids") or ()
            if allowed := [each for each in offered if each["model_info"]["id"] not in barred]:
                return await self._in_time(allowed, f"request-{task_id}", wishes) or offered
        return offered

    async def async_pre_call_deployment_hook(self, kwargs: dict[str, Any], call_type: object) -> None:
        if attempt := (kwargs.get("model_info") or {}).get("fairmark_attempt"):
            attempt["began"] = time.monotonic()

    async def async_post_call_failure_deployment_hook(
        self, request_data: Mapping[str, Any], exception: Exception, call_type: object, fallback_depth: object = None
    ) -> None:
        self._report(request_data, report_of(exception))

    async def async_log_failure_event(self, kwargs: Any, response_obj: object, start_time: Any, end_time: Any) -> None:
        # A stream that breaks part of the way is the one failure that the hook above misses.
        if kwargs.get("stream") and kwargs.get("completion_start_time"):
            self.log_failure_event(kwargs, response_obj, start_time, end_time)

    async def async_log_success_event(self, kwargs: Any, response_obj: object, start_time: Any, end_time: Any) -> None:
        self.log_success_event(kwargs, response_obj, start_time, end_time)

    def log_failure_event(self, kwargs: Any, response_obj: object, start_time: datetime, end_time: datetime) -> None:
        if error := kwargs.get("exception"):
            self._report(kwargs["litellm_params"], report_of(error))

    def log_success_event(self, kwargs: Any, response_obj: object, start_time: datetime, end_time: datetime) -> None:
        if kwargs.get("cache_hit") or (kwargs.get("stream") and not kwargs.get("standard_logging_object")):
            return
        ending = {
            "outcome": "finished",
            "id": kwargs.get("litellm_call_id"),
            "cost_usd": kwargs.get("response_cost") or None,  # 0 is LiteLLM's word for an unknown price
            "duration_s": max(0, (end_time - (kwargs.get("api_call_start_time") or start_time)).total_seconds()),
        }
        self._report(kwargs["litellm_params"], ending)

    async def _in_time(self, offered: list[Deployment], task_id: str, wishes: dict[str, Any]) -> list[Deployment]:
        now = time.monotonic()
        if now < self._rest_until or (self._in_shadow and now < self._mode_until):
            return []
        if any(map(deployments.is_steered, offered)):
            return []
        choice = asyncio.wrap_future(self._choosers.submit(self._choose, offered, task_id, wishes))
        try:
            return await asyncio.wait_for(choice, self._timeout)
        except TimeoutError:
            self._rest_until = time.monotonic() + _REST_SECONDS
            raise TimeoutError(f"there was no answer within {self._timeout:g} seconds") from None

    def _choose(self, offered: list[Deployment], task_id: str, wishes: dict[str, Any]) -> list[Deployment]:
        who = [identity_of(each) for each in offered]
        for one in who:
            if one.agent not in self._known or time.monotonic() >= self._mode_until:
                self._meet(one)
        if self._in_shadow:
            return []
        # A retry may come before its failure is on the record.
        agents, tried = list(dict.fromkeys(one.agent for one in who)), self._tried.get(task_id, ())
        job = self._fleet.assign(
            among=[each for each in agents if each not in tried] or agents, task_id=task_id, **wishes
        )
        if job.agent is None:
            raise LookupError(job.reason)
        versions = [one.version for one in who if one.agent == job.agent]
        wanted = job.agent, job.version if job.version in versions else versions[0]
        return [each for each, one in zip(offered, who, strict=True) if (one.agent, one.version) == wanted]

    def _meet(self, one: Identity) -> None:
        """A known agent is not registered again, which would undo a promotion or what an operator has set."""
        try:
            standing = self._fleet.standing(one.agent)
        except NotFoundError:
            standing = self._fleet.register(one.agent, provider=one.provider, version=one.version)
        self._in_shadow, self._mode_until = standing.mode == "shadow", time.monotonic() + _MODE_SECONDS
        self._known.add(one.agent)

    def _report(self, params: Mapping[str, Any], ending: dict[str, Any]) -> None:
        with self._forgiving("An attempt was not recorded"):
            if not (attempt := deployments.stamp_on(params)):
                return
            if began := attempt.pop("began", None):
                attempt["duration_s"] = time.monotonic() - began
            if ending["outcome"] != "finished" and (task_id := attempt.get("task_id")):
                self._tried.setdefault(task_id, set()).add(attempt["agent"])
                if len(self._tried) > _MOST_RETRIED:
                    del self._tried[next(iter(self._tried))]
            self._waiting.append(attempt | ending)
            if len(self._waiting) == _MOST_WAITING:
                self._complain("Outcomes are being dropped", "the store is too far behind")
            else:
                self._recorder.submit(self._record_waiting)

    def _record_waiting(self) -> None:
        with suppress(IndexError):
            while outcome := self._waiting.popleft():
                with self._forgiving("An attempt was not recorded"):
                    self._fleet.record(**outcome)

    @contextmanager
    def _forgiving(self, consequence: str) -> Iterator[None]:
        try:
            yield
        except Exception as fault:
            self._complain(consequence, str(fault))

    def _complain(self, consequence: str, cause: str) -> None:
        """Once for each cause, and not for each request."""
        if self._complaints.get(consequence) != cause:
            _log.warning("%s: %s", consequence, cause)
        self._complaints[consequence] = cause


def _checked(wishes: dict[str, Any]) -> dict[str, Any]:
    if unknown := sorted(wishes.keys() - WISHES):
        raise InputError(f"{shown(unknown[0])} is not a known wish", f"They are: {', '.join(sorted(WISHES))}.")
    if wishes:
        parse(Task, wishes)
    return wishes
