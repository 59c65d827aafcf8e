"""The token, and the console's cookie that stands for it."""

import base64
import hmac

COOKIE = "lmstream_session"
SESSION_SECONDS = 7 * 24 * 3600


class Credentials:
    """Cookies are signed with the token: every replica takes them, and a new token ends them."""

    def __init__(self, token: str) -> None:
        self._token = token.encode()

    def is_token(self, offered: bytes) -> bool:
        return hmac.compare_digest(offered, self._token)

    def accepts_header(self, authorization: bytes) -> bool:
        """Take `Bearer T`, `Token T`, or Basic with any user and the password T."""
        scheme, _, value = authorization.partition(b" ")
        if scheme.lower() == b"basic":
            try:
                return self.is_token(base64.b64decode(value).partition(b":")[2])
            except ValueError:
                return False
        return scheme.lower() in (b"bearer", b"token") and self.is_token(value.strip())

    def new_session(self, now: float) -> str:
        expiry = str(int(now) + SESSION_SECONDS)
        return f"{expiry}.{self._signature(expiry)}"

    def accepts_session(self, cookie: str, now: float) -> bool:
        expiry, _, signature = cookie.partition(".")
        signed = hmac.compare_digest(signature.encode(), self._signature(expiry).encode())
        return signed and now < int(expiry)

    def _signature(self, expiry: str) -> str:
        return hmac.new(self._token, f"session until {expiry}".encode(), "sha256").hexdigest()
