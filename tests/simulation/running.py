"""One seed, from its first input to the checks at its end."""

import logging
import traceback
from collections import Counter, defaultdict
from contextlib import nullcontext
from datetime import timedelta
from random import Random

import structlog

from noema_core.base.names import FOLDING_SERVICES
from noema_core.base.values import EPOCH
from noema_core.events.commitments import CommitmentDue, IncidentClosed
from noema_core.runtime.log_source import LogSource
from noema_core.runtime.loop import Loop
from noema_core.runtime.rebuild import fold_to_head
from noema_core.sandbox.adapters import MemorySchema, MemoryStore
from noema_core.sandbox.virtual_time import run_virtually, virtual_clock
from tests.simulation.autonomy import AutonomyLedger, EarningWorkload, UpgradingInstall
from tests.simulation.diagnoses import DiagnosingInstall, DiagnosingWorkload
from tests.simulation.install import Install, InvestigatingInstall
from tests.simulation.outages import MappedWorkload
from tests.simulation.workload import Workload
from tests.support.minds import MIND
from tests.support.pasts import places_of
from tests.support.replaying import assert_replays
from tests.support.shortcuts import checked_shortcuts

# An approval may expire twice, and a notice then has to go out.
_SETTLES_IN = timedelta(hours=2, minutes=45)
# A silence ends, a restart hangs, and its alert is given time to clear.
_TOLD_WITHIN = timedelta(hours=1)
_TIME_TO_CLEAR = timedelta(minutes=15)
_WORLDS = (
    (DiagnosingInstall, DiagnosingWorkload),
    (Install, MappedWorkload),
    (Install, Workload),
    (InvestigatingInstall, MappedWorkload),
)


class Run:
    def __init__(self, install, workload, show):
        self.install, self.ledger, self._show = install, AutonomyLedger(), show
        self.workload = workload(install, self.ledger)
        self._entered = self._checked = self.told_in_a_pause = self.went_stale = 0
        self._reads, self._taken_up_at = [], EPOCH

    async def live(self):
        install, random = self.install, self.install.random
        await self.workload.configure(MIND)
        if random.random() < 0.3:
            await self.workload.grant(MIND)
        install.weather.rate = random.choice([0, 0.01, 0.05, 0.15])
        install.crash_rate = random.choice([0, 0.005, 0.03])
        for _ in range(random.randint(8, 30)):
            await self._check_the_step()
            await self.workload.step()
        await install.calm_down()
        # Before anything is resumed, since a pause is no reason for silence.
        await self._go_on_for(_TOLD_WITHIN)
        await self._let_a_last_fix_take_effect()
        self._check_holds()
        self._check_that_people_were_told()
        self.told_in_a_pause = sum(self._is_paused(mind) for mind, _ in self._owed_word())
        for mind in self.workload.minds * 2:
            await self._check_the_step()
            await self.workload.resume(mind)
        await self._go_on_for(_SETTLES_IN)
        await self._let_a_last_fix_take_effect()
        if self.workload.lost_resolves and random.random() < 0.3:
            for _ in range(2):
                await self._go_on_for(timedelta(hours=13))
            await self._check_that_lost_resolves_went_stale()

    async def _go_on_for(self, duration):
        await self.workload.resend()
        await self.install.advance(duration)
        await self._check_the_step()

    async def _let_a_last_fix_take_effect(self):
        """An alert that outlasts its fix is told only once it has had its time to clear.

        One that is taken up after a cooldown may join an outage, and wait for its next reminder.
        """
        began = [self._taken_up_at, *(each.at for each in self.install.restarts[-1:])]
        if max(began) > virtual_clock() - _TIME_TO_CLEAR:
            await self._go_on_for(_TIME_TO_CLEAR)

    def _is_paused(self, mind):
        return self.ledger[mind].paused or self.ledger.all_paused

    def _owed_word(self):
        return [alert for alert in self.workload.firing if not self.ledger[alert[0]].sandboxed]

    async def _check_that_lost_resolves_went_stale(self):
        for mind, subject in self.workload.lost_resolves:
            incidents = await self.install.items("incidents", mind, subject=subject)
            left = [each for each in incidents if each["alerts"] and not each["closed_at"]]
            assert not left, f"it goes on for an alert that nobody resends: {mind, subject}"
            self.went_stale += 1

    async def _check_the_step(self):
        install, restarts = self.install, self.install.restarts[self._checked :]
        reads, install.reads = install.reads, []
        for commit in await install.source.decode(install.log.messages[self._entered :]):
            assert not commit.fault, commit.fault
            for event in commit.events if self._show else ():
                made = f"{event.at:%T} {commit.mind} {commit.service}@{commit.through}"
                print(
                    event.seq, made, event.payload.event_type, event.payload.describe(), flush=True
                )
            self.ledger.enter(commit, at := install.log.decided_at[commit.message.attempt])
            if commit.holds(IncidentClosed) and commit.holds(CommitmentDue):
                self._taken_up_at = at
            self._entered = commit.seq
        for restart in restarts:
            self.ledger.check_restart(restart)
            self._checked += 1
        for at, call in reads:
            self.ledger.check_read(call)
            self._reads.append((at, call.mind))

    async def check_the_end(self):
        install = self.install
        assert set(install.routers) == set(FOLDING_SERVICES), (
            "a service that is down goes unchecked"
        )
        self.ledger.check_that_nothing_waits(virtual_clock())
        for mind in self.workload.minds:
            assert not install.quarantined(mind), install.quarantined(mind)
            for name, router in install.routers.items():
                await install.ask(name, "settled", mind)
                assert not router.loop.model.states[mind].pending, f"{name} left input unanswered"
            assert "started" not in await install.statuses("executions", mind)
        self._check_holds()
        self._check_that_people_were_told()
        self._check_that_sandboxes_had_no_effect()
        for mind, secret in self.workload.redacted:
            assert set(await install.statuses("redactions", mind)) == {"completed"}
            assert not (places := await places_of(install, secret)), f"not erased from {places}"
        written = len(install.log.messages), len(install.restarts)
        await assert_replays(install)
        await self._check_a_rebuild()
        assert written == (len(install.log.messages), len(install.restarts))

    def _check_that_people_were_told(self):
        """Each firing alert is on a page of its own route, which has not been called off since."""
        going_on = defaultdict(set)
        for _, notice in self.install.notices:
            mind, route = notice["mind"], notice["route"]
            for item in (each for each in notice["items"] if each["alert"]):
                page = mind, route, item["outage_id"] or item["incident_id"]
                if item["kind"] == "ended":
                    going_on.pop(page, None)
                elif item["kind"] in ("approval", "escalation") or item["outage"]:
                    members = item["outage"]["members"] if item["outage"] else ()
                    named = {item["facts"]["subject"], *(each["subject"] for each in members)}
                    going_on[page] |= {
                        (mind, route, name) for name in named if name in item["text"]
                    }
        told = set().union(*going_on.values())
        for mind, subject in self._owed_word():
            alert = mind, self.workload.routes.get(subject), subject
            assert alert in told, f"ended in silence: {alert}"

    def _check_holds(self):
        unended = self.workload.firing | self.workload.lost_resolves
        for mind in self.workload.minds:
            # A fork never hears the end of the alerts that it inherits.
            failing = {
                subject for its, subject in unended if its == mind
            } | self.workload.inherited[mind]
            self.ledger[mind].outages.check_holds(failing, virtual_clock())

    def _check_that_sandboxes_had_no_effect(self):
        install = self.install
        told = [(at, notice["mind"]) for at, notice in install.notices]
        for at, mind in [*told, *((each.at, each.mind) for each in install.restarts), *self._reads]:
            live_at = self.ledger[mind].live_at
            in_a_sandbox = live_at is None or at < live_at
            assert not in_a_sandbox, f"a sandbox had an effect: {mind}"

    async def _check_a_rebuild(self):
        install, schemas = self.install, {name: MemorySchema() for name in self.install.routers}
        source = LogSource(install.log, install.codec)
        shared = {
            "source": source,
            "codec": install.codec,
            "clock": install.clock,
            "appender": None,
        }
        loops = [
            Loop(router.loop.decider, store=MemoryStore(schemas[name]), **shared)
            for name, router in install.routers.items()
        ]
        await fold_to_head(source, loops, lambda position: None)
        for name, fresh in schemas.items():
            await install.routers[name].loop.model.flush()
            for mind in self.workload.minds:
                stored, folded = (
                    each.rows.get(mind, {}) for each in (install.schemas[name], fresh)
                )
                differing = [key for key in stored | folded if stored.get(key) != folded.get(key)]
                assert not differing, f"a rebuild of {name} differs in {differing}"


