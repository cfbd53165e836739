import pytest

from arena.checks import fitting_check
from arena.core import Output
from tests.support.grading import calling

LONG = "The parcel left our warehouse yesterday, and should be with you soon."


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        ([None, " "], None),
        (["billing", "Fraud", "not sure", "fraud", None], "label"),
        (["A", "B", "C"], "label"),
        ([True, False, True], "label"),
        ([0, 1] * 10, "label"),
        (["退款", "物流", "退款"], "label"),
        ([1, "2.5", "3/4", "$1,200"], "number"),
        (["48 m^2", "50 m^2"], "number"),
        ([f"{LONG * 2}\n#### {at}" for at in range(2)], "number"),
        ([*range(20), "#DIV/0!"], "number"),
        (["12 Main Street", "3 Oak Avenue"], "icontains"),
        (["02134", "02139"], "icontains"),
        (["Paris", "Rome", ["New York", "NYC"]], "icontains"),
        ([["billing", "refund"], ["fraud"]], None),
        ([{"name": "Ann"}, '{"name": "Bo"}'], "json"),
        (['[{"a": 1}]', []], "json"),
        ([{"name": "refund", "args": {"id": 1}}, []], "tool-call"),
        (["track", "refund", "track"], "tool-call"),
        ([f"{LONG} {at}" for at in range(9)], None),
        ([LONG] * 9, None),
        (["您的包裹昨天已经从我们的仓库发出", "我们已经收到您的退款申请并会尽快处理"], None),
        ([Output("billing"), Output("Billing."), Output("fraud"), Output("")], "label"),
        ([Output('["a", "b"]'), Output('```json\n{"a": 1}\n```')], "json"),
        ([Output(LONG), calling(("pay", "{}"))], "tool-call"),
        ([Output(f"{LONG} {at}") for at in range(9)], None),
    ],
)
def test_the_check_that_fits(values, kind):
    assert fitting_check(values, tools={"track", "refund"}) == kind
