"""What LiteLLM's deployments and requests mean to Fairmark."""

from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import urlsplit

Deployment = dict[str, Any]

WISHES = frozenset({"task_type", "priority", "difficulty", "value_usd", "min_chance", "max_cost_usd", "max_seconds"})


class Identity(NamedTuple):
    agent: str
    provider: str
    version: str | None


def identity(info: Mapping[str, Any], params: Mapping[str, Any]) -> Identity:
    """Deployments at one address fail together, so the address names the provider where there is one."""
    address = urlsplit(params.get("api_base") or "").netloc.rpartition("@")[2]
    provider = info.get("fairmark_provider") or address or params["model"].partition("/")[0]
    version = info.get("fairmark_version")
    return Identity(str(info.get("fairmark_agent") or info["id"]), provider, None if version is None else str(version))


def identity_of(deployment: Deployment) -> Identity:
    return identity(deployment["model_info"], deployment["litellm_params"])


def wishes_of(request: Mapping[str, Any]) -> dict[str, Any]:
    stated = ((request.get(place) or {}).get("fairmark") for place in ("metadata", "litellm_metadata"))
    return next((dict(wishes) for wishes in stated if isinstance(wishes, Mapping)), {})


def is_steered(deployment: Deployment) -> bool:
    """LiteLLM applies tags and order after the plug-in, and fails a request whose one deployment they rule out."""
    params = deployment["litellm_params"]
    return bool(params.get("tags") or params.get("tag_regex")) or params.get("order") is not None


def stamped(deployment: Deployment, task: Mapping[str, Any]) -> Deployment:
    """LiteLLM hands `model_info` to every hook of an attempt, so it carries the fields of the attempt's outcome."""
    fields = {**task, **identity_of(deployment)._asdict()}
    return deployment | {"model_info": deployment["model_info"] | {"fairmark_attempt": fields}}


def stamp_on(params: Mapping[str, Any]) -> dict[str, Any] | None:
    """None for a call that no router chose a deployment for."""
    metadata = params.get("litellm_metadata") or params.get("metadata") or {}
    info = params.get("model_info") or metadata.get("model_info") or {}
    if "fairmark_attempt" in info:
        return dict(info["fairmark_attempt"])
    if not info.get("id") or not metadata.get("deployment"):
        return None
    who = identity(info, {"model": metadata["deployment"], "api_base": metadata.get("api_base")})
    return {"task_type": metadata.get("model_group"), **who._asdict()}
