"""Two classes that no model can confuse."""

from lmstreamd.learning.rescoring import rescore
from lmstreamd.messages import Feedback
from lmstreamd.service import Service
from lmstreamd.settings import Settings
from tests.system.rig import eventually

SPORT, FINANCE, SPACE = "goal match team", "bank stock rate", "rocket orbit"


def examples():
    return [
        {"id": f"{label}-{number}", "text": text, "labels": [label]}
        for label, text in (("sport", SPORT), ("finance", FINANCE))
        for number in range(100)
    ]


def train(rig):
    """Publish a model without starting a process."""
    service = Service.open(Settings(database_url=rig.database_url))
    service.intake.feedback(
        [Feedback(x["id"], tuple(x["labels"]), text=x["text"]) for x in examples()]
    )
    catch_up(service)
    service.learner.release()
    service.close()


def documents(count, prefix="d"):
    return [{"id": f"{prefix}{n}", "text": (SPORT, FINANCE)[n % 2]} for n in range(count)]


def label(rig, id):
    return rig.value("SELECT label FROM results WHERE id = :id", id=id)


def count(rig, view="results"):
    return rig.value(f"SELECT count(*) FROM {view}")


def wait_until_served(replica, text, label):
    eventually(lambda: replica.post("/v1/classify", {"text": text})["labels"] == [label])


def catch_up(service):
    """Do now what the periodic jobs would: learn, rebuild, swap and rescore."""
    service.learner.catch_up()
    while rescore(service.store, service.served):
        pass
