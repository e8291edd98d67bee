"""What an error carries, read from an exception or from what a trace or a file says of one."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from fairmark.blame.table import fold, folded

TEXT_READ = 2000
LONGEST_CHAIN = 8


class Signs(NamedTuple):
    """One error. Its `message` is empty unless a provider or its client wrote it."""

    classes: tuple[str, ...] = ()  # the leaf first, and each with its package if that is known
    codes: tuple[str, ...] = ()
    status: int | None = None
    message: str = ""
    members: tuple["Chain", ...] = ()  # of a group

    def names(self) -> Iterator[str]:
        """The narrowest first."""
        yield from self.codes
        for name in self.classes:
            yield from (name, bare(name))

    def label(self) -> str | None:
        """What is stored of it."""
        return bare(self.classes[0]) if self.classes else f"HTTP{self.status}" if self.status else None


Chain = tuple[Signs, ...]  # an error, and then those that it was raised from

# Any other error may merely quote a provider, or a customer who writes like one.
_CLIENT_PACKAGES = frozenset({"openai", "anthropic", "litellm", "botocore", "google", "langchain_openai"})
_CLIENT_CLASSES = folded("APIError APIStatusError BadRequestError ClientError HTTPError HTTPStatusError ModelHTTPError")
_CLIENT_OPENING = re.compile(
    r"Error code: \d|status_code: \d|(Client|Server) error '\d|\d{3}( (Client|Server) Error|, message=)|HTTP Error \d"
    r"|An error occurred \(|litellm\.|API Error\b|<urlopen error \[|ResponseError\(|Responses stream ended"
    r"|Didn't receive a `response|Model did not produce a final response|Chat Completions stream ended"
)
_STATUS = re.compile(r"(?:^|(?:error|code|status|http|occurred)\W{1,4})([45]\d\d)\b", re.IGNORECASE)
_CODE = re.compile(r"""(?:\b(?:code|type|status|reason)\\?['"]?[=:] ?\\?['"]?|An error occurred \()(\w{3,80})""")
_SPELT_AS_CODE = re.compile(r"[A-Za-z]_[A-Za-z]|^[A-Z]+$|Exception$")
_NAME = re.compile(r"(?:([\w<>]+)[.:$/]+)?(?:[\w<>]+[.:$/]+)*([A-Za-z]\w{0,79})", re.ASCII)

_NAMED = re.compile(
    r"((?:\w{1,60}\.){0,6}[A-Z]\w{0,60}(?:Error|Exception|Exceeded|Timeout)|(?:[a-z_]\w*\.)+[A-Z]\w+)(?:[:(]['\" ]?|$)"
)
_TRACEBACK = re.compile(r"\s*(\+ Exception Group )?Traceback \(most recent")
_HEADLINE = re.compile(r"^([A-Za-z_][\w.<>]{0,200})(?:: (.*)|$)", re.MULTILINE)
_CAUSED = "The above exception was the direct cause of the following exception:\n"
_UNRELATED = "During handling of the above exception, another exception occurred:\n"
_NEXT_MEMBER = re.compile(r"^ +\+-.*\n?", re.MULTILINE)
_MARGIN = re.compile(r"^ +[|+] ?", re.MULTILINE)
_GROUP = re.compile(r"\(\d+ sub-exceptions?\)$")
_TRACEBACK_READ = 200_000


def of_exception(error: BaseException, depth: int = 0) -> Chain:
    return tuple(_of_one(link, depth) for link in causes(error))


def of_text(text: str, kinds: Iterable[str] = (), status: int | None = None, *, traceback: str = "") -> Chain:
    """`kinds` are the classes or codes given for it. The text may begin with its class, or be a traceback."""
    if (_TRACEBACK.match(text) or _CAUSED in text) and (whole := _of_traceback(text)):
        return whole
    classes = tuple(filter(None, map(class_name, kinds)))
    if (named := _NAMED.match(text)) and (not classes or bare(named[1]) in map(bare, classes)):
        classes, text = (*classes, class_name(named[1]) or ""), text[named.end() :]
    error = _read(classes, (), status, text)
    own, *earlier = _of_traceback(traceback) or (error,)
    return (error._replace(members=own.members), *earlier)


def bare(name: str) -> str:
    return name.rpartition(".")[2]


def _of_traceback(text: str, *, is_member: bool = False) -> Chain:
    """Python's, which alone shows the causes of a traced error and the members of a group."""
    related = f"\n{text[-_TRACEBACK_READ:]}".rpartition(f"\n{_UNRELATED}")[2]
    blocks = related.split(f"\n{_CAUSED}")[::-1][:LONGEST_CHAIN]
    return tuple(signs for block in blocks if (signs := _of_block(block, is_member)))


def class_name(given: str) -> str | None:
    """`openai._errors.APIError` gives `openai.APIError`. None for what is no name."""
    found = _NAME.fullmatch(given[:200])
    return found and (f"{found[1]}.{found[2]}" if found[1] else found[2])


def http_status(*candidates: object) -> int | None:
    """The first that is the status of an error. One in mid-stream comes with a 200."""
    texts = (f"{given}" for given in candidates if isinstance(given, int | str))
    return next((int(text) for text in texts if re.fullmatch(r"[45][0-9][0-9]", text)), None)


def causes(error: BaseException | None) -> Iterator[BaseException]:
    """The error, and then those that it was raised from."""
    for _ in range(LONGEST_CHAIN):
        if error is None:
            return
        yield error
        wrapped = at(error, "reason")  # where urllib keeps it
        error = error.__cause__ or (wrapped if isinstance(wrapped, BaseException) else None)


def at(holder: object, path: str) -> object:
    """Through attributes and keys alike. A property that raises must not take the place of the error being judged."""
    try:
        for step in path.split("."):
            is_keyed = isinstance(holder, Mapping) or step == "retry-after"
            holder = holder[step] if is_keyed else getattr(holder, step)  # type: ignore[index]
    except Exception:
        return None
    return holder


def _of_one(error: BaseException, depth: int) -> Signs:
    kinds = (kind for kind in type(error).__mro__ if kind not in (Exception, BaseException, object))
    classes = tuple(f"{kind.__module__}".partition(".")[0] + f".{kind.__name__}" for kind in kinds) or ("Exception",)
    if isinstance(error, BaseExceptionGroup) and depth < LONGEST_CHAIN:
        return Signs(classes, members=tuple(of_exception(member, depth + 1) for member in error.exceptions))
    places = ("status_code", "status", "response.status_code", "response.status")
    status = http_status(*(at(error, place) for place in (*places, "response.ResponseMetadata.HTTPStatusCode")))
    if _is_a_clients(classes):
        status = status or http_status(at(error, "code"))  # as Google's has it
    given = (at(error, place) for place in ("code", "body.code", "body.type", "body.error.type", "response.Error.Code"))
    codes = tuple(code for code in given if isinstance(code, str) and class_name(code) == code)
    # httpx and requests leave the reply out of their message. Their public ways to it may wait on the network.
    reply = at(error, "response._content") if status else None
    text = f"{_text_of(error)} {reply[:TEXT_READ].decode(errors='replace') if isinstance(reply, bytes) else ''}"
    return _read(classes, codes, status, text)


def _text_of(error: BaseException) -> str:
    try:
        return str(error)
    except Exception:
        return ""


def _is_a_clients(classes: Iterable[str]) -> bool:
    parts = (name.rpartition(".") for name in classes)
    return any(package in _CLIENT_PACKAGES or fold(name) in _CLIENT_CLASSES for package, _, name in parts)


def _read(classes: tuple[str, ...], codes: tuple[str, ...], status: int | None, text: str) -> Signs:
    text = text[:TEXT_READ]
    if classes and not (status or _is_a_clients(classes) or _CLIENT_OPENING.match(text)):
        return Signs(classes, codes)
    stated = _STATUS.search(text)
    codes += tuple(filter(_SPELT_AS_CODE.search, _CODE.findall(text)))
    return Signs(classes, codes, status or (int(stated[1]) if stated else None), text)


def _of_block(block: str, is_member: bool) -> Signs | None:
    heading, *parts = (_MARGIN.sub("", part) for part in _NEXT_MEMBER.split(block))
    if not (line := _HEADLINE.search(heading)):
        return None
    # A group inside the group is followed by its own members, and then by any error that was raised from it.
    plain = (part for part in parts if not (_GROUP.search(part.rstrip()) or part.lstrip().startswith(_CAUSED)))
    members = () if is_member else tuple(filter(None, (_of_traceback(part, is_member=True) for part in plain)))
    return _read((class_name(line[1]) or "",), (), None, line[2] or "")._replace(members=members)
