"""The files of known tools. To add one, describe it as a `Tool` in a module of its own, and list it here."""

from collections.abc import Iterable

from fairmark.errors import InputError
from fairmark.intake.formats.delimited import DelimitedDocument
from fairmark.intake.formats.json_document import JsonDocument, Record
from fairmark.intake.options import Options
from fairmark.intake.table import Table
from fairmark.intake.text import TextFile
from fairmark.intake.tools import (
    deepeval,
    harbor,
    inspect_ai,
    junit,
    langfuse,
    litellm,
    lm_eval,
    promptfoo,
    swebench,
    tau2,
    terminal_bench,
)
from fairmark.intake.tools.rows import ToolRows

TOOLS = (
    inspect_ai.LOG,
    inspect_ai.LISTING,
    promptfoo.RESULTS,
    promptfoo.TABLE,
    litellm.CALLS,
    lm_eval.SAMPLES,
    lm_eval.TOTALS,
    deepeval.TEST_RUN,
    tau2.SIMULATIONS,
    terminal_bench.RESULTS,
    harbor.TRIAL,
    swebench.REPORT,
    langfuse.TRACES,
    langfuse.OBSERVATIONS,
)


def open_tool(text: TextFile, json: JsonDocument | None, options: Options) -> Table | None:
    if json is None and junit.is_xml(text):
        return ToolRows(junit.CASES, junit.Cases(text), text, options).table("xml")
    document: Iterable[Record] = json or DelimitedDocument(text)
    try:
        first = next(iter(document), {})
    except InputError:
        return None  # the general readers say what is broken
    tool = next((tool for tool in TOOLS if tool.wrote(first)), None)
    form = text.source.packing or ("json" if json else "csv")
    return ToolRows(tool, document, text, options).table(form) if tool else None
