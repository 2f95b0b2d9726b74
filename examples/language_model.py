"""Let a small language model from Hugging Face take the puzzles and play a few games.

python examples/language_model.py --puzzles 100 --games 20
"""

import argparse
import os
from collections.abc import Callable

import agents

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def local_model(name: str, tokens: int) -> Callable[[str], str]:
    """A function from a prompt to a reply. For a hosted model, call its client here instead."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # It is read when the library is imported.
    from transformers import AutoModelForCausalLM, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(name)
    model = AutoModelForCausalLM.from_pretrained(name, dtype="float32")

    def reply(prompt: str) -> str:
        # We begin its reply, because so small a model has no use for room to reason.
        chat = [{"role": "user", "content": prompt}, {"role": "assistant", "content": "Move:"}]
        inputs = tokenizer.apply_chat_template(
            chat, continue_final_message=True, return_dict=True, return_tensors="pt"
        )
        output = model.generate(**inputs, max_new_tokens=tokens, do_sample=False)
        written = output[0, inputs["input_ids"].shape[1] :]
        return f"Move:{tokenizer.decode(written, skip_special_tokens=True)}"

    return reply


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default=MODEL, help="a name on Hugging Face, or a folder")
    parser.add_argument("--tokens", type=int, default=12, help="the most in a reply")
    parser.add_argument("--puzzles", type=int, default=40)
    parser.add_argument("--games", type=int, default=2, help="against random; 0 plays none")
    arguments = parser.parse_args()

    player = agents.from_text(local_model(arguments.model, arguments.tokens), name=arguments.model)
    print(agents.puzzle_score(player, puzzles=arguments.puzzles), end="\n\n")
    baseline = agents.puzzle_score("random", puzzles=arguments.puzzles)
    print(f"On the same puzzles, random solves {baseline.solved:.1%}.\n")
    if arguments.games:
        print(agents.match(player, "random", games=arguments.games, progress=True), end="\n\n")
    print(f"{player.illegal_replies} of {player.replies} replies were illegal.")


if __name__ == "__main__":
    main()
