"""The page that a notice links to. It is the same for every link, and decides through the API."""

from importlib.resources import files

from fastapi import APIRouter, Response

_FOLDER = files("noema_gateway") / "approval_page"
_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}

router = APIRouter(include_in_schema=False)


def _serve(path: str, name: str, media_type: str) -> None:
    content = (_FOLDER / name).read_bytes()

    @router.get(path)
    async def file() -> Response:
        return Response(content, media_type=media_type, headers=_HEADERS)


_serve("/approvals/{mind}/{id}", "page.html", "text/html")
_serve("/approvals/page.js", "page.js", "text/javascript")
_serve("/approvals/page.css", "page.css", "text/css")
