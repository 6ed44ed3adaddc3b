"""The job would have fitted with reserved nodes, or its own reservation had not begun."""

from waitlens.diagnosis.delay import Delay
from waitlens.explain.amounts import duration, listing
from waitlens.explain.causes import advising
from waitlens.explain.causes.entry import Advice, CauseWords, Do, Futile
from waitlens.explain.job_phrases import clock, record
from waitlens.explain.language import N_, _, sentences
from waitlens.model.fixes import Fix


def _sentence(delay: Delay) -> str:
    one = delay.reservation
    users = one and (one.tenants or one.owners)
    if not delay.rule:
        return sentences(_("Kept off its nodes by a reservation."), record(delay))
    if delay.why == "reservation_not_begun":
        pattern = (
            _("Held until {time}, the start of its own reservation {rule}.")
            if one
            else _("Held until the start of its own reservation {rule}.")
        )
    elif one and one.floats_by:
        pattern = _("Its time limit runs into reservation {rule}, which always lies {ahead} ahead.")
    elif delay.reservation_is_ahead and delay.time_limit:
        pattern = _("Its time limit of {limit} runs into reservation {rule}, from {time}.")
    elif delay.reservation_is_ahead:
        pattern = _("Its time limit runs into reservation {rule}, from {time}.")
    elif one and one.maintenance:
        pattern = _("Kept off its nodes by reservation {rule}, for maintenance.")
    else:
        pattern = (
            _("Kept off its nodes by reservation {rule}, for {users}.")
            if users
            else _("Kept off its nodes by reservation {rule}.")
        )
    return pattern.format(
        rule=delay.rule,
        time=one and clock(delay.life, one.began_at),
        ahead=duration((one and one.floats_by) or 0),
        limit=duration(delay.time_limit or 0),
        users=listing(users or [], 3),
    )


def _advice(delay: Delay) -> Advice:
    one = delay.reservation
    if delay.why == "reservation_not_begun":
        yield Do("owner", _("Submit it without the reservation, if it should run sooner."))
        yield from advising.not_competing(delay)
        return
    if one and delay.reservation_is_ahead:
        action = _(
            "Ask for a time limit of {limit} or less, if that is enough: it would end before the reservation."
        )
        yield from advising.shorter(delay, one.floats_by or advising.time_until(delay, one.began_at), action)
    if one is None:
        yield Do("platform", _("Look up which reservation covers its nodes."), None, Fix("show_reservations"))
    elif one.maintenance:
        yield Do(
            "platform",
            _("Keep the maintenance {rule} to the nodes and the time that it needs.").format(rule=one.name),
        )
    else:
        fix = Fix("join_reservation", (one.name,), before="tenants" if one.tenants else "owners")
        action = _("Let it use reservation {rule} while that is idle, or shrink the reservation.").format(
            rule=one.name
        )
        yield Do("platform", action, "reservation", None if delay.reservation_is_ahead else fix)
    if delay.is_whole_wait:
        yield Futile(_("Higher priority"), _("reserved nodes are closed to it at any rank"), "priority")


WORDS = CauseWords(
    title=N_("Reserved capacity"),
    meaning=N_("the nodes were reserved"),
    whose=N_("The site had set its nodes aside."),
    link=N_("{job} was kept out for {took} by reservation {rule}"),
    remedy="Shrink it or lend it out; or ask for a time limit that ends before it",
    sentence=_sentence,
    advice=_advice,
    colour="#882255",
    hatching="-",
)
