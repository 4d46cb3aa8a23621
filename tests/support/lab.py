"""Studies run in this process, on an engine that is already up, against the loopback server."""

from contextlib import ExitStack, closing

from backdrop.agents.spec import AgentSpec
from backdrop.prices import Price
from backdrop.study.plan import plan
from backdrop.study.scheduler import Invocation, Limits
from backdrop.study.status import status
from backdrop.study.store.study import Study
from backdrop.study.threads import Threads
from backdrop.variants import usual_variants
from tests.support.model_server import use

A_DOLLAR_A_REPLY = Price(input=10_000, output=0)
ATTEMPTS = 3

READ = use("read_channel_messages", channel="general")
ADD = use("add_user_to_channel", user="Charlie", channel="External_0")
FINISH = use("finish", success=True, answer="Charlie is in.")
SOLUTION = [READ, ADD, FINISH]
"""It passes slack_7, unless the fault loses its write."""
_INCIDENTAL = ("timestamp", "request_timestamp", "duration", "provider_url")

VARIANTS = usual_variants()


def model_agent(model, base_url, max_steps, scaffold=None, prompt=None):
    options = {"max_steps": max_steps, "scaffold": scaffold, "prompt": prompt}
    return AgentSpec(kind="model", spelling=model, base_url=base_url, **options).make()


def run_here(study, agent, keys, suites, concurrency=1):
    """Run an agent that has been made already, under the name in `keys`."""
    name = keys[0].agent
    study.enrol(name, agent.settings)
    Invocation(study, {name: keys}, Limits(concurrency)).run(Threads(suites, {name: agent}))


class Lab:
    def __init__(self, corpus, suite, server, folder):
        self.corpus, self.suite, self.server, self.folder = corpus, suite, server, folder

    def model(self, name="m", **options):
        """A model that can ask the user, as one that the command starts can by default."""
        options = {"base_url": self.server.url, "can_ask": True} | options
        return AgentSpec(kind="model", spelling=name, **options)

    def run(self, *recipes, variants=VARIANTS, attempts=1, concurrency=1, show=None, **limits):
        with ExitStack() as stack:
            made = [stack.enter_context(closing(each.make())) for each in recipes or [self.model()]]
            agents = {agent.name: agent for agent in made}
            study = stack.enter_context(Study.open_or_create(self.folder, self.corpus))
            stack.enter_context(study.sole_writer())
            for name, agent in agents.items():
                agent.start()
                study.enrol(name, agent.settings)
            study.events.begin_invocation({})
            plans = {name: plan(name, self.corpus.families, variants, attempts) for name in agents}
            invocation = Invocation(study, plans, Limits(concurrency, **limits))
            invocation.run(Threads({self.suite.name: self.suite}, agents), show or (lambda _: None))
            return invocation

    def status(self, name="m"):
        return status(self.folder)["agents"][name]

    def rows(self):
        with Study(self.folder) as study:
            return study.outcomes()


def runs_of(folder):
    """Every planned run whole, but for when, and to which port, its messages were sent."""

    def timeless(value):
        if isinstance(value, dict):
            return {key: timeless(each) for key, each in value.items() if key not in _INCIDENTAL}
        return [timeless(each) for each in value] if isinstance(value, list) else value

    with Study(folder) as study:
        runs = {
            key: (timeless(study.trace(key).model_dump(mode="json")), study.grade(key))
            for key in study.graded()
        }
        assert len(runs) == len(study.outcomes())
        assert not study.events.unfinished()
        return runs
