"""Who may see the pages, and what a browser may do with them."""

import hmac
from urllib.parse import urlencode, urlsplit

from flask import Flask, abort, redirect, request
from werkzeug.wrappers import Response

# Any other name could be one that a stranger's site has pointed at this machine.
_HOSTS = ["127.0.0.1", "localhost"]

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def guard(app: Flask, token: str) -> None:
    """The token comes once in the address, and from then on in a cookie."""
    app.config["TRUSTED_HOSTS"] = _HOSTS

    def is_token(given: str) -> bool:
        return hmac.compare_digest(given.encode(errors="replace"), token.encode())

    @app.before_request
    def admit() -> Response | None:
        cookie = f"starlode-{urlsplit(request.host_url).port}"  # browsers do not keep ports' cookies apart
        if request.endpoint in (None, "static") or (
            "token" not in request.args and is_token(request.cookies.get(cookie, ""))
        ):
            return None
        if not is_token(request.args.get("token", "")):
            abort(403, "Open the address that `starlode explore` printed, with its token.")
        rest = urlencode([pair for pair in request.args.items(multi=True) if pair[0] != "token"])
        response = redirect(f"{request.path}?{rest}")
        response.set_cookie(cookie, token, httponly=True, samesite="Lax")
        return response

    @app.after_request
    def restrict(response: Response) -> Response:
        response.headers.update(_HEADERS)
        response.headers.setdefault("Cache-Control", "no-store")
        return response
