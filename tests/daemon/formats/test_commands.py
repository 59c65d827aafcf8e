import json

import pytest

from benchmarks import corpora
from tests.system.samples import FINANCE, SPORT, documents


def lines(run):
    return [json.loads(line) for line in run.stdout.splitlines()]


def test_classify_reads_standard_input_and_explains(command, model_file):
    run = command("classify", "--model", model_file, "--explain", input=f"{SPORT}\n{FINANCE}\n")
    sport, finance = lines(run)
    assert (run.exit_code, sport["labels"], finance["labels"]) == (0, ["sport"], ["finance"])
    assert sport["explanation"][0]["ngram"] in SPORT


def test_a_bad_line_is_named_and_sets_the_exit_status(command, model_file, write):
    path = write("a.jsonl", '{"id": 1, "text": "goal"}\n\x1b[2J\n{"id": 2, "text": "bank"}\n')
    run = command("classify", "--model", model_file, path)
    assert (run.exit_code, [result["id"] for result in lines(run)]) == (1, ["1", "2"])
    assert run.stderr.startswith("a.jsonl:2: it is not JSON")
    assert "\x1b" not in run.stderr


def test_what_was_read_before_a_file_broke_is_answered(command, model_file, write):
    run = command("classify", "--model", model_file, write("a.json", '[{"text": "goal"}, {'))
    assert (run.exit_code, len(lines(run))) == (1, 1)


def test_flags_reach_the_reader(command, model_file, write):
    path = write("a.dat", '7:"goal café\n'.encode("cp1252"))
    flags = "--encoding cp1252 --delimiter : --columns n,t --id-field n --text-field t --no-quotes"
    (result,) = lines(command("classify", "--model", model_file, *flags.split(), path))
    assert (result["id"], result["labels"]) == ("7", ["sport"])
    assert "not an encoding" in command("classify", "--encoding", "hex", path).stderr


def test_a_chinese_page_gives_one_result_in_any_encoding(command, model_file, write):
    page = '<meta charset="{}"><title>足球</title><p>比赛结束后，球迷们非常高兴。'
    paths = [write(f"{x}.html", page.format(x).encode(x)) for x in ("utf-8", "gbk", "utf-16")]
    results = [x | {"id": ""} for x in lines(command("classify", "--model", model_file, *paths))]
    assert results == [results[0]] * 3
    assert results[0]["labels"] == ["sport"]


def test_every_real_page_goes_through(command, model_file):
    archive = corpora.FOLDER / "pages.tar.xz"
    if not archive.exists():
        pytest.skip("set LMSTREAM_CORPORA to a folder that holds pages.tar.xz")
    run = command("classify", "--model", model_file, str(archive))
    assert (run.exit_code, len(lines(run))) == (0, 181)
    assert "empty" not in {result["reason"] for result in lines(run)}


def test_with_no_model_classify_says_what_to_do(command, sqlite_url):
    run = command("classify", url=sqlite_url, input=SPORT)
    assert run.exit_code == 1
    assert "lmstream learn" in run.stderr


def test_classify_answers_as_the_service_does(command, client, database_url, write):
    run = command("classify", write("a.jsonl", documents(2)), url=database_url)
    assert lines(run) == client.post("/v1/classify", json=documents(2)).json()


def test_a_reviewed_line_is_learnt_and_a_guess_is_not(command, client, database_url, write, sizes):
    client.post("/v1/documents", json=[x | {"url": "http://a/"} for x in documents(3)])
    queue = lines(command("review", "--random-share", "0", url=database_url))
    assert sorted(x["predicted"] for x in queue) == [["finance"], ["sport"], ["sport"]]
    queue[0]["labels"] = ["space"]
    assert command("learn", write("reviewed.jsonl", queue), url=database_url).exit_code == 0
    assert sizes() == {"finance": 100, "space": 1, "sport": 100}
    assert client.get(f"/v1/documents/{queue[0]['id']}").json()["source"] == "human"


def test_review_tasks_fit_their_configuration(command, client, database_url):
    client.post("/v1/documents", json=documents(1))
    (tasks,) = lines(command("review", "--format", "label-studio", url=database_url))
    config = command("review", "--format", "label-studio-config", url=database_url).stdout
    answer = client.post("/label-studio/predict", json={"tasks": tasks, "label_config": config})
    assert answer.json()["results"] == tasks[0]["predictions"]
    assert tasks[0]["predictions"][0]["result"][0]["value"] == {"choices": ["sport"]}
