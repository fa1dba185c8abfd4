"""Where families of models depart from Llama and Qwen3, each as a tiny random model."""

import json

import pytest

import agreement as ag
from agreement.judges import RunOptions
from agreement.judges.backends import GIB, ChatTokenizer, load_model
from agreement.judges.backends.loading import fitting_dtype
from agreement.judges.tuning.memory import Footprint, plan_accumulation
from agreement.matrix.run_file import read_log
from support.scripted import outcomes
from support.tiny import (
    TEMPLATE,
    save_random_adapter,
    save_tiny_model,
    save_tiny_multimodal_model,
    simulated_task,
)

pytestmark = pytest.mark.llm

ROWS, TABLE = simulated_task(5, 4)
RATINGS = ag.rater_matrix(TABLE, scale="0..5")
QUESTION = ({"role": "user", "content": "Hi"},)


def judge(model, **settings):
    return ag.JudgeDefinition(
        **{"model": model, "user": TEMPLATE, "scale": "0..5", "scoring": "expected"} | settings
    )


def scores(definition, out, rows=ROWS[:3], **options):
    found = outcomes(ag.run_judge(rows, definition, out, progress=False, **options))
    return [found[row["item"]].score for row in rows]


def tune(model, out, **options):
    from safetensors.numpy import load_file

    options = {"epochs": 1, "learning_rate": 1e-2, "batch_size": 8, "progress": False} | options
    tuned = ag.tune_judge(RATINGS, ROWS, judge(model), out, **options)
    return tuned, load_file(out / "adapter/adapter_model.safetensors")


def with_template(folder, template):
    (save_tiny_model(folder) / "chat_template.jinja").write_text(template)
    return folder


def test_the_date_in_a_chat_template_is_fixed(torch, tmp_path):
    template = (
        "{{ strftime_now('%Y-%m-%d') }} {{ date_string if date_string is defined else strftime_now('%Y') }}"
    )
    tokenizer = ChatTokenizer(judge(with_template(tmp_path, template)))
    assert tokenizer.decode(tokenizer.prompt(QUESTION)) == "2024-07-26 26 Jul 2024"


def test_an_answer_follows_the_channel_header_that_the_prompt_lacks(torch, tmp_path):
    template = (
        "{% for turn in messages %}<|im_start|>{{ turn.role }}"
        "{{ '<|channel|>final' if turn.role == 'assistant' }}<|message|>{{ turn.content }}<|im_end|>{% endfor %}"
        "{{ '<|im_start|>assistant' if add_generation_prompt }}"
    )
    tokenizer = ChatTokenizer(judge(with_template(tmp_path / "model", template)))
    turn = tokenizer.decode(tokenizer.prompt(QUESTION) + tokenizer.answer(4))
    assert turn.endswith("<|im_start|>assistant<|channel|>final<|message|>Score: 4")
    assert None not in scores(judge(tmp_path / "model"), tmp_path / "run")


def test_a_model_that_always_reasons_first_gives_no_likelihood_and_is_not_tuned(torch, tmp_path):
    template = (
        "{% for turn in messages %}{{ turn.content }}\n{% endfor %}{{ '<think>\n' if add_generation_prompt }}"
    )
    model = with_template(tmp_path / "model", template)
    with pytest.raises(ag.RatingsError, match=r'reasoning.*scoring = "generate"'):
        scores(judge(model), tmp_path / "run")
    with pytest.raises(ag.RatingsError, match=r'reasoning.*scoring = "generate"'):
        tune(model, tmp_path / "tuned")


