"""The least that each tool's schema allows, with one record for each way that a task can end."""

import json
from pathlib import Path

CAPTURES = Path(__file__).with_name("captures")
AT = "2026-03-02T09:15:00Z"

INSPECT = json.dumps(
    {
        "status": "success",
        "eval": {"run_id": "r", "task": "quiz", "model": "p/m"},
        "samples": [
            {"id": 1, "uuid": "a", "scores": {"parts": {"value": {"fact": "C", "tone": 0.1}}}},
            {"id": 2, "uuid": "b", "scores": {"parts": {"value": {"fact": "P", "tone": 0.9}}}},
        ],
    }
)
DEEPEVAL = json.dumps(
    {
        "testCases": [
            {"input": "a", "success": False, "metricsData": [{"name": "Bias", "success": False, "score": 0.9}]},
            {"input": "b", "success": False, "metricsData": [{"name": "Bias", "success": False, "error": "Timeout"}]},
        ],
        "metricsScores": [],
    }
)
TAU2 = json.dumps(
    {
        "info": {"agent_info": {"llm": "m"}, "environment_info": {"domain_name": "retail"}},
        "simulations": [
            {"task_id": "0", "end_time": AT, "termination_reason": ending, "reward_info": {"reward": reward}}
            for ending, reward in [("user_stop", 1.0), ("max_steps", 0.6), ("infrastructure_error", 0.0)]
        ],
    }
)
TERMINAL_BENCH = json.dumps(
    {
        "results": [
            {
                "id": f"i{n}",
                "trial_name": f"t{n}.1-of-1",
                "task_id": f"t{n}",
                "is_resolved": right,
                "failure_mode": mode,
            }
            for n, (right, mode) in enumerate(
                [(True, "agent_timeout"), (False, "agent_timeout"), (None, "parse_error")]
            )
        ],
        "accuracy": 0.33,
    }
)
HARBOR = json.dumps(
    {"task_name": "t", "trial_name": "t__1", "agent_info": {"name": "terminus", "model_info": {"name": "m"}}}
    | {"verifier_result": {"rewards": {"reward": 1.0}}, "exception_info": {"exception_type": "AgentTimeoutError"}}
)
SWEBENCH = json.dumps(
    {
        "resolved_ids": ["a__b-1"],
        "unresolved_ids": ["a__b-2"],
        "error_ids": ["a__b-3"],
        "empty_patch_ids": ["a__b-4"],
        "incomplete_ids": ["a__b-5"],
    }
)
LANGFUSE = {
    "page": json.dumps(
        {
            "trace": {"id": "t", "name": "chat", "timestamp": AT, "bookmarked": False, "sessionId": None, "latency": 5}
            | {"scores": [{"name": "helpful", "value": 0.2}]},
            "observations": [{"level": "DEFAULT", "latency": 5000}, {"level": "ERROR", "parentObservationId": "o"}],
        }
    ),
    "traces": f"id,timestamp,name,sessionId,bookmarked,input\nt,{AT},chat,,false,Hello\n",
    "observations": "\n".join(
        json.dumps({"id": name, "traceId": "t", "parentObservationId": None, "type": kind, "model": "m"} | ending)
        for name, kind, ending in [
            ("a", "GENERATION", {"level": "DEFAULT"}),
            ("b", "SPAN", {"level": "DEFAULT"}),
            ("c", "GENERATION", {"level": "ERROR", "statusMessage": "Error code: 529 - overloaded"}),
        ]
    ),
}
PROMPTFOO = json.dumps(
    {"promptIdx": 0, "provider": {"id": "p:m"}, "prompt": {"label": "v1"}, "testCase": {"vars": {"q": "a"}}}
    | {"success": False, "score": 0.25, "namedScores": {"tone": 0.5}, "failureReason": 1, "latencyMs": 20}
)
LITELLM = json.dumps(
    {"request_id": "r", "call_type": "completion", "model": "m", "startTime": AT, "endTime": AT, "spend": 0}
    | {"metadata": {"status": "failure", "error_information": {"error_code": "500"}}, "request_tags": ["task:faq"]}
)
JAEGER = json.dumps(
    {
        "data": [
            {
                "traceID": "1" * 16,
                "spans": [
                    {"traceID": "1" * 16, "spanID": "2" * 16, "operationName": "invoke_agent", "processID": "p1"}
                    | {"startTime": 1773507900000000, "duration": 1500000, "references": []}
                    | {
                        "logs": [
                            {
                                "fields": [
                                    {"key": "event", "value": "exception"},
                                    {"key": "exception.type", "value": "KeyError"},
                                ]
                            }
                        ]
                    }
                    | {
                        "tags": [
                            {"key": "gen_ai.operation.name", "value": "invoke_agent"},
                            {"key": "gen_ai.agent.name", "value": "coder"},
                            {"key": "error", "type": "bool", "value": True},
                        ]
                    }
                ],
                "processes": {"p1": {"serviceName": "app", "tags": []}},
            }
        ]
    }
)
JUNIT = """<?xml version="1.0" encoding="UTF-8"?>
<testsuites><testsuite name="refunds"><properties><property name="agent" value="support"/></properties>
<testcase name="a" time="0.5"/>
<testcase name="b"><failure message="expected status 503" type="AssertionError">Traceback</failure></testcase>
<testcase name="c"><error type="KeyError"/></testcase>
<testcase name="d"><skipped/></testcase>
</testsuite></testsuites>
"""


def lm_eval():
    scored = [("strict", 0, 0.0), ("strict", 1, 0.0), ("flexible", 0, 0.0), ("flexible", 1, 1.0)]
    same = {"doc": {}, "filtered_resps": [], "metrics": ["exact_match"]}
    return "\n".join(json.dumps(same | {"filter": f, "doc_id": doc, "exact_match": s}) for f, doc, s in scored)
