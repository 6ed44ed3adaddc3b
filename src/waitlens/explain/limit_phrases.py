"""How a sentence names a limit and its use."""

from waitlens.explain.amounts import amount, number
from waitlens.explain.job_phrases import noun
from waitlens.explain.language import N_, _
from waitlens.explain.vocabulary import kind_name
from waitlens.model.resources import MODEL_PREFIX
from waitlens.model.stretch import RuleHit
from waitlens.model.units import HOUR, MINUTE

_IN_HOURS = 10 * HOUR  # a smaller budget reads better in minutes
SHARED_BY = {
    "tenant": N_("{amount} per tenant"),
    "owner": N_("{amount} per person"),
    "job": N_("{amount} per job"),
    "node": N_("{amount} per node"),
}


def of_limit(hit: RuleHit, value: float) -> str:
    """An amount of what the limit counts: "2 h100 GPUs", "100 GPU-minutes"."""
    resource = MODEL_PREFIX + hit.gpu_model if hit.gpu_model and hit.resource == "gpus" else hit.resource
    if hit.is_license:
        return number(value)
    if not hit.is_budget:
        return amount(value, resource)
    in_hours = max(hit.limit, hit.wanted) >= _IN_HOURS
    patterns = {
        "gpus": (_("{number} GPU-minutes"), _("{number} GPU-hours")),
        "cpus": (_("{number} CPU-minutes"), _("{number} CPU-hours")),
        "jobs": (_("{number} minutes of run time"), _("{number} hours of run time")),
    }.get(resource, (_("{number} minutes of {resource}"), _("{number} hours of {resource}")))
    figure = number(round(value / (HOUR if in_hours else MINUTE), 1))
    return patterns[in_hours].format(number=figure, resource=noun(resource))


def limit_name(hit: RuleHit) -> str:
    """ "QOS tier2's limit of 4 GPUs per person"."""
    size = of_limit(hit, hit.limit)
    if hit.is_license:
        pattern = _("the {amount} {rule} licences")
    elif hit.role == "cohort":  # its own amount is only a part of what it shares out
        pattern = _("the quota that cohort {rule} shares")
    elif hit.role == "lender":
        pattern, size = _("{kind} {rule}'s limit of {amount} to lend"), of_limit(hit, hit.lending_limit or 0)
    elif hit.measure == "spent":
        pattern = _("{kind} {rule}'s budget of {amount}")
    elif hit.borrowing_limit:
        pattern = _("{kind} {rule}'s limit of {amount} (and {borrowed} more to borrow)")
    else:
        pattern = _("{kind} {rule}'s limit of {amount}")
    size = _(SHARED_BY[hit.per]).format(amount=size) if hit.per in SHARED_BY else size
    return pattern.format(
        kind=kind_name(hit.kind), rule=hit.rule, amount=size, borrowed=number(hit.borrowing_limit or 0)
    )


def limit_blanks(hit: RuleHit) -> dict[str, str]:
    figures = {name: of_limit(hit, getattr(hit, name)) for name in ("used", "lent", "wanted", "available")}
    return figures | {"limit": limit_name(hit)}


def limit_use(hit: RuleHit, *, wanted_known: bool = True) -> str:
    """Its size and use, as a line of a table."""
    if hit.per in ("job", "node"):
        pattern = _("{limit}: {wanted} wanted") if wanted_known else "{limit}"
    elif hit.measure == "spent":
        pattern = _("{limit}: at least {used} spent, {wanted} wanted")
    elif hit.role == "lender":  # its own use says nothing of what it has lent
        pattern = _("{limit}: {available} left, {wanted} wanted")
    elif hit.lent:
        pattern = _("{limit}: {used} in use, {lent} lent out, {wanted} wanted")
    else:
        pattern = _("{limit}: {used} in use, {wanted} wanted")
    return pattern.format(**limit_blanks(hit))
