"""Likelihood scoring against a plain `generate` loop, on prompts that share the long R-IDEA rubric.

Run: python -m benchmarks.judge_local. The target is 3 times as fast. Both sides have the model loaded, in
float32 on one thread, and are timed in CPU seconds. The loop writes only 5 tokens: "Score: 4" and its end.
"""

import sys
import time

import agreement as ag
from agreement.judges import RunOptions, build_calls
from agreement.judges.backends import ChatTokenizer, LocalBackend, shared_prefix
from support.tiny import SMALL_MODEL, simulated_task

TARGET = 3
N_RESPONSES = 16


def rubric_calls(definition: ag.JudgeDefinition, count: int) -> list:
    """Make simulated notes of four to six sentences."""
    sentences = [row["response"] for row in simulated_task(count, 6)[0]]
    notes = [" ".join(sentences[6 * n : 6 * n + 4 + n % 3]) for n in range(count)]
    return build_calls([{"item": str(n), "response": note} for n, note in enumerate(notes)], definition)


def main() -> int:
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    torch.set_num_threads(1)
    definition = ag.JudgeDefinition.load("r-idea", model=SMALL_MODEL, scoring="likelihood")
    calls = rubric_calls(definition, N_RESPONSES)
    backend = LocalBackend(definition, RunOptions(device="cpu", batch_size=8)).open()
    tokenizer = AutoTokenizer.from_pretrained(SMALL_MODEL)
    model = AutoModelForCausalLM.from_pretrained(SMALL_MODEL, dtype=torch.float32)

    began = time.process_time()
    replies = [reply for _, reply in backend.answer(calls)]
    ours = time.process_time() - began

    began = time.process_time()
    for call in calls:
        inputs = tokenizer.apply_chat_template(
            list(call.messages), add_generation_prompt=True, return_tensors="pt"
        )
        model.generate(**inputs, max_new_tokens=5, do_sample=False)
    plain = time.process_time() - began

    tokens = sum(reply.prompt_tokens for reply in replies) / len(replies)
    chat = ChatTokenizer(definition)
    shared = len(shared_prefix([chat.prompt(call.messages) for call in calls]))
    print(f"{len(replies)} prompts of {tokens:.0f} tokens, {shared} of them shared, on {definition.scale}")
    print(f"likelihood {ours:.1f} s, generate loop {plain:.1f} s: {plain / ours:.1f} times as fast")
    return plain / ours < TARGET


if __name__ == "__main__":
    sys.exit(main())
