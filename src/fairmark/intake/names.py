"""What a name suggests, where it is none of the usual ones: of a column, a key or a file."""

import re
from collections.abc import Sequence
from functools import lru_cache
from hashlib import blake2b
from pathlib import PurePath

from fairmark.intake.headers import EXIT_CODES, PASS_FLAGS, fold, folded, is_header, is_usual_name
from fairmark.intake.options import Options, SecondLook

_MORE_NAMES = {
    "agent": "llm llm_name llm_model model_slug model_name_or_path model_key model_used agent_type agent_model "
    "system system_name engine solver deployment",
    "outcome": "status_code http_status http_status_code response_status run_status",
    "task_id": "id task_name question_id sample_id example_id test_id doc_id item_id query_id prompt_id qid test_name "
    "test_case scenario scenario_id case problem_name",
    "task_type": "subject domain topic dataset benchmark suite question_type",
    "at": "end ended end_timestamp request_time",
    "started": "started_at start_time start started start_timestamp",
    "duration_s": "response_time response_time_s response_time_ms response_time_seconds total_time execution_time "
    "execution_time_s execution_time_ms time_seconds time_sec duration_us duration_μs duration_micros duration_ns "
    "duration_microseconds duration_nanos latency_us latency_μs latency_micros latency_ns elapsed_us elapsed_ns",
    "cost_usd": "response_cost spend estimated_cost estimated_cost_usd",
    "version": "prompt_version",
    "provider": "provider_name provider_id",
    "error": "error error_message error_msg exception",
}
_MORE = {field: frozenset(folded(words)) for field, words in _MORE_NAMES.items()}
# Inside another object, these more often describe that object.
_ONLY_OUTERMOST = folded("id type kind state time date day when created started finished start end system task case")
_STATUSES = folded(f"status task_status state is_error has_error {EXIT_CODES} {_MORE_NAMES['outcome']}")
_VERDICTS = folded(
    f"{PASS_FLAGS} outcome verdict pass_fail correctness judgement judgment is_success match matched overall"
)
_SCORES = folded("score scores reward rewards grade rating quality")
_PROMPTS = folded("prompt question input query instruction user_input problem")
_CONTAINERS = "results?|data|records|rows|items|runs|samples|evals?|evaluations|tests|cases|outputs?|tasks|scores"

_WORD = re.compile(r"[A-Z]?[a-z]+\d*|[A-Z]+\d*(?![a-z])|\d+")
_OTHER_PARTY = re.compile(r"judge|grader|evaluator|eval_?(?:model|llm)|critic|user|embed|reference|baseline", re.I)
_NOT_A_SCORE = re.compile(
    r"threshold|(?<![a-z])(?:max|min|num|n|std)(?![a-z])|count|stderr|confidence|expected|gold|logprob|toxic|hallucin"
    r"|bias|risk|loss|difficult|retriev|tokens",
    re.I,
)
_METRIC = re.compile(
    r"accura|^acc(?:_norm)?$|exact_?match|^em$|(?:^|_)f1|precision|recall|faithful|relevan|similar|coheren|fluen"
    r"|grounded|helpful|complete?ness|correctness|bleu|rouge|toxic|hallucin|bias|loss|perplex",
    re.I,
)
_TOTALS = re.compile(
    r"(?<![a-z])(?:rate|mean|avg|average|median|overall|total|std|stderr|summary|aggregate)(?![a-z])|accuracy|pass[@^]",
    re.I,
)
_TRAIT = re.compile(r"^(?:is|has|was|use[sd]?)[_ A-Z]|cost|price|latenc|time|temperat|trial|epoch|seed|index|unnamed")
_MODEL = re.compile(
    r"(?<![a-z])(?:gpt|chatgpt|claude|gemini|gemma|(?:code)?llama|mi[sx]tral|qwen|deepseek|grok|sonnet|opus|haiku|kimi"
    r"|glm|phi-?\d|o[134](?:-|$)|command-r)",
    re.I,
)
_NAMELESS = re.compile(
    rf"\..*|(?:(?:{_CONTAINERS}|report|log|logs|junit|test|out|outcomes|all|final|raw|detailed|evaluation)[-_ ]?)+",
    re.I,
)
_SUFFIXES = re.compile(r"(?:\.(?:gz|zstd?|zip|jsonl?|ndjson|csv|tsv|txt|md|xlsx|xml|eval))+$", re.I)


