"""Trades the token for a cookie."""

import re
import time

from fastapi import APIRouter, Request, Response

from lmstreamd.web.console.forms import Form
from lmstreamd.web.console.rendering import redirect, render
from lmstreamd.web.credentials import COOKIE, SESSION_SECONDS, Credentials
from lmstreamd.web.guard import SIGN_IN

# Browsers read "//host" and "/\host" as another site, and drop tabs and newlines first.
_OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")

router = APIRouter()


@router.get(SIGN_IN)
def ask(request: Request) -> Response:
    return render(request, "sign_in.html", wrong=False)


@router.post(SIGN_IN)
def sign_in(request: Request, form: Form, next: str = "/") -> Response:
    credentials: Credentials = request.app.state.credentials
    if not credentials.is_token(form.get("token", "").strip().encode()):
        return render(request, "sign_in.html", status=401, wrong=True)
    response = redirect(next if _OWN_PATH.fullmatch(next) else "/")
    response.set_cookie(
        COOKIE,
        credentials.new_session(time.time()),
        max_age=SESSION_SECONDS,
        httponly=True,
        samesite="lax",
        # Behind a proxy that ends TLS, only the browser knows the scheme.
        secure=request.headers.get("origin", "").startswith("https:"),
    )
    return response


@router.post("/sign-out")
def sign_out() -> Response:
    response = redirect(SIGN_IN)
    response.delete_cookie(COOKIE)
    return response
