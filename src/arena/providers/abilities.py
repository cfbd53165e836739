"""What a request needs of a model, and whether the model and its provider can do it."""

from arena.core import Case, JsonSchema
from arena.providers.errors import UnsupportedError
from arena.providers.models import Model, Request
from arena.providers.wire.formats import WireFormat

# The features that are not called by the name of the parameter that asks for them.
_ASKED_BY = {
    "images": ("messages", "an image_url part"),
    "documents": ("messages", "a PDF"),
    "response_format": ("response_format", "a response_format of type json_object"),
    "structured_outputs": ("response_format", "a response_format of type json_schema"),
}


def needs(case: Case) -> list[str]:
    """In the words of `Model.lacks`."""
    features = {
        "images": bool(case.images),
        "documents": bool(case.documents),
        "tools": bool(case.tools),
        "tool_choice": case.tool_choice is not None,
        "response_format": case.json_output == "object",
        "structured_outputs": isinstance(case.json_output, JsonSchema),
    }
    return [feature for feature, is_needed in features.items() if is_needed] + list(case.sampling)


def lacking(wire: WireFormat, model: Model) -> set[str]:
    return {*model.lacks, *wire.lacks}


def check_abilities(wire: WireFormat, request: Request) -> None:
    """What no catalog rules out is passed on, for the provider to accept or refuse."""
    model, lacks = request.model, lacking(wire, request.model)
    if not model.offers(request.effort):
        offer = f"It offers {', '.join(model.efforts)}." if model.efforts else "It offers no choice."
        message = f'{model.id} does not take the reasoning_effort "{request.effort}". {offer}'
        raise UnsupportedError(message, "reasoning_effort")
    for feature in needs(request.case):
        if feature in lacks:
            parameter, what = _ASKED_BY.get(feature, (feature, feature))
            raise UnsupportedError(f"{model.id} does not take {what}.", parameter)
    wire.check(request)
