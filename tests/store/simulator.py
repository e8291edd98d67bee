"""Several nodes on one SQLite file, under faults that all follow from one seed. `make simulate-faults` runs many.

While faults strike, nothing that was acknowledged may be lost or counted twice, and every node must hold the state that
the log gives. Once they stop, the fleet's time must be right again, and every agent must find its way back to work.
"""

import argparse
import sqlite3
import time
from collections import Counter
from contextlib import closing, suppress
from datetime import timedelta
from pathlib import Path
from random import Random
from secrets import randbelow
from tempfile import TemporaryDirectory

import msgspec

from fairmark import ConflictError, Fleet, InputError, NotFoundError, StoreError
from fairmark.engine import checkpoints, codec, history, integrity
from fairmark.store.base import Search
from scenario import Clock
from store.workload import AGENTS, act, in_order, state_of

SENDERS = ["sender-1", "sender-2"]  # the agents whose every outcome is accounted for
FAULTS = ["failed statement", "failed commit", "lost reply", "ctrl-c", "crash"]


class Crash(BaseException):
    pass


class CtrlC(KeyboardInterrupt):
    pass


class Node:
    """A Fleet whose statements can be made to fail, and whose clock can be made wrong."""

    def __init__(self, simulation):
        self.simulation, self.error, self.fault = simulation, timedelta(), None
        self.start()

    def start(self):
        simulation = self.simulation
        self.fleet = Fleet(simulation.path, clock=lambda: simulation.clock.now + self.error, seed=1)
        store = self.fleet._engine.store
        run = store._run
        run("PRAGMA synchronous = OFF")  # the machine itself never goes down here

        def unreliably(sql, *values):
            if not self.fault:
                return run(sql, *values)
            kind, statements = self.fault
            if sql != "COMMIT" if kind in ("failed commit", "lost reply") else statements:
                self.fault = kind, max(0, statements - 1)
                return run(sql, *values)
            self.fault = None
            simulation.struck[kind] += 1
            if kind == "lost reply" or (kind in ("ctrl-c", "crash") and simulation.luck.random() < 0.5):
                run(sql, *values)
            raise {"ctrl-c": CtrlC(), "crash": Crash()}.get(kind, StoreError("a planted failure"))

        store._run = unreliably

    def kill(self):
        self.fleet._engine.store.close()