@pytest.mark.parametrize(
    "architecture",
    [
        {"model_type": "qwen3_moe", "num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 16},
        {"model_type": "gpt_oss", "num_local_experts": 4, "num_experts_per_tok": 2, "intermediate_size": 16},
    ],
    ids=["qwen3_moe", "gpt_oss"],
)
def test_fused_experts_are_tuned_with_the_attention(torch, tmp_path, architecture):
    model = save_tiny_model(tmp_path / "model", **architecture)
    tuned, weights = tune(model, tmp_path / "tuned")
    learnt = [name for name in weights if "lora_B" in name and weights[name].any()]
    assert [sum(part in name for name in learnt) for part in (".self_attn.", ".experts.")] == [2 * 4, 2 * 2]
    assert scores(tuned, tmp_path / "after") != pytest.approx(
        scores(judge(model), tmp_path / "before"), abs=0.01
    )


@pytest.mark.parametrize("family", ["qwen3_5", "qwen3_vl", "mistral3"])
def test_a_multimodal_model_scores_and_its_adapter_has_the_names_that_vllm_seeks(
    tiny_model, tmp_path, family
):
    model = save_tiny_multimodal_model(tmp_path / "model", tiny_model, family)
    tuned, weights = tune(model, tmp_path / "tuned")
    assert all(name.startswith("base_model.model.model.language_model.layers.") for name in weights)
    batched = scores(tuned, tmp_path / "batched")
    assert batched == pytest.approx(scores(tuned, tmp_path / "alone", batch_size=1), abs=1e-3)
    assert batched != pytest.approx(scores(judge(model), tmp_path / "before"), abs=0.01)


def test_an_adapter_of_the_language_model_alone_still_loads(tiny_model, tmp_path):
    model = save_tiny_multimodal_model(tmp_path / "model", tiny_model, "qwen3_5")
    adapted = judge(model, adapter=save_random_adapter(model, tmp_path / "adapter"))
    assert scores(adapted, tmp_path / "after") != pytest.approx(
        scores(judge(model), tmp_path / "before"), abs=0.01
    )


def test_a_quantised_checkpoint_is_refused_by_name(torch, tmp_path):
    model = save_tiny_model(tmp_path / "model")
    config = json.loads((model / "config.json").read_text())
    (model / "config.json").write_text(
        json.dumps(config | {"quantization_config": {"quant_method": "awq", "bits": 4}})
    )
    with pytest.raises(ag.RatingsError, match=r"package.*--load-in-4bit"):
        scores(judge(model), tmp_path / "run")
    with pytest.raises(ag.RatingsError, match="quantised checkpoint"):
        tune(model, tmp_path / "tuned")


def test_gemma_never_defaults_to_float16_and_an_overflow_is_named(torch, tmp_path):
    assert [fitting_dtype("mps", family) for family in ("gemma3", "qwen3")] == [torch.float32, torch.float16]
    model = judge(
        save_tiny_model(tmp_path / "model", initializer_range=300.0), scoring="generate", max_tokens=3
    )
    with pytest.raises(ag.RatingsError, match=r"3 call failed.*--dtype"):
        scores(model, tmp_path / "run", dtype="float16")
    assert read_log(tmp_path / "run").start.backend == "cpu, float16"


def test_4bit_weights_score_near_the_original_and_never_join_its_run(tiny_model, tmp_path):
    layer = (
        load_model(judge(tiny_model), RunOptions(device="cpu", load_in_4bit=True)).model.layers[0].mlp.up_proj
    )
    assert layer.weight.numel() * layer.weight.element_size() == 64 * 128 / 2
    whole, quantised = (
        scores(judge(tiny_model), tmp_path / "a"),
        scores(judge(tiny_model), tmp_path / "b", load_in_4bit=True),
    )
    assert whole != quantised == pytest.approx(whole, abs=0.3)
    with pytest.raises(ag.RatingsError, match="in 4 bits' answers"):
        scores(judge(tiny_model), tmp_path / "a", ROWS[:4], load_in_4bit=True)


def test_qlora_learns_the_training_scores(tiny_model, tmp_path):
    tuned, _ = tune(tiny_model, tmp_path / "tuned", load_in_4bit=True, epochs=12)
    rows = [row for row in ROWS if row["case"] in tuned.training_cases]
    wanted = TABLE.groupby("item")["score"].mean()[[row["item"] for row in rows]].to_numpy()
    before, after = (
        abs(scores(definition, tmp_path / name, rows, load_in_4bit=True) - wanted).mean()
        for name, definition in [("before", judge(tiny_model)), ("after", tuned)]
    )
    assert after < before / 2


@pytest.mark.parametrize("family", [None, "gemma3"])
def test_accumulated_gradients_equal_the_whole_batchs(torch, tiny_model, tmp_path, monkeypatch, family):
    from torch.optim.optimizer import register_optimizer_step_pre_hook

    model = save_tiny_multimodal_model(tmp_path / "model", tiny_model, family) if family else tiny_model
    monkeypatch.setattr("agreement.judges.tuning.lora._DROPOUT", 0.0)
    # Answers of one and of two digits, so that a batch's parts hold different numbers of tokens.
    ratings = ag.rater_matrix(TABLE.assign(score=3 * TABLE["score"]), scale="0..15")
    gradients = {1: [], 4: []}
    for parts, steps in gradients.items():

        def keep(optimiser, *_, steps=steps):
            weights = [weight for group in optimiser.param_groups for weight in group["params"]]
            steps.append(torch.cat([weight.grad.flatten() for weight in weights]))

        with register_optimizer_step_pre_hook(keep):
            options = {"epochs": 1, "gradient_accumulation": parts, "progress": False}
            ag.tune_judge(ratings, ROWS, judge(model, scale="0..15"), tmp_path / str(parts), **options)
    whole, accumulated = map(torch.stack, gradients.values())
    assert len(whole) > 3
    assert ((whole - accumulated).norm(dim=1) / whole.norm(dim=1)).max() < 1e-3


def test_a_tuning_that_ran_out_of_memory_resumes_in_smaller_parts(torch, tiny_model, tmp_path, monkeypatch):
    from torch.optim.optimizer import register_optimizer_step_pre_hook

    monkeypatch.setattr("agreement.judges.tuning.lora._DROPOUT", 0.0)
    _, whole = tune(tiny_model, tmp_path / "whole", epochs=2, batch_size=4)
    steps = []

    def run_out(*_):
        steps.append(1)
        if len(steps) == 5:
            raise torch.OutOfMemoryError("CUDA out of memory")

    with (
        register_optimizer_step_pre_hook(run_out),
        pytest.raises(ag.RatingsError, match=r"memory.*--gradient-accumulation"),
    ):
        tune(tiny_model, tmp_path / "parts", epochs=2, batch_size=4)
    _, resumed = tune(tiny_model, tmp_path / "parts", epochs=2, batch_size=4, gradient_accumulation=2)
    assert all(resumed[name] == pytest.approx(whole[name], abs=1e-3) for name in whole)


def test_the_memory_of_a_32b_tuning_decides_its_batch(torch):
    from transformers import AutoModelForCausalLM, Qwen3Config

    shape = {"hidden_size": 5120, "intermediate_size": 25600, "num_hidden_layers": 64, "vocab_size": 151936}
    with torch.device("meta"):
        config = Qwen3Config(**shape, num_attention_heads=64, num_key_value_heads=8, head_dim=128)
        footprint = Footprint.of(AutoModelForCausalLM.from_config(config), 2, 16, checkpointing=True)
    # The estimates that the factors were set on.
    assert [footprint.needs(4, length) / GIB for length in (4096, 2048)] == pytest.approx([87, 75], abs=1)
    assert [plan_accumulation(footprint, free * GIB, 4, 4096, None)[0] for free in (139, 79)] == [1, 4]
    with pytest.raises(ag.RatingsError, match="--load-in-4bit"):
        plan_accumulation(footprint, 47 * GIB, 4, 4096, None)
    with pytest.warns(UserWarning, match="--gradient-accumulation 4"):
        plan_accumulation(footprint, 79 * GIB, 4, 4096, 1)
    with pytest.raises(ag.RatingsError, match="1, 2, 4"):
        plan_accumulation(footprint, 79 * GIB, 4, 4096, 3)


def test_too_little_memory_is_said_before_the_weights_are_loaded(tiny_model, tmp_path, monkeypatch):
    monkeypatch.setattr("agreement.judges.tuning.lora.free_memory", lambda _: 1000)
    monkeypatch.setattr("agreement.judges.backends.local.free_memory", lambda *_, **__: 300_000)
    with pytest.warns(UserWarning, match="With --load-in-4bit"):
        scores(judge(tiny_model), tmp_path / "run")
    monkeypatch.delattr("agreement.judges.tuning.lora.load_model")
    with pytest.raises(ag.RatingsError, match="a smaller model"):
        tune(tiny_model, tmp_path / "tuned")