@lru_cache(maxsize=4096)
def could_hold(field: str, name: str) -> bool:
    """By the whole name, or by the end of a path such as `metadata.model_name` or `config.model.name`."""
    if field != "outcome" and is_other_party(name):
        return False
    steps = name[-200:].split(".")
    ends = [name, *(end for end in (steps[-1], "".join(steps[-2:])) if fold(end) not in _ONLY_OUTERMOST)]
    return any(is_usual_name(end, field) or fold(end) in _MORE.get(field, ()) for end in ends)


@lru_cache(maxsize=4096)
def score_rank(name: str) -> int | None:
    """How surely a column grades the work, from 0 for a verdict to 3 for some metric. None if it does not."""
    steps = name[-200:].removesuffix(".value").split(".")
    words = [word.lower() for word in _WORD.findall(steps[-1])]
    if _NOT_A_SCORE.search(steps[-1]) or not words:
        return None
    if fold(steps[-1]) in _VERDICTS:
        return 0
    if fold(steps[-1]) in _SCORES:
        return 1
    if words[-1] == "status":
        return None if is_status(name) else 3
    if (words[-1] in _VERDICTS and "false" not in words) or {words[0], words[-1], *map(fold, steps[-2:-1])} & {
        *_SCORES
    }:
        return 2
    return 3 if is_metric(steps[-1]) or "rate" in words or "pass@" in name.lower() else None


def is_verdict(name: str, options: Options) -> bool:
    """Whether a column may say how a task ended, in any way."""
    named = [wanted for wanted in (*map(options.columns.get, ("outcome", "quality")), options.scorer) if wanted]
    if named:
        return fold(name) in map(fold, named)
    return score_rank(name) is not None or could_hold("outcome", name)


def is_status(name: str) -> bool:
    """Whether a column's `success` may mean only that the task ran."""
    return fold(name) in _STATUSES or fold(name.rpartition(".")[2]) in _STATUSES


def is_other_party(name: str) -> bool:
    """Such as the judge, whose model and cost are not the agent's."""
    return _OTHER_PARTY.search(name[:200]) is not None


def is_prompt(name: str) -> bool:
    return fold(name) in _PROMPTS


def is_container(name: str) -> bool:
    return re.search(f"(?:{_CONTAINERS})$", name[-200:], re.I) is not None


def is_metric(name: str) -> bool:
    return _METRIC.search(name[:200]) is not None


def is_totals(name: str) -> bool:
    return _TOTALS.search(name[:200]) is not None


def is_trait(name: str) -> bool:
    """Of the task or of the run, such as `is_hard` or `temperature`."""
    return _TRAIT.search(name[:1].lower() + name[1:200]) is not None


def is_model(text: str) -> bool:
    return not is_prose(text) and _MODEL.search(text) is not None


def is_prose(text: str) -> bool:
    return len(text) > 120 or "\n" in text or "{{" in text or text.count(" ") > 6 or text.endswith("?")


def digest(text: str) -> str:
    """Stands for a prompt: the same in every file, and of no use for reading it."""
    plain = " ".join(text.split())
    return f"text-{blake2b(plain.encode(errors='replace'), digest_size=6).hexdigest()}"


def without_prose(text: str) -> str:
    return digest(text) if is_prose(text) else text


def agent_at(path: PurePath) -> str:
    """The file's name. One such as `results.json` says nothing, so then the nearest folder's that does."""
    stem = _SUFFIXES.sub("", path.name)
    return next((name for name in (stem, *reversed(path.parts[1:-1])) if name and not _NAMELESS.fullmatch(name)), stem)


def could_be_header(cells: Sequence[str], options: Options) -> bool:
    if not isinstance(options, SecondLook):
        return is_header(cells, options)
    names = [cell for cell in cells if cell.strip() and not is_prose(cell)]
    if len(names) < 2 or any(re.fullmatch(r"[-\d.,%]+|true|false", name.strip(), re.I) for name in names[1:]):
        return False
    has_verdicts = any(is_verdict(name, options) for name in names) or sum(map(is_model, names)) > 1
    return has_verdicts or (len(names) > 2 and any(is_usual_name(name) or is_prompt(name) for name in names))
