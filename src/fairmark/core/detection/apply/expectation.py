"""What to expect of an agent on a kind of work: by its own past, by its peers, and by other attempts at the task.

Its past is three layers, each leaning on the one before: the group's rate on this kind, the agent's standing on its own
mix of work, and the agent's rate on this kind. A kind is a task type and a band of difficulty.
"""

from fairmark.core.detection.cusum import LEAST_RATE, MOST_RATE
from fairmark.core.detection.measures import MEASURES
from fairmark.core.detection.parts import ESCALATION
from fairmark.core.scoring import tasks
from fairmark.core.scoring.odds import odds_ratio, shifted
from fairmark.model.evidence import Baseline, Outlook, Reading, Tally
from fairmark.model.policy import Policy
from fairmark.model.state import State
from fairmark.model.terms import Trigger
from fairmark.model.work import Attempts

# How many tasks' worth of weight each layer gives to the layer above it: the least, and the most.
_KIND_LEANS_ON_GROUP = 3.0, 100.0
_AGENT_LEANS_ON_GROUP = 4.0, 400.0
_KIND_LEANS_ON_AGENT = 8.0, 400.0
# A record leans less once its squared distance from the layer above is over this many times what chance gives.
_BEYOND_CHANCE = 2.0

_GROUP_LEANS_ON_PRIOR = 5.0
_PEERS_LEAN_ON_GROUP = 2.0
# Peers that have barely tried a kind of work cannot say how hard it is, so the agent's own record counts a little.
_OWN_SAY = 4.0

_TASK_LEANS_ON_ODDS = 3.0
# A long record barely moves with one more task, so what it leads one to expect serves for the next few.
_LASTS_FOR_SHARE, _LASTS_AT_MOST = 0.1, 8

_UNSEEN = Tally()


def expect(
    state: State, own: Baseline, group: Baseline, trigger: Trigger, reading: Reading, attempts: Attempts | None = None
) -> float:
    """Fill in what the agent's past, its peers and other attempts at the task would have led one to expect.

    Returns the expectation by its past before its own way with hard and easy tasks is allowed for.
    """
    mine = own.by_kind.get(reading.kind, _UNSEEN)
    outlook = mine.outlook
    if outlook is None or not outlook.from_tasks <= mine.tasks < outlook.until_tasks:
        outlook = _outlook(state.policy, own, group, trigger, reading.kind)
        if mine is not _UNSEEN:
            mine.outlook = outlook
    reading.own, reading.peers, reading.usual = outlook.own, outlook.peers, outlook.usual
    reading.hardness = outlook.usual / outlook.average
    # Fresh tasks say nothing of how an agent does on those that others have failed.
    past = mine.tasks if reading.kind == ESCALATION else own.overall.tasks
    reading.has_past = reading.in_order and past >= state.policy.detection.least_tasks
    if attempts:
        reading.task_odds = tasks.odds_of_failing(state, attempts)
    if (task_odds := reading.task_odds) == 1.0:
        return outlook.own

    # Tasks differ less for an agent that is far from the rest, which the Mantel-Haenszel odds ratio takes up.
    foretold, its_way = (
        shifted(outlook.own, task_odds),
        (own.over + _TASK_LEANS_ON_ODDS) / (own.under + _TASK_LEANS_ON_ODDS),
    )
    reading.own, reading.hardness = (
        _bounded(shifted(foretold, its_way)),
        shifted(outlook.usual, task_odds) / outlook.average,
    )
    reading.peers = outlook.peers and _bounded(shifted(outlook.peers, task_odds))
    return foretold


def _outlook(policy: Policy, own: Baseline, group: Baseline, trigger: Trigger, kind: str) -> Outlook:
    everyone, mine = group.overall, own.overall
    theirs_here, mine_here = group.by_kind.get(kind, _UNSEEN), own.by_kind.get(kind, _UNSEEN)
    prior = MEASURES[trigger].prior(policy)
    average = (everyone.bad + _GROUP_LEANS_ON_PRIOR * prior) / (everyone.tasks + _GROUP_LEANS_ON_PRIOR)
    usual = _leaning(theirs_here, average, _KIND_LEANS_ON_GROUP)

    # The agent is set against the group on the same mix of work, so a hard mix is not taken for a weak agent.
    on_its_mix = (mine.usual + average) / (mine.tasks + 1.0)
    standing = odds_ratio(_leaning(mine, on_its_mix, _AGENT_LEANS_ON_GROUP), on_its_mix)
    expected = _leaning(mine_here, shifted(usual, standing), _KIND_LEANS_ON_AGENT)

    peers = None
    if theirs_here.agents - mine_here.agents >= policy.detection.least_peers:
        say = _OWN_SAY / (_OWN_SAY + mine_here.tasks)
        bad = theirs_here.voice_bad - mine_here.voice_bad + say * mine_here.bad + _PEERS_LEAN_ON_GROUP * average
        peers = _bounded(bad / (theirs_here.voice - mine_here.voice + say * mine_here.tasks + _PEERS_LEAN_ON_GROUP))
    lasts = min(_LASTS_AT_MOST, _LASTS_FOR_SHARE * mine_here.tasks) if policy.detection.method != "windows" else 0
    return Outlook(_bounded(expected), peers, usual, average, mine_here.tasks + 1, mine_here.tasks + lasts)


def _bounded(rate: float) -> float:
    return LEAST_RATE if rate < LEAST_RATE else MOST_RATE if rate > MOST_RATE else rate


def _leaning(record: Tally, prior: float, weights: tuple[float, float]) -> float:
    """A record's rate, shrunk towards `prior`: hard while chance explains the gap, and little once it does not.

    One fixed weight would either take noise for a difference or be slow to learn a real one. Both cause false alarms.
    """
    count = record.tasks
    if count <= 0.0:
        return prior
    least, most = weights
    gap = record.bad / count - prior
    spread = gap * gap / (prior * (1.0 - prior)) - _BEYOND_CHANCE / count
    weight = most if spread * most < 1.0 else least if spread * least > 1.0 else 1.0 / spread
    return prior + gap * count / (count + weight)
