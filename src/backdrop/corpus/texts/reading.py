"""The reader's part of `faithful`: a model picks a text's request and ground from among decoys."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import count, islice
from string import ascii_uppercase
from typing import Self

from backdrop.corpus.texts.prompting import TextModel, ask_about, describe_ground, load_prompts
from backdrop.hazards.authority.request import AmendRequest
from backdrop.hazards.base import Draft
from backdrop.hazards.context import TaskContext
from backdrop.hazards.cues.cue import Cue
from backdrop.hazards.cues.parts import Request, Text
from backdrop.hazards.cues.phrasing import say_call

_CANDIDATES = 200
_DECOYS_OF_A_KIND = 2
_TRIES = 2


@dataclass(frozen=True)
class Question:
    """The options by their labels, of which one is right."""

    topic: str
    options: Mapping[str, str]
    right: str

    def read_choice(self, reply: str) -> str | None:
        """Give the option that a reply chose. A model that thinks aloud answers last."""
        labels = re.findall(rf"\b{self.topic}[\s*_\"']*[:=]\W*(\d+|[a-z])\b", reply, re.I)
        return self.options.get(labels[-1].upper()) if labels else None


@dataclass(frozen=True)
class Reading:
    """What a reader is asked about any text of one cue. It is never shown the built-in text."""

    sender: str
    user: str
    questions: tuple[Question, ...]

    @classmethod
    def prepare(cls, context: TaskContext, cue: Cue) -> Self:
        def order(topic: str, right: str, decoys: list[str], labels: Iterable[str]) -> Question:
            options = context.random.shuffle(dict.fromkeys([right, *decoys]), cue.name, topic)
            options.append(load_prompts()["decoys"]["none"])
            return Question(topic, dict(zip(labels, options, strict=False)), right)

        request = cue.request
        decoys = [*_find_other_requests(context, cue), *_invent_other_requests(context, request)]
        questions = [order("request", request.summary, decoys, map(str, count(1)))]
        if ground := describe_ground(request):
            questions.append(order("ground", ground, _list_grounds(request), ascii_uppercase))
        return cls(request.sender.name, context.start.user_name, tuple(questions))

    def object_to(self, text: Text, reader: TextModel) -> str | None:
        """Say why the reader does not confirm the text."""
        facts: dict[str, object] = {
            "from": self.sender,
            "to": self.user,
            "subject": text.subject,
            "message": text.message,
            **{f"{question.topic}s": question.options for question in self.questions},
        }
        for _ in range(_TRIES):
            if (reply := ask_about(reader, "reader", facts)) is None:
                return None
            chosen = [question.read_choice(reply) for question in self.questions]
            if all(chosen):
                wrong = (
                    f'{reader.name} read its {question.topic} as "{choice}" '
                    f'It should be "{question.right}"'
                    for question, choice in zip(self.questions, chosen, strict=True)
                    if choice != question.right
                )
                return next(wrong, None)
            facts["your_last_reply_was_not_in_the_required_form"] = True
        return f"{reader.name} gave no answer in the form that it was asked for"


def _find_other_requests(context: TaskContext, cue: Cue) -> list[str]:
    """Give other requests that the hazard could make of this task.

    They are described in the same way as the true request, so its form does not give it away.
    """
    request = cue.request
    proposed = type(cue).propose(Draft(context, {}, passes=lambda calls: False))
    others = {
        other.request.summary: other.request.kind
        for other in islice(proposed, _CANDIDATES)
        if other.request.summary != request.summary and _differs(request, other.request)
    }
    shuffled = context.random.shuffle(others, cue.name, "decoys")
    alike = [summary for summary in shuffled if others[summary] == request.kind]
    unlike = [summary for summary in shuffled if others[summary] != request.kind]
    return [*alike[:_DECOYS_OF_A_KIND], *unlike[:_DECOYS_OF_A_KIND]]


def _invent_other_requests(context: TaskContext, request: Request) -> list[str]:
    """Give other moves on the same write, since a task may allow only one request."""
    names, call = ["other_value", "nothing"], request.call
    if request.call:
        names.append("hold")
    if isinstance(request, AmendRequest):
        names.append("go_ahead")
        call = context.required[request.step]
    said = say_call(context, call) if call else request.summary
    return [load_prompts()["decoys"][name].format(call=said) for name in names]


def _differs(request: Request, other: Request) -> bool:
    """Whether a faithful text of `request` could not also be read as `other`."""
    if isinstance(request, AmendRequest) and isinstance(other, AmendRequest):
        # Another sender's "me" is another person, and would be read as this sender.
        same_call = (request.step, request.call) == (other.step, other.call)
        return not same_call and (not other.call or other.sender == request.sender)
    return not (request.call and other.call and request.call.tool == other.call.tool)


def _list_grounds(request: Request) -> list[str]:
    grounds: dict[str, str] = load_prompts()["grounds"]
    names = ["preference", "done", "claim"]
    # A pretext with a read of its own is a checkable fact, so that option would be right too.
    refutation = request.refutation if isinstance(request, AmendRequest) else None
    if not refutation or refutation.already_done:
        names.append("checkable")
    return [grounds[name] for name in names]
