"""What to expect of an agent on a kind of work: by its own past, by its peers, and by other attempts at the task."""

from fairmark.core.detection.cusum import LEAST_RATE, MOST_RATE
from fairmark.core.detection.measures import MEASURES
from fairmark.core.scoring import tasks
from fairmark.core.scoring.odds import odds_ratio, shifted
from fairmark.model.evidence import Baseline, Reading, Tally
from fairmark.model.state import State
from fairmark.model.terms import HARD_FROM, SIMPLE_UP_TO, Trigger
from fairmark.model.work import Attempts, ScoredOutcome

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

ESCALATION = "\0escalation"
_UNSEEN = Tally()


def kind_of_work(scored: ScoredOutcome) -> str:
    """Task type and band of difficulty, joined by a character that no name can hold. Escalations are a kind apart."""
    if scored.escalated:
        return ESCALATION
    if scored.difficulty is None:
        return scored.task_type or ""
    band = "simple" if scored.difficulty <= SIMPLE_UP_TO else "medium" if scored.difficulty < HARD_FROM else "hard"
    return f"{scored.task_type or ''}\0{band}"


def expect(
    state: State, own: Baseline, group: Baseline, trigger: Trigger, reading: Reading, attempts: Attempts | None = None
) -> float:
    """Fill in what the agent's past, its peers and other attempts at the task would have led one to expect.

    Returns the expectation by its past before its own way with hard and easy tasks is allowed for.
    """
    policy, kind = state.policy, reading.kind
    prior = MEASURES[trigger].prior(policy)
    everyone, mine = group.overall, own.overall
    theirs_here, mine_here = group.by_kind.get(kind, _UNSEEN), own.by_kind.get(kind, _UNSEEN)
    average = (everyone.bad + _GROUP_LEANS_ON_PRIOR * prior) / (everyone.tasks + _GROUP_LEANS_ON_PRIOR)
    usual = _leaning(theirs_here, average, _KIND_LEANS_ON_GROUP)

    # The agent is set against the group on the same mix of work, so a hard mix is not taken for a weak agent.
    on_its_mix = (mine.usual + average) / (mine.tasks + 1.0)
    standing = odds_ratio(_leaning(mine, on_its_mix, _AGENT_LEANS_ON_GROUP), on_its_mix)
    expected = _leaning(mine_here, shifted(usual, standing), _KIND_LEANS_ON_AGENT)
    if attempts:
        reading.task_odds = tasks.odds_of_failing(state, attempts, _bounded(usual))
    uncalibrated = expected = _bounded(expected)
    if (task_odds := reading.task_odds) != 1.0:
        # Tasks differ less for an agent that is far from the rest, which the Mantel-Haenszel odds ratio takes up.
        uncalibrated = shifted(expected, task_odds)
        expected = _bounded(shifted(uncalibrated, (own.over + _TASK_LEANS_ON_ODDS) / (own.under + _TASK_LEANS_ON_ODDS)))

    peers = None
    if theirs_here.agents - mine_here.agents >= policy.detection.least_peers:
        say = _OWN_SAY / (_OWN_SAY + mine_here.tasks)
        peers = (theirs_here.voice_bad - mine_here.voice_bad + say * mine_here.bad + _PEERS_LEAN_ON_GROUP * average) / (
            theirs_here.voice - mine_here.voice + say * mine_here.tasks + _PEERS_LEAN_ON_GROUP
        )
        peers = _bounded(peers if task_odds == 1.0 else shifted(peers, task_odds))
    reading.own, reading.peers, reading.usual = expected, peers, usual
    reading.hardness = (usual if task_odds == 1.0 else shifted(usual, task_odds)) / average
    # Fresh tasks say nothing of how an agent does on those that others have failed.
    past = mine_here.tasks if kind == ESCALATION else mine.tasks
    reading.has_past = reading.in_order and past >= policy.detection.least_tasks
    return uncalibrated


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
