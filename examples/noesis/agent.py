"""Asks one agent several questions in turn. Needs ANTHROPIC_API_KEY."""

import argparse

from noesis import NOESISAgent

QUESTIONS = [
    "Checkout latency doubled ten minutes after a deploy, with no rise in errors. What are the "
    "likeliest causes?",
    "Which of those would you check first, and how?",
]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("questions", nargs="*", default=QUESTIONS)
parser.add_argument("--model", default="claude-opus-5-6")
arguments = parser.parse_args()

agent = NOESISAgent(model=arguments.model, identity="Atlas")
for question in arguments.questions:
    result = agent.run(question)
    print(f"> {question}\n{result.output}")
    print(f"[depth {result.depth_used}, confidence {result.self_model.confidence:.2f}]\n")
print(agent.state_snapshot())
