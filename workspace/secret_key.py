"""The key that signs cookies and recovery links."""

import secrets

from filelock import FileLock

from modelcore.common.errors import refusal
from workspace.store import Store

_BYTES = 32
LOCAL_OWNER, NAMED_OWNER = "local", "user-"  # these owners need no cookie
_A_VISITORS_WORK = f"""
SELECT 1 FROM (SELECT owner FROM uploads UNION SELECT owner FROM fits UNION SELECT owner FROM scenarios)
WHERE owner != '{LOCAL_OWNER}' AND owner NOT LIKE '{NAMED_OWNER}%' LIMIT 1
"""


def secret_key(store: Store) -> bytes:
    """A lost key is made anew, unless that would shut a visitor out of their work."""
    path = store.folder / "secret.key"
    with FileLock(store.folder / "secret.lock"):
        if not path.exists() or path.stat().st_size < _BYTES:
            if store.query(_A_VISITORS_WORK):
                raise refusal(
                    f"{path} is missing or cut short, and visitors' cookies and recovery links work only with it.",
                    f"Restore it from a backup. Or write {_BYTES} random bytes into it, after which no visitor can "
                    "reach their earlier work.",
                )
            with store.writing(path) as file:
                file.write(secrets.token_bytes(_BYTES))
    return path.read_bytes()
