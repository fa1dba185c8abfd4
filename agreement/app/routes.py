"""The addresses behind the guard. A change is answered with the page as it now stands."""

import secrets
from collections.abc import Callable
from functools import partial
from pathlib import Path

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, HTMLResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from agreement.app import view
from agreement.app.workspace import Workspace
from agreement.core import RatingsError, atomic_path

_Action = Callable[[Workspace, str, str], object]

# What a control may ask for. Each takes the control's key and value. These can be undone.
_CHANGES: dict[str, _Action] = {
    "answer": lambda tab, key, value: tab.answer(key),
    "forget": lambda tab, key, value: tab.forget(),
    "role": lambda tab, key, value: tab.choices.roles.update({key: value}),
    "option": lambda tab, key, value: tab.choices.set_option(key, value),
    "scale": lambda tab, key, value: tab.choices.set_named("scale", key, value),
    "higher": lambda tab, key, value: tab.choices.set_named("higher", key, value),
    "positive": lambda tab, key, value: tab.choices.set_named("positive", key, value),
    "judge_scale": lambda tab, key, value: tab.choices.set_named("judge_scale", key, value),
    "job": lambda tab, key, value: tab.editor().set_job(key, value),
    "mark": lambda tab, key, value: tab.editor().mark(key, value),
    "layout": lambda tab, key, value: tab.editor().set_option(key, value),
    "split": lambda tab, key, value: tab.editor().set_entry("split", key, value),
    "where": lambda tab, key, value: tab.editor().set_entry("where", key, value),
    "filter": lambda tab, key, value: tab.editor().filter_by(value),
    "rename": lambda tab, key, value: tab.editor().rename(key, value),
    "rater_name": lambda tab, key, value: tab.editor().name_rater(value),
    "reset": lambda tab, key, value: tab.editor().reset(),
}
_OTHERS: dict[str, _Action] = {
    "look": lambda tab, key, value: None,
    "demo": lambda tab, key, value: tab.use_demo(),
    "remove": lambda tab, key, value: tab.remove(key),
    "show": lambda tab, key, value: tab.show(value),
    "together": lambda tab, key, value: setattr(tab.selection, "is_apart", not value),
    "undo": lambda tab, key, value: tab.undo(),
    "setting": lambda tab, key, value: tab.settings.update({key: value.strip()}),
    "go": lambda tab, key, value: tab.go(key),
    "start": lambda tab, key, value: tab.start(),
    "cancel": lambda tab, key, value: tab.cancel(),
}


def perform(tab: Workspace, action: str, key: str = "", value: str = "") -> None:
    try:
        if action in _CHANGES:
            tab.change(lambda: _CHANGES[action](tab, key, value))
        else:
            _OTHERS[action](tab, key, value)
    except RatingsError as error:
        tab.refused = list(error.faults)


def routes(folder: Path, tabs: dict[str, Workspace]) -> Starlette:
    """Each open tab is kept in `tabs`, and its files in a folder of its own inside `folder`."""

    def tab_of(request: Request) -> Workspace:
        if (tab := tabs.get(request.path_params["tab"])) is None:
            raise HTTPException(410)
        return tab

    def opening(request: Request) -> Response:
        name = secrets.token_hex(12)
        return HTMLResponse(view.whole_page(tabs.setdefault(name, Workspace(folder / name))))

    async def act(request: Request) -> Response:
        tab, asked = tab_of(request), await request.json()
        if asked["action"] not in _CHANGES | _OTHERS:
            raise HTTPException(400)
        return await run_in_threadpool(
            _after, tab, partial(perform, tab, asked["action"], asked["key"], asked["value"])
        )

    async def upload(request: Request) -> Response:
        tab, name = tab_of(request), request.query_params["name"]
        try:
            place = tab.place_for(name, int(request.headers["content-length"]))
            with atomic_path(place) as scratch, scratch.open("wb") as file:
                async for piece in request.stream():
                    file.write(piece)
        except ClientDisconnect:
            return Response(status_code=400)
        except RatingsError as error:
            return await run_in_threadpool(_after, tab, partial(tab.refused.extend, error.faults))
        return await run_in_threadpool(_after, tab, lambda: tab.add(name))

    def download(request: Request) -> Response:
        if (path := tab_of(request).hand_out(request.path_params["name"])) is None:
            raise HTTPException(404)
        return FileResponse(path)

    def leave(request: Request) -> Response:
        if tab := tabs.pop(request.path_params["tab"], None):
            tab.close()
        return Response(status_code=204)

    return Starlette(
        routes=[
            Route("/", opening),
            Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
            Route("/{tab}/act", act, methods=["POST"]),
            Route("/{tab}/upload", upload, methods=["PUT"]),
            Route("/{tab}/leave", leave, methods=["POST"]),
            Route("/{tab}/files/{name}", download),
        ]
    )


def _after(tab: Workspace, change: Callable[[], object]) -> Response:
    with tab.lock:
        change()
        return HTMLResponse(view.current_step(tab))
