#!/usr/bin/env python3
"""Writes src/agents/prices.txt from a release of pi-ai. Usage: .ci/update-prices.py VERSION"""
import json
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

PROVIDERS = [
    "anthropic", "openai", "google", "openrouter", "cerebras", "deepseek", "groq", "mistral", "moonshotai",
    "together", "xai",
]
RATES = ["input", "output", "cacheRead", "cacheWrite"]


def rates(cost):
    # The source gives 0 for cached tokens that have no price of their own.
    return [round(cost[name] or (cost["input"] if "cache" in name else 0), 6) for name in RATES]


def line(model):
    cost = model["cost"]
    fields = [f"{model['provider']}/{model['id']}", model["contextWindow"], *rates(cost)]
    for tier in sorted(cost.get("tiers", []), key=lambda tier: tier["inputTokensAbove"]):
        fields += [tier["inputTokensAbove"], *rates(tier)]
    return " ".join(map(str, fields))


def has_price(model):
    """A router's price is that of the model it picks, and is given as 0 or less."""
    return model["cost"]["input"] > 0 or model["id"].endswith(":free")


package = f"@earendil-works/pi-ai@{sys.argv[1]}"
lines = set()
with tempfile.TemporaryDirectory() as folder:
    subprocess.run(["npm", "pack", "--silent", package], cwd=folder, check=True)
    with tarfile.open(next(Path(folder).glob("*.tgz"))) as archive:
        for provider in PROVIDERS:
            apis = json.load(archive.extractfile(f"package/dist/providers/data/{provider}.json"))
            models = (model for api in apis.values() for model in api.values())
            lines |= {line(model) for model in models if model["type"] == "chat" and has_price(model)}

header = f"""\
# Written by .ci/update-prices.py from the model data of {package}
# (by Mario Zechner and Pi's contributors, under the MIT licence).
#
# A model and its context in tokens, then US dollars for a million tokens of input, output, cache
# reads and cache writes. Each further five numbers are a size of input, and the rates above it.
"""
Path(__file__).parent.parent.joinpath("src/agents/prices.txt").write_text(header + "\n".join(sorted(lines)) + "\n")
