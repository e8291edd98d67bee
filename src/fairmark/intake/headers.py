"""The names that people give to columns."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache

from fairmark import limits
from fairmark.errors import InputError, shown
from fairmark.intake.options import AmbiguityError, Options

REQUIRED = ("agent", "outcome")
HEADER_WITHIN_ROWS = 200
HEADER_WITHIN_COLUMNS = 2_000

PASS_FLAGS = (
    "success succeeded successful is_success passed pass is_passed resolved is_resolved solved correct is_correct ok"
)
FAIL_FLAGS = "failed is_failed failure is_error has_error"
EXIT_CODES = "exit_code exit_status return_code"

_DURATIONS = " ".join(
    f"{name}{unit}"
    for name in ("duration", "latency", "elapsed", "elapsed_time", "runtime", "time_taken", "wall_time")
    for unit in ("_s", "_sec", "_secs", "_seconds", "_ms", "_millis", "_milliseconds", "_min", "_minutes", "")
)
# After the field's own name, best first. Stored ids hash what these columns held, so a new name goes in `names`.
_OTHER_NAMES = {
    "agent": "agent_name agent_id worker worker_name worker_id bot bot_name assistant model model_name model_id",
    "outcome": f"task_outcome {PASS_FLAGS} pass_fail result task_result verdict status task_status state "
    f"{FAIL_FLAGS} {EXIT_CODES}",
    "id": "outcome_id event_id record_id uuid",
    "task_id": "instance_id job_id ticket_id problem_id case_id ticket task",
    "task_type": "task_category task_kind job_type type category kind skill",
    "priority": "prio task_priority",
    "difficulty": "task_difficulty",
    "at": "timestamp timestamp_utc timestamp_ms datetime finished_at completed_at ended_at end_time recorded_at "
    "created_at started_at start_time date date_utc time time_utc ts when epoch created finished started day",
    "time_of_day": "time time_utc",
    "duration_s": f"{_DURATIONS} seconds time_s time_ms",
    "cost_usd": "cost total_cost_usd total_cost usd price_usd spend_usd",
    "quality": "quality_score quality_pct",
    "retries": "retry_count num_retries",
    "qa": "qa_verdict qa_result",
    "severity": "qa_severity",
    "deadline": "due due_at due_date",
    "error_class": "error_type error_kind error_code failure_mode",
    "lesson": "lesson_learned lessons_learned",
    "version": "agent_version model_version",
    "provider": "vendor model_provider",
    "timing": "",
    "source": "verdict_source graded_by",
    "trace_id": "",
    "retry_after_s": "",
    "crashed": "",
}


class ShapeError(InputError):
    """No outcomes were found in the file. Another reading may find some, and in a folder it is passed over."""


def fold(text: str) -> str:
    """The form in which headers and keywords are compared: `Task Type`, `taskType` and `task_type` are one."""
    return _folded(text[: limits.NAME_CHARS])


@lru_cache(maxsize=4096)
def _folded(text: str) -> str:
    plain = unicodedata.normalize("NFKC", text).casefold().strip()
    if re.fullmatch(r"-[\d.]+", plain):
        return plain
    return re.sub(r"[\W_]+", "", plain.replace("%", "pct")) or plain


def folded(words: str) -> tuple[str, ...]:
    return tuple(map(fold, words.split()))


TOTALS = folded(
    "total totals grand_total subtotal sum average mean summe gesamt gesamtsumme ergebnis gesamtergebnis mittelwert "
    "total_général sous_total somme moyenne total_general suma promedio"
)
_USUAL_NAMES = {field: folded(f"{field} {others}") for field, others in _OTHER_NAMES.items()}
_USUAL_NAMES |= {"started": (), "error": ()}  # these are only ever guessed
_ALL_USUAL_NAMES = frozenset().union(*_USUAL_NAMES.values())


def is_usual_name(name: str, field: str | None = None) -> bool:
    return fold(name) in (_USUAL_NAMES[field] if field else _ALL_USUAL_NAMES)


def known_names(header: Iterable[str], options: Options) -> list[str]:
    """The columns that may hold any field at all. Sifting once keeps a very wide row cheap."""
    sought = _ALL_USUAL_NAMES.union(map(fold, options.columns.values()))
    return [name for name in header if name and fold(name) in sought]


def candidates(field: str, header: Iterable[str], options: Options) -> list[str]:
    """The columns that may hold a field, best first."""
    if field in options.columns:
        wanted = options.columns[field]
        alike = [name for name in header if wanted and fold(name) == fold(wanted)]
        return [name for name in alike if name == wanted] or alike
    usual = _USUAL_NAMES[field]
    spoken_for = {fold(name) for name in options.columns.values()}
    found = [name for name in header if fold(name) in usual and fold(name) not in spoken_for]
    return sorted(found, key=lambda name: usual.index(fold(name)))


def is_header(names: Sequence[str], options: Options) -> bool:
    known = known_names(names, options)
    return all(candidates(field, known, options) for field in REQUIRED)


def no_header(rows: Iterable[Sequence[str]], options: Options, place: str) -> InputError:
    """Explain, from the row that comes nearest to being a header, what it lacks."""

    def nearness(row: Sequence[str]) -> tuple[int, int]:
        return len(known_names(row, options)), sum(map(bool, row))

    nearest = max(rows, key=nearness, default=())
    if not any(name.strip() for name in nearest):
        return ShapeError("the file is empty", "Give a file with an agent and an outcome in each row.", place=place)
    cells = [name for name in nearest if name.strip()]
    if len(cells) == 1 and is_header(re.split(r"[\s,;|^~:]+", cells[0], maxsplit=HEADER_WITHIN_COLUMNS), options):
        return InputError(
            f"the header {shown(cells[0])} is all in one cell",
            "Save the file with a comma, semicolon or tab between cells, and no quotes around a whole row.",
            place=place,
        )
    missing = next((field for field in REQUIRED if not candidates(field, nearest, options)), "agent")
    return no_column(missing, nearest, options, place)


def no_column(field: str, header: Sequence[str], options: Options, place: str) -> InputError:
    names = [shown(name) for name in header if name.strip()]
    listed = ", ".join(names[:20]) + (" and more" if len(names) > 20 else "")
    sought = shown(options.columns[field]) if field in options.columns else f"for {field}"
    return ShapeError(
        f"there is no column {sought} among {listed}",
        f"Name it with --column {field}=HEADER, or add a header row if there is none.",
        place=place,
    )


def repeated_column(name: str, times: int, place: str) -> InputError:
    return AmbiguityError(f"{times} columns are called {shown(name)}", "Rename all but one.", place=place)
