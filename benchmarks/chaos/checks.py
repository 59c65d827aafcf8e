"""What must hold after a run. Each check gives a count of violations."""

from collections import Counter

from benchmarks.chaos.workload import Workload


def read_counts(rig) -> Counter:
    classes = rig.rows("SELECT class, documents, tokens FROM classes")
    return Counter(classes + rig.rows("SELECT * FROM class_terms"))


def violations(rig, workload: Workload, calm_counts: Counter | None) -> dict[str, int]:
    rows = rig.rows("SELECT id, content_hash, label FROM documents WHERE source IS NOT NULL")
    stored = Counter((id, digest) for id, digest, _ in rows)
    expected = Counter({version: 1 for version in workload.newest.items() if version[1]})
    published = rig.published()
    reached = {(id, result and result["content_hash"]) for id, result in published}
    last = {
        id: result and (result["content_hash"], *result["labels"][:1]) for id, result in published
    }
    standing = {id: (digest, label) if label else (digest,) for id, digest, label in rows}
    settled = rig.value("SELECT count(*) FROM feedback WHERE outcome NOT IN ('pending', 'waiting')")
    found = {
        "documents missing, doubled or out of date": _differences(stored, expected),
        "documents never scored": rig.value(
            "SELECT count(*) FROM results WHERE reason = 'no_model'"
        ),
        "feedback events without an outcome": abs(settled - workload.feedback),
        "dead letters missing or extra": abs(
            rig.value("SELECT count(*) FROM dead_letters") - workload.bad
        ),
        "results missing from the topic": len(workload.newest.items() - reached),
        "results on the topic that no record gave": len(reached - workload.versions),
        "documents whose last message is not their row": sum(
            last.get(id) != standing.get(id) for id in workload.newest
        ),
        "exit status of `lmstream db verify`": rig.command("db", "verify", check=False).returncode,
    }
    if calm_counts is not None:
        found["counts that differ from a run with no faults"] = _differences(
            read_counts(rig), calm_counts
        )
    return found


def _differences(ours: Counter, theirs: Counter) -> int:
    return (ours - theirs).total() + (theirs - ours).total()
