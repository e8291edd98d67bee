"""The table of blame. The first row that knows one of an error's names, its status or a phrase of it decides.

A name is a class, a base class or a provider's code. It matches whole, whatever its case and separators, and
`Exception` is the same as `Error`. Where other packages use the same name for something else, its package goes before
it. Traces and files name only the leaf class, so leaves are listed beside their bases. Phrases are looked for only in
what a provider or its client wrote.
"""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

# In a group of errors, the earliest of these decides.
Blame = Literal["failure", "timeout", "system_error", "cancelled"]


class Row(NamedTuple):
    blame: Blame
    names: frozenset[str]
    statuses: frozenset[int]
    phrases: tuple[str, ...]
    as_cause: bool  # whether it also decides for an error that was raised from one of these


def fold(name: str) -> str:
    return re.sub(r"exception$", "error", re.sub(r"[\s_-]", "", name.lower()))


def folded(names: str) -> frozenset[str]:
    return frozenset(map(fold, names.split()))


def _row(
    blame: Blame, names: str = "", statuses: Iterable[int] = (), phrases: Iterable[str] = (), *, as_cause: bool = True
) -> Row:
    return Row(blame, folded(names), frozenset(statuses), tuple(phrases), as_cause)


PAUSES = "GraphInterrupt NodeInterrupt GraphDrained CallDeferred ApprovalRequired"

TABLE = (
    _row("timeout", "RunTimedOut"),  # a kind of RunCancelled
    # A framework's signals, which are no errors.
    _row("cancelled", f"{PAUSES} GraphBubbleUp ParentCommand SkipModelRequest SkipToolValidation SkipToolExecution"),
    # An error that is raised from one of these means that the retries ran out.
    _row("cancelled", "ModelRetry RetryModelRequest", as_cause=False),
    # Someone else stopped the work. Fairmark may have refused a delegate, or a guardrail the request.
    _row(
        "cancelled",
        """CancelledError Cancelled Canceled CancellationException OperationCanceledException TaskCanceledException
        AbortError APIUserAbortError KeyboardInterrupt SystemExit GeneratorExit RunCancelled NodeCancelledError
        ExpectedCancellation MCPToolCancellationError RefusedError InputGuardrailTripwireTriggered""",
    ),
    # A check found the work wrong, whatever it was raised from and whatever status it is given.
    _row("failure", "AssertionError AssertionFailedError JSONSchemaValidationError"),
    # The account: its key, its money, its limits and the models open to it. Some providers send these as 400.
    _row(
        "system_error",
        """AuthenticationError ModelAuthenticationError OpenAIAuthenticationError Unauthenticated invalid_api_key
        API_KEY_INVALID authentication_failed PermissionDeniedError PermissionDenied ModelPermissionDeniedError
        OpenAIPermissionDeniedError AccessDeniedException ExpiredTokenException UnrecognizedClientException
        InvalidSignatureException CredentialsError DefaultCredentialsError NoCredentialsError PartialCredentialsError
        CredentialRetrievalError NoAuthTokenError TokenRetrievalError SSOTokenLoadError UnauthorizedSSOTokenError
        NoRegionError ProfileNotFound

        PaymentRequiredError billing_error billing_hard_limit_reached billing_not_active insufficient_quota
        QuotaExceeded QuotaExceededError ModelQuotaExceededError ServiceQuotaExceededException
        litellm.BudgetExceededError

        RateLimit RateLimited RateLimitError rate_limit_exceeded RateLimitExceededError ModelRateLimitError
        OpenAIRateLimitError RouterRateLimitError RouterRateLimitErrorBasic TooManyRequests TooManyRequestsError
        ResourceExhausted ResourceExhaustedError Throttling ThrottlingException ModelThrottledException

        model_not_found ModelNotFoundError OpenAIModelNotFoundError DeploymentNotFound openai.NotFoundError
        anthropic.NotFoundError litellm.NotFoundError botocore.ResourceNotFoundException""",
        statuses=(401, 402, 403, 408, 429),
        phrases=(
            "credit balance is too low",
            "exceeded your current quota",
            "billing hard limit",
            "your specified api usage limits",
            "your specified workspace api usage limits",
            "api key not valid",
            "model identifier is invalid",
            "error code: 404",
            "type: not_found_error",
        ),
    ),
    # The agent wrote too much, or what it may not. In mid-stream this has no status, or a gateway's 500.
    _row(
        "failure",
        """context_length_exceeded ContextWindowExceededError ModelContextWindowExceededError ContextOverflowError
        OpenAIContextOverflowError OpenAIAPIContextOverflowError content_filter content_policy_violation
        ContentPolicyViolationError invalid_prompt""",
        phrases=(
            "context window",
            "context length",
            "prompt is too long",
            "input is too long",
            "exceeds the maximum number of tokens",
            "output token maximum",
            "`response.incomplete`",
        ),
    ),
    _row("system_error", statuses=range(500, 600)),
    # Mistakes in a request stay the agent's, although clients raise them as kinds of APIError.
    _row(
        "failure",
        "BadRequestError invalid_request_error botocore.ValidationException",
        statuses=(400, 405, 413, 415, 422),
    ),
    # The provider, the way to it, or the program around the agent.
    _row(
        "system_error",
        """APIError ModelAPIError ModelHTTPError OpenAIAPIError ServerError InternalServerError ModelServerError
        OpenAIStreamServerError OpenAIResponsesServerError BadGateway BadGatewayError GatewayTimeout
        GatewayTimeoutError Overloaded OverloadedError ModelOverloadedError server_is_overloaded Unavailable
        ServiceUnavailable ServiceUnavailableError ModelUnavailableError ModelNotReadyException ModelErrorException
        ModelStreamErrorException MidStreamFallbackError IncompleteStreamError ModelEmptyResponseError
        ModelInvalidResponseError

        APITimeoutError ModelTimeoutError ModelRequestTimeout OpenAITimeoutError StreamChunkTimeoutError litellm.Timeout
        ConnectTimeout ConnectTimeoutError ConnectionTimeoutError ReadTimeout ReadTimeoutError WriteTimeout PoolTimeout
        ToolTimeoutError

        APIConnectionError ModelConnectionError OpenAIConnectionError ConnectionError ConnectError
        ConnectionRefusedError ConnectionResetError ConnectionAbortedError BrokenPipeError RemoteDisconnected
        IncompleteRead gaierror SSLError SSLEOFError SSLCertVerificationError TransportError NetworkError ProxyError
        RemoteProtocolError httpx.ReadError httpx.WriteError httpx2.ReadError httpx2.WriteError urllib3.ProtocolError
        ChunkedEncodingError ClientConnectionError ClientConnectorError ClientOSError ClientPayloadError
        ServerDisconnectedError HTTPClientError EndpointConnectionError ConnectionClosedError ProxyConnectionError
        ResponseStreamingError ECONNREFUSED ECONNRESET ENOTFOUND

        FairmarkError StoreError UserError ConcurrencyLimitExceeded""",
        phrases=(
            "rate limit",
            "overloaded",
            "connection error",
            "request timed out",
            "urlopen error",
            "`response.failed`",
            "didn't receive a `response.completed`",
            "stream ended before",
        ),
    ),
    _row(
        "timeout",
        """Timeout TimeoutError TimeoutExpired TimedOut DeadlineExceeded DeadlineExceededError NodeTimeoutError
        AgentTimeoutError""",
    ),
)
