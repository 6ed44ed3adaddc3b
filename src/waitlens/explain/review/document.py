"""The JSON of a review, a comparison and a post-mortem: their fields, with the words for each part."""

from functools import partial
from typing import Any

from waitlens.explain import findings
from waitlens.explain.causes import words
from waitlens.explain.diagnosis.document import job
from waitlens.explain.diagnosis.summary import summary
from waitlens.explain.documents import fields, plain
from waitlens.explain.figures import unit_name
from waitlens.explain.language import _
from waitlens.explain.replay.effects import window_document
from waitlens.explain.review import actions, compare, episodes, opening, rules
from waitlens.explain.review.names import group_name
from waitlens.explain.vocabulary import ASSUMPTIONS, COVERAGE
from waitlens.findings.actions.capacity import Capacity
from waitlens.findings.actions.preemption_or_shares import Choice
from waitlens.findings.finding import Found
from waitlens.model.data import Data
from waitlens.review.changes import Change
from waitlens.review.compare import Comparison, GroupMeasure
from waitlens.review.coverage import Source
from waitlens.review.episodes import Episode
from waitlens.review.jobs import WorstWait
from waitlens.review.postmortem import PostMortem
from waitlens.review.review import Review
from waitlens.review.rules import Rule, Rules
from waitlens.review.sharing import Fairness, QuotaUse
from waitlens.review.waits import Group
from waitlens.store.reads.review.jobs import Assumed
from waitlens.store.reads.review.state import Held
from waitlens.store.reads.review.triggers import Trigger
from waitlens.store.reads.selection import CauseTime


def document(found: Review | Comparison | PostMortem, **about: object) -> dict[str, Any]:
    return {"schema_version": 1, **about, **plain(found, partial(_told, unit=found.unit))}


def _told(part: Data, unit: str) -> object:
    but = partial(fields, part)
    match part:
        case Review(plan=plan):
            return but(
                "plan",
                unit=unit_name(unit),
                summary=opening.summary(part),
                headlines=[opening.headline(part, each) for each in part.headlines],
                actions=[actions.action(plan, each) for each in plan.actions],
                replay=plan.replayed and window_document(plan.replayed, plan.is_partial),
                capacity=plan.capacity,
                preemption_or_shares=plan.choice,
            )
        case PostMortem():
            return but(
                unit=unit_name(unit), summary=episodes.post_mortem(part), reference=part.reference or {}
            )
        case Comparison():
            said = {
                "summary": compare.summary(part),
                "notes": [*compare.notes(part)],
                "rollback": compare.rollback(part),
            }
            return but(unit=unit_name(unit), verdict=part.verdict, **said)
        case Capacity():
            said = {"summary": actions.hardware_answer(part), "evidence": [*actions.hardware_evidence(part)]}
            options = actions.hardware_options(part)
            return {
                "answer": part.answer,
                **said,
                "target_wait": part.target,
                "sustained": part.sustained,
                "options": options,
            }
        case Choice():
            replayed = {name: actions.outcome(trial) for name, trial in part.trials.items()}
            return {
                "answer": part.answer,
                "summary": actions.choice_summary(part),
                "factors": actions.factors(part),
                "replayed": replayed,
            }
        case Change(noted=noted, comparison=compared):
            source, rollback = "settings" if noted else "logs", compared and compare.rollback(compared)
            return but(
                "parts",
                "noted",
                what=rules.what_changed(part),
                why=noted and noted.why,
                source=source,
                rollback=rollback,
            )
        case Found():
            return findings.explained(part)
        case WorstWait(diagnosis=found):
            jobs = {"job": job(found.life), "normal_job": found.reference and job(found.reference.life)}
            cause = found.delay and found.delay.cause
            return but("diagnosis", "job_key", "job_id", **jobs, cause=cause, summary=summary(found))
        case Trigger():
            return episodes.trigger(part, unit)
        case Episode():
            return but(summary=episodes.episode(part))
        case Rules():
            return but(scheduling=rules.scheduling(part))
        case Rule():
            return but("versions", kind=rules.kind(part), says=rules.says(part))
        case QuotaUse():
            return but("whose", **{"for": rules.holders(part.whose) or None})
        case Group() | GroupMeasure() | Held() | Fairness():
            return but(name=group_name(part.name, unit))
        case CauseTime():
            return but(meaning=_(words(part.cause).meaning))
        case Source():
            return but(about=_(COVERAGE[part.what]))
        case Assumed():
            return but(says=_(ASSUMPTIONS[part.name]))
    return but()
