"""A real Label Studio on loopback, with its telemetry and version checks off."""

import os
import secrets
import subprocess
from contextlib import contextmanager, suppress

import httpx

from tests.servers import free_port
from tests.system.rig import eventually

SETTINGS = {
    "COLLECT_ANALYTICS": "false",
    "LATEST_VERSION_CHECK": "false",
    "SENTRY_DSN": "",
    "FRONTEND_SENTRY_DSN": "",
    # By default Label Studio calls no private address, and lmstream is on loopback.
    "ML_BLOCK_LOCAL_IP": "false",
    "SSRF_PROTECTION_ENABLED": "false",
}


@contextmanager
def label_studio(program, folder):
    """Yield a client of its API, signed in as its first user."""
    port, token = free_port(), secrets.token_hex(20)
    command = [
        *(program, "start", "--no-browser", "--data-dir", folder / "data"),
        *("--internal-host", "127.0.0.1", "--port", str(port), "--enable-legacy-api-token"),
        *("--username", "tester@example.org", "--password", secrets.token_hex(8)),
        *("--user-token", token),
    ]
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder)} | SETTINGS
    log = folder / "label-studio.log"
    client = httpx.Client(
        base_url=f"http://127.0.0.1:{port}/api",
        headers={"authorization": f"Token {token}"},
        timeout=120,
        trust_env=False,
    )
    with log.open("w") as output, client:
        server = subprocess.Popen(command, env=environment, stdout=output, stderr=output)

        def answering():
            assert server.poll() is None, log.read_text()
            with suppress(httpx.TransportError):
                return client.get("/projects/").is_success

        try:
            eventually(answering, 600)
            yield Studio(client, token)
        finally:
            server.terminate()
            server.wait()


class Studio:
    def __init__(self, client, token):
        self._client, self.token = client, token

    def __call__(self, method, path, body=None):
        answer = self._client.request(method, path, json=body)
        assert answer.is_success, answer.text
        return answer.json() if answer.content else None


def chosen(*labels):
    region = {"from_name": "topic", "to_name": "page", "type": "choices"}
    return {"result": [region | {"value": {"choices": list(labels)}}]}
