"""What a switch would save at list prices, where Arena has not measured both costs."""

from dataclasses import replace

from arena.calls import ModelDirectory
from arena.leaderboard.standings import Leaderboard
from arena.leaderboard.switch import Switch
from arena.money import dollars
from arena.providers import Usage
from arena.words import percent_less

_USUAL_CALL = Usage(input_tokens=250, output_tokens=650)


async def with_estimated_saving(switch: Switch, board: Leaderboard, directory: ModelDirectory) -> Switch:
    """Both sides are priced alike, since a measured cost and an assumed one do not compare."""
    rivals = (switch.current, switch.candidate)
    if switch.saving_per_1000 is not None or not all(rival.provider for rival in rivals):
        return switch
    # One that answered here and still has no cost is booked at its worst case, and not at its list price.
    figures = [board.figures_of(rival) for rival in rivals]
    if any(its.cost_per_1000 is None and its.calls > its.failures for its in figures):
        return switch
    catalog = await directory.snapshot(rivals)
    models = [catalog.model_of(rival) for rival in rivals]
    was, would_be = (model.price.cost(_USUAL_CALL) if model and model.price else None for model in models)
    # At one price, only the lengths of the answers could make a difference.
    if was is None or would_be is None or was == would_be:
        return switch
    saving = 1000 * (was - would_be)
    if saving > 0:
        change = f"save about {dollars(saving)} per 1,000 answers ({percent_less(would_be, was)}%)"
    else:
        change = f"cost about {dollars(-saving)} more per 1,000 answers"
    money = (
        f"At list prices, switching would {change}. That is an estimate, for {_USUAL_CALL.input_tokens} "
        f"tokens in and {_USUAL_CALL.output_tokens} out: Arena has not measured both costs."
    )
    return replace(switch, saving_per_1000=saving, money=money, saving_is_estimated=True)