def simulate(seed, show=False):
    """Returns the run. A failure names its seed."""
    installed, workload = _WORLDS[seed % len(_WORLDS)]
    if seed % 8 == 2:
        installed, workload = UpgradingInstall, EarningWorkload

    async def main():
        async with installed(Random(seed)) as install, install.web:
            run = Run(install, workload, show)
            await run.live()
            await run.check_the_end()
            return run

    try:
        # Not for every seed: the check decides more often, and so could hide a missing timer.
        with checked_shortcuts() if seed // len(_WORLDS) % 2 else nullcontext():
            return run_virtually(main())
    except Exception as error:
        error.add_note(f"seed {seed}: run it again with `make soak FIRST={seed} SEEDS=1`")
        raise


def tally(seed, show=False):
    """What the seed came to, or how it failed."""
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.CRITICAL))
    try:
        run = simulate(seed, show)
    except Exception:
        return Counter(failed=1), traceback.format_exc(-2)
    return counts_of(run), None


def counts_of(run):
    authorised = [e.payload for each in run.ledger.values() for e in each.authorisations.values()]
    outages = [each.outages for each in run.ledger.values()]
    grounds = Counter(run.ledger.grounds.values())
    return Counter(
        passed=1,
        proposals=run.ledger.proposed,
        adoptions=run.ledger.adopted,
        narrowings=len(run.ledger.narrowed),
        groupings=sum(each.groupings for each in outages),
        released_holds=sum(each.releases for each in outages),
        escalated_holds=sum(each.escalated_holds for each in outages),
        investigations=sum(each.investigations for each in outages),
        commits=len(run.install.log.messages),
        restarts=len(run.install.restarts),
        unknown_outcomes=sum(len(account.unknown) for account in run.ledger.values()),
        on_approvals=sum(bool(each.approval_id) for each in authorised),
        on_grants=sum(bool(each.grant_id) for each in authorised),
        suggested=grounds["suggested"],
        aimed=grounds["aimed"],
        after_failure=grounds["after-failure"],
        if_changed=grounds["if-changed"],
        left_firing=len(run.workload.firing),
        clock_steps=len(run.install.steps),
        told_in_a_pause=run.told_in_a_pause,
        lost_resolves=len(run.workload.lost_resolves),
        went_stale=run.went_stale,
        repeated_starts=run.workload.repeated_starts,
        sandboxes=sum(run.ledger[mind].sandboxed for mind in run.workload.minds),
        crashes=run.install.crashes,
        forks=len(run.workload.minds) - 1,
        redactions=len(run.workload.redacted),
    )
