"""The Router page."""

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse

from arena.endpoint import AUTO
from arena.leaderboard import words
from arena.rendering.charts import trade_off_chart
from arena.routing import basis_in_words
from arena.routing.report import QUALITY_MEANS, saving_in_words
from arena.web.context import CurrentWorkspace, Viewer
from arena.web.sessions import public_address
from arena.web.templating import page

router = APIRouter()


@router.get("/router", include_in_schema=False)
async def router_page(request: Request, workspace: CurrentWorkspace, viewer: Viewer) -> HTMLResponse:
    backtest = await workspace.router.backtest()
    strongest = backtest.strongest
    traffic = await workspace.usage.routed_traffic(
        None if viewer.is_admin else viewer.id, strongest.price if strongest else None
    )
    saving = float(1 - traffic.cost / traffic.cost_otherwise) if traffic.cost_otherwise else None
    return page(
        request,
        "router.html",
        backtest=backtest,
        basis=basis_in_words(backtest.basis),
        quality_means=QUALITY_MEANS,
        trade=workspace.settings.router.quality_trade,
        traffic=traffic,
        traffic_saving=saving_in_words(saving) if saving else None,
        base_url=f"{public_address(request, workspace.settings)}/v1",
        is_team=workspace.settings.is_team,
        sees_all=viewer.is_admin,
        auto=AUTO,
        words=words,
        trade_off_chart=trade_off_chart,
    )
