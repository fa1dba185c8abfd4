"""A second real server: llama.cpp's, on loopback, with SmolLM2 converted by the gguf package."""

import json
import os
import re
import shutil
import urllib.request
from pathlib import Path

import pytest

import agreement as ag
from agreement.matrix import read_log
from support.commands import free_port, running, write_jsonl
from support.scripted import outcomes
from support.tiny import SMALL_MODEL
from tests.judges.backends.test_small_model import JUDGE, ROWS, run

pytestmark = pytest.mark.llm

KEY = "made-up-key-for-this-test"
SERVED = {"model": "smol"}


def convert(folder, target):
    """Write a model of the Llama kind as GGUF, in float32."""
    import gguf
    from safetensors.torch import load_file

    config, tokenizer, chat = (
        json.loads((folder / f"{name}.json").read_bytes())
        for name in ("config", "tokenizer", "tokenizer_config")
    )
    heads = {"q": config["num_attention_heads"], "k": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(target, "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q"])
    writer.add_head_count_kv(heads["k"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])

    vocabulary, special = (
        tokenizer["model"]["vocab"],
        {token["content"] for token in tokenizer["added_tokens"]},
    )
    tokens = sorted(vocabulary, key=vocabulary.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType["CONTROL" if token in special else "NORMAL"] for token in tokens])
    writer.add_token_merges(
        [merge if isinstance(merge, str) else " ".join(merge) for merge in tokenizer["model"]["merges"]]
    )
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(chat["chat_template"])

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in load_file(folder / "model.safetensors").items():
        weights = tensor.float().numpy()
        if rotated := re.search(
            r"([qk])_proj", name
        ):  # llama.cpp rotates neighbours, and transformers halves
            weights = (
                weights.reshape(heads[rotated[1]], 2, -1, weights.shape[1])
                .swapaxes(1, 2)
                .reshape(weights.shape)
            )
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), weights)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


@pytest.fixture(scope="module")
def llama_server(torch, tmp_path_factory):
    from transformers.utils import cached_file

    if not (program := shutil.which(os.environ.get("LLAMA_SERVER", "llama-server"))):
        pytest.skip("llama-server is not on the path, nor named by LLAMA_SERVER")
    files = ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"]
    (source,) = {Path(cached_file(SMALL_MODEL, name)).parent for name in files}
    folder, port = tmp_path_factory.mktemp("llama"), free_port()
    convert(source, folder / "smol.gguf")
    command = [program, "--model", folder / "smol.gguf", "--alias", "smol", "--api-key", KEY, "--threads", 1]
    command += ["--host", "127.0.0.1", "--port", port, "--ctx-size", 768, "--parallel", 1]
    with running(command, port, folder / "server.log") as url:
        yield url
    (folder / "smol.gguf").unlink()


@pytest.fixture
def url(llama_server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    return llama_server


def test_it_reads_the_same_tokens_and_gives_the_local_scores(url, out, tmp_path):
    served, local = run(out, judge=SERVED, url=url), run(tmp_path / "local", judge={"scoring": "likelihood"})
    for field in ("score", "prompt_tokens"):
        assert [getattr(served[item], field) for item in local] == [
            getattr(outcome, field) for outcome in local.values()
        ]


def test_a_long_prompt_is_scored_if_it_fits_and_else_is_a_failure(url, out):
    rows = [{**ROWS[0], "item": str(times), "response": "Give aspirin. " * times} for times in (140, 400)]
    found = run(out, rows, SERVED | {"max_tokens": 16}, url=url, concurrency=1)
    assert found["140"].prompt_tokens > 500
    assert found["140"].reason not in ("prompt too long", "call failed")
    assert found["400"].reason == "prompt too long"


def test_it_answers_to_any_name_and_so_stops_the_run(url, out):
    with pytest.raises(ag.RatingsError, match=r"'gpt-5'.*--served-model smol"):
        run(out, ROWS[:1], {"model": "gpt-5"}, url=url)


def test_a_wrong_key_stops_the_run(url, out, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "another-made-up-key")
    with pytest.raises(ag.RatingsError, match="OPENAI_API_KEY"):
        run(out, ROWS[:1], SERVED, url=url)


def test_a_schema_under_request_takes_effect(url, out):
    schema = {"type": "object", "properties": {"score": {"enum": [3]}}, "required": ["score"]}
    request = {"response_format": {"type": "json_schema", "json_schema": {"name": "grade", "schema": schema}}}
    outcome = run(out, ROWS[:1], SERVED | {"request": request, "max_tokens": 40}, url=url)["r0"]
    assert (outcome.score, '"score"' in outcome.reply) == (3, True)


def test_a_pilot_the_whole_run_and_a_batch_give_the_same_scores(url, out, tmp_path, capsys):
    # The model copies the number, so that the scores vary.
    rows = [{"item": f"r{n}", "question": "Give aspirin. " * (n % 7), "response": str(n)} for n in range(16)]
    copying = {
        "scale": "0..40",
        "user": "{{ question if question }}Repeat this. Score: {{ response }}",
        "examples": [{"response": str(level), "score": level} for level in (7, 23, 2)],
    }
    judge, options = ag.JudgeDefinition(**JUDGE | SERVED | copying), {"url": url, "concurrency": 1}
    pilot = outcomes(ag.run_judge(rows, judge, out, limit=4, **options))
    projected = re.search(r"Projected .*: ([\d,]+) input and (\d+) output", capsys.readouterr().err).groups()
    whole = read_log(ag.run_judge(rows, judge, out, **options))
    assert [int(count.replace(",", "")) for count in projected] == pytest.approx(
        [whole.prompt_tokens, whole.completion_tokens], rel=0.2
    )

    # llama.cpp has no batch endpoint, so each exported request is posted as it stands.
    ag.run_judge(rows, judge, tmp_path / "batched", export_batch=tmp_path / "requests.jsonl", **options)
    direct, replies = urllib.request.build_opener(urllib.request.ProxyHandler({})), []
    for line in map(json.loads, reversed((tmp_path / "requests.jsonl").read_text().splitlines())):
        headers = {"Authorization": f"Bearer {KEY}", "Content-Type": "application/json"}
        request = urllib.request.Request(
            url.removesuffix("/v1") + line["url"], json.dumps(line["body"]).encode(), headers
        )
        with direct.open(request) as reply:
            replies.append(
                {"custom_id": line["custom_id"], "response": {"status_code": 200, "body": json.load(reply)}}
            )
    ag.run_judge(
        rows,
        judge,
        tmp_path / "batched",
        import_batch=write_jsonl(tmp_path / "replies.jsonl", replies),
        **options,
    )
    live, batched = (
        {item: done.score for item, done in outcomes(path).items()} for path in (out, tmp_path / "batched")
    )
    assert batched == live
    assert all(batched[item] == done.score for item, done in pilot.items())
    assert len(set(live.values()) - {None}) > 8
    assert not any(done.left_out for done in whole.outcomes.values())
