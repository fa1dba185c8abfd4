"""A random two-layer Qwen3 that needs no download, and a simulated grading task that it can learn."""

import math

import numpy as np
import pandas as pd

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TEMPLATE = 'Grade this plan. Reply "Score: " and {{ scale }}.\n{{ response }}'

# The panel's private rule, which no prompt states: a plan's score follows from the drug that it names.
_DRUGS = ["insulin", "morphine", "oxygen", "aspirin", "saline", "heparin"]
_OPENINGS = ["Give", "Start", "I suggest", "We will try", "Order", "The patient needs"]
_CLOSINGS = ["now", "today", "and review", "at once", "if stable", "and admit", "overnight"]
_CHAT = (
    "{% for turn in messages %}<|im_start|>{{ turn.role }}\n{{ turn.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n"
    "{% if enable_thinking is defined and not enable_thinking %}<think></think>\n{% endif %}{% endif %}"
)


def simulated_task(n_cases, per_case, seed=0):
    """Return responses, and ratings by two simulated physicians who are each off by one 15% of the time."""
    rng = np.random.default_rng(seed)
    responses, ratings = [], []
    for number in range(n_cases * per_case):
        level, item, case = int(rng.integers(6)), f"r{number}", f"c{number // per_case}"
        text = f"{rng.choice(_OPENINGS)} {_DRUGS[level]} {rng.choice(_CLOSINGS)}."
        responses.append({"item": item, "case": case, "response": text})
        for rater in ("A", "B"):
            score = int(np.clip(level + rng.choice([-1, 0, 1], p=[0.075, 0.85, 0.075]), 0, 5))
            author = "human" if number % 2 else "model"
            ratings.append({"item": item, "case": case, "rater": rater, "score": score, "author": author})
    return responses, pd.DataFrame(ratings)


def save_tiny_model(folder, model_type="qwen3", **settings):
    import torch
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
    from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

    core = Tokenizer(models.BPE())
    core.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.Digits(individual_digits=True), pre_tokenizers.ByteLevel(add_prefix_space=False)]
    )
    core.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        special_tokens=["<|im_start|>", "<|im_end|>", "<odd_stop>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    words = [row["response"] for row in simulated_task(20, 5)[0]]
    core.train_from_iterator(
        [*words, TEMPLATE, "Score: a whole number from to", "user", "assistant", "think"], trainer
    )
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=core, eos_token="<|im_end|>", chat_template=_CHAT)
    sizes = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2, "head_dim": 16}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2}
    others = {"vocab_size": len(tokenizer), "max_position_embeddings": 1024, "initializer_range": 0.1}
    torch.manual_seed(0)
    config = AutoConfig.for_model(model_type, **sizes | heads | others | settings)
    AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def save_tiny_multimodal_model(folder, tokenizer_from, family="gemma3"):
    """A random model with a vision tower."""
    import torch
    from transformers import AutoConfig, AutoModelForImageTextToText, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(tokenizer_from)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
    text = sizes | {"vocab_size": len(tokenizer), "num_key_value_heads": 1, "head_dim": 16}
    vision, others = sizes | {"image_size": 28, "patch_size": 14}, {}
    if family == "gemma3":
        others = {"mm_tokens_per_image": 4}
    if family.startswith("qwen"):
        vision = {
            "depth": 1,
            "hidden_size": 32,
            "intermediate_size": 32,
            "num_heads": 2,
            "out_hidden_size": 32,
        }
        text["rope_parameters"] = {"rope_type": "default", "rope_theta": 1e4, "mrope_section": [1, 1, 0]}
    if family == "qwen3_5":
        heads = {"linear_num_key_heads": 1, "linear_num_value_heads": 2}
        text |= {"layer_types": ["linear_attention", "full_attention"], **heads}
        text |= {"linear_key_head_dim": 8, "linear_value_head_dim": 8}
    torch.manual_seed(0)
    config = AutoConfig.for_model(family, text_config=text, vision_config=vision, **others)
    AutoModelForImageTextToText.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def save_random_adapter(model, folder):
    import torch
    from peft import LoraConfig, get_peft_model
    from transformers import AutoModelForCausalLM

    torch.manual_seed(1)
    lora = LoraConfig(r=4, lora_alpha=8, target_modules=["q_proj", "v_proj"], init_lora_weights=False)
    get_peft_model(AutoModelForCausalLM.from_pretrained(model), lora).save_pretrained(folder)
    return str(folder)


def plain_likelihoods(definition, call):
    """Each level's likelihood from a plain forward pass over the whole text: no cache, padding or merging."""
    import torch
    from peft import PeftModel
    from transformers import AutoModelForCausalLM, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(definition.model)
    model = AutoModelForCausalLM.from_pretrained(definition.model, dtype=torch.float32)
    model = PeftModel.from_pretrained(model, definition.adapter) if definition.adapter else model
    prompt = tokenizer.apply_chat_template(
        list(call.messages), tokenize=False, add_generation_prompt=True, enable_thinking=False
    )
    start = len(tokenizer.encode(prompt + "Score: "))
    texts = [tokenizer.decode([token]) for token in range(model.config.vocab_size)]
    found = []
    for level in call.scale.levels:
        tokens = tokenizer.encode(f"{prompt}Score: {level}")
        with torch.no_grad():
            shares = model(torch.tensor([tokens])).logits[0].double().softmax(dim=-1)
        goes_on = f"{level}.5" in map(str, call.scale.levels)
        ends = [n for n, text in enumerate(texts) if not text[:1].isalnum() and not (goes_on and text == ".")]
        said = math.prod(shares[n - 1, tokens[n]] for n in range(start, len(tokens)))
        found.append(said * shares[-1, ends].sum())
    return np.array(found)