class Simulation:
    def __init__(self, seed, folder):
        self.luck, self.clock, self.path = Random(seed), Clock(), Path(folder, "fleet.db")
        self.struck, self.sent, self.forgotten = Counter(), [], []
        self.nodes = [Node(self) for _ in range(self.luck.randint(2, 4))]
        self.fault_rate = self.luck.uniform(0.05, 0.3)
        self.nodes[0].fleet.configure(policy=self.luck.choice(["default", "classic"]))
        for sender in SENDERS:  # so that no other work is assigned to them
            self.nodes[0].fleet.register(sender)
            self.nodes[0].fleet.retire(sender)

    def run(self, steps):
        luck, failing = self.luck, []
        for step in range(steps):
            if step % 40 == 0:
                failing = luck.sample(AGENTS, luck.choice([0, 1, 1, 2, 5]))
            doings = [self.send, self.send_again, self.restart, self.prune, self.forget, self.check]
            doing = luck.choices([None, *doings], [60, 25, 5, 4, 1.5, 1.5, 3])[0]
            doing() if doing else self.attempt(lambda fleet, failing=failing: act(fleet, self.clock, luck, failing))
        self.heal()
        self.check()

    def attempt(self, call):
        """Make a call on some node, perhaps with a fault. Gives None unless it was acknowledged."""
        luck, node = self.luck, self.luck.choice(self.nodes)
        if luck.random() < self.fault_rate:
            node.fault = luck.choice(FAULTS), int(luck.expovariate(1 / luck.choice([4, 4, 30])))
        if luck.random() < self.fault_rate / 10:
            node.error = timedelta(days=luck.choice([-365, -2, 2, 365]))
            self.struck["wrong clock"] += 1
        try:
            return call(node.fleet)
        except Crash:
            node.kill()
            node.error = timedelta()
            node.start()
        except CtrlC:
            pass
        except StoreError as error:
            assert error.cause == "a planted failure", error
        except InputError as error:
            assert node.error, error  # only a wrong clock is a cause to refuse these calls
        finally:
            node.fault, node.error = None, timedelta()
        return None

    def send(self):
        """Like any careful sender, it repeats a batch until it is acknowledged."""
        self.clock.advance(seconds=self.luck.randrange(60))
        batch = [
            {"agent": self.luck.choice(SENDERS), "outcome": "success", "id": f"sent-{n}", "at": self.clock.now}
            for n in range(len(self.sent), len(self.sent) + self.luck.choice([1, 1, 5, 60]))
        ]
        receipts = next(filter(None, (self.attempt(lambda fleet: fleet.record_many(batch)) for _ in range(100))), None)
        assert receipts, "the fleet takes no more outcomes"
        assert len({receipt.duplicate for receipt in receipts}) == 1, "part of a batch was stored"
        self.sent += batch

    def send_again(self):
        for report in self.luck.sample(self.sent, min(3, len(self.sent))):
            receipt = self.attempt(lambda fleet, report=report: fleet.record(**report))
            assert receipt is None or receipt.duplicate, f"{report['id']} was lost, or has counted twice"

    def restart(self):
        node = self.luck.choice(self.nodes)
        self.luck.choice([node.kill, node.fleet.close])()
        if self.luck.random() < 0.5:
            with closing(sqlite3.connect(self.path)) as db, db:
                db.execute("DELETE FROM snapshots")
        node.start()

    def prune(self):
        before = self.clock.now - timedelta(hours=self.luck.uniform(0.1, 10))
        pruning = self.attempt(lambda fleet: fleet.prune(before))
        self.struck["prune"] += bool(pruning and pruning.entries)

    def forget(self):
        name = f"leaver{len(self.forgotten)}x{self.luck.randrange(10**6)}"
        if self.attempt(lambda fleet: fleet.record_many([{"agent": name, "outcome": "failure", "lesson": name}] * 30)):
            self.attempt(lambda fleet: fleet.assign(among=[name]))
        if self.luck.random() < 0.5:
            self.clock.advance(hours=11)
            self.prune()
        with suppress(NotFoundError):
            if self.attempt(lambda fleet: fleet.forget(name)):
                self.forgotten.append(name)
                self.struck["forget"] += 1

    def check(self):
        fleet = self.nodes[0].fleet
        live = [state_of(node.fleet) for node in self.nodes]
        store = fleet._engine.store
        replayed = checkpoints.start_of(store).state
        for row in history.rows(store, Search(after=replayed.seq)):
            integrity.apply(replayed, codec.to_entry(row))
        expected = in_order(msgspec.to_builtins(replayed))
        assert all(state == expected for state in live), "a node's state is not what the log gives"
        assert (checked := fleet.verify()).ok, checked.problem
        for agent, count in Counter(report["agent"] for report in self.sent).items():
            counted = replayed.agents[agent].totals.tasks
            assert counted == count, f"{agent} has {counted} outcomes, and {count} were acknowledged"
        for name in self.forgotten:
            assert name not in str(expected) and not fleet.log(text=name), f"{name} is not forgotten"

    def heal(self):
        """People do only what no rule can: end a suspension, and reset trust that is gone."""
        fleet = self.luck.choice(self.nodes).fleet
        fleet.configure(policy={"preset": fleet.settings().policy.preset}, mode="enforce")
        for _ in range(3):
            self.clock.advance(hours=1)
            fleet.record("bystander", "cancelled")
        assert fleet.log(newest_first=True, limit=1)[0].at <= self.clock.now, "the fleet's time has not come back"
        for _ in range(400):
            self.clock.advance(minutes=20)
            if not (held := [each.agent for each in fleet.leaderboard() if not _is_free(fleet, each.agent)]):
                return
            for agent in held:
                with suppress(ConflictError):
                    _help_along(fleet, agent)
        raise AssertionError(f"no way back for {held}")


def _is_free(fleet, agent):
    return fleet.standing(agent).level == 0 and fleet.admit(agent, priority="P2", tokens=0).allowed


def _help_along(fleet, agent):
    standing = fleet.standing(agent)
    if standing.level == 6:
        fleet.lift(standing.penalty_id, actor="on-call")
    if standing.status == "critical":
        fleet.set_trust(agent, 50, actor="on-call")
    for _ in range(4):
        if (job := fleet.assign(priority="P3", difficulty="easy", among=[agent])).agent:
            fleet.record(agent, "success", task_id=job.task_id, quality=1)


def simulate(seed, steps):
    """Gives how often each kind of fault struck. A failure names its seed."""
    with TemporaryDirectory() as folder:
        simulation = Simulation(seed, folder)
        try:
            simulation.run(steps)
        except Exception as error:
            error.add_note(f'To see it again: make simulate-faults ARGS="--seed {seed} --steps {steps}"')
            raise
        finally:
            for node in simulation.nodes:
                node.kill()
    return simulation.struck


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, help="run this one alone")
    parser.add_argument("--steps", type=int, default=600)
    parser.add_argument("--minutes", type=float, default=10)
    options = parser.parse_args()
    struck, runs, end = Counter(), 0, time.monotonic() + 60 * options.minutes
    while not runs or (options.seed is None and time.monotonic() < end):
        struck += simulate(randbelow(10**9) if options.seed is None else options.seed, options.steps)
        runs += 1
    print(f"{runs} runs of {options.steps} steps passed, through: {dict(struck.most_common())}")
