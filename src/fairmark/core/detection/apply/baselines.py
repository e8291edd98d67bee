"""Baselines learn and forget. A group's is always the sum of its agents', so that peers are the group less one.

A baseline learns from every outcome, since one that skipped the suspicious ones would drift low. Once its agent is
convicted of getting worse, it gives back the convicting run and stops learning. That of an agent below its peers goes
on learning, but counts among nobody's peers.
"""

from fairmark.model.evidence import Baseline, Channel, Tally
from fairmark.model.state import Agent, State

# Past this many tasks of a kind, the older half is forgotten, so that a slow drift becomes the new normal.
_LONGEST_MEMORY = 4000.0
# Routing gives most work to the best agent. Without a limit on each voice, it alone would be everyone's peers.
_LOUDEST_VOICE = 100.0


def of_group(state: State, agent: Agent, channel: Channel) -> Baseline:
    groups = state.baselines.get(channel) or state.baselines.setdefault(channel, {})
    return groups.get(agent.profile.group or "") or groups.setdefault(agent.profile.group or "", Baseline())


def learn(own: Baseline, group: Baseline, kind: str, tasks: float, bad: float, usual: float) -> None:
    mine, theirs = own.by_kind.get(kind), group.by_kind.get(kind) or group.by_kind.setdefault(kind, Tally())
    if mine is None:
        mine = own.by_kind[kind] = Tally(agents=0 if own.muted else 1)
        theirs.agents += mine.agents
    for tally in (mine, theirs, own.overall, group.overall):
        tally.tasks += tasks
        if bad:
            tally.bad += bad
    mine.usual += usual
    own.overall.usual += usual
    _give_voice(mine, theirs)
    if mine.tasks <= 0.0:
        del own.by_kind[kind]  # an agent with no work left here is nobody's peer
        theirs.agents -= mine.agents
    elif mine.tasks > _LONGEST_MEMORY:
        learn(own, group, kind, -mine.tasks / 2, -mine.bad / 2, -mine.usual / 2)


def unlearn(own: Baseline, group: Baseline, kind: str, bad: float) -> None:
    mine = own.by_kind.get(kind)
    if mine and mine.tasks >= 1:
        # Forgetting may already have taken part of this reading out.
        bad = max(min(bad, mine.bad), mine.bad - (mine.tasks - 1))
        mine.outlook = None
        learn(own, group, kind, -1, -bad, -mine.usual / mine.tasks)


def move(own: Baseline, group: Baseline, sign: int) -> None:
    """Add an agent's whole baseline to a group's, or with `sign` -1 take it out."""
    for kind, mine in own.by_kind.items():
        theirs = group.by_kind.setdefault(kind, Tally())
        theirs.agents += sign * mine.agents
        theirs.voice += sign * mine.voice
        theirs.voice_bad += sign * mine.voice_bad
        for tally in (theirs, group.overall):
            tally.tasks = max(0.0, tally.tasks + sign * mine.tasks)
            tally.bad = max(0.0, min(tally.tasks, tally.bad + sign * mine.bad))


def mute(own: Baseline, group: Baseline, *, muted: bool) -> None:
    """Take an agent out of everyone's peers, or put it back."""
    own.muted = muted
    for kind, mine in own.by_kind.items():
        theirs, agents = group.by_kind[kind], 0 if muted else 1
        theirs.agents += agents - mine.agents
        mine.agents = agents
        _give_voice(mine, theirs)


def _give_voice(mine: Tally, theirs: Tally) -> None:
    weight = mine.agents * _LOUDEST_VOICE / (_LOUDEST_VOICE + mine.tasks)
    voice, voice_bad = weight * mine.tasks, weight * mine.bad
    theirs.voice += voice - mine.voice
    theirs.voice_bad += voice_bad - mine.voice_bad
    mine.voice, mine.voice_bad = voice, voice_bad
