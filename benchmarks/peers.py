"""CPU beside two other tools: python -m benchmarks.peers [--litellm PROGRAM] [--promptfoo PROGRAM]

Both contact their makers' hosts by themselves, so this runs only where loopback is the one network:
unshare --map-root-user --net sh -c 'ip link set lo up && python -m benchmarks.peers ...'
"""

import argparse
import json
import os
import socket
import sys

from benchmarks import servers
from benchmarks.busy_day import (
    CASES,
    CONCURRENCY,
    KEY,
    Bench,
    Used,
    measure,
    milliseconds_a_paced_call,
    write_cases,
)
from benchmarks.relay.upstream import MODELS

ROUNDS = 3


def arena_gateway(port: int) -> float:
    with servers.scratch() as home, Bench(servers.ROOT / "src", home, port).server() as server:
        return milliseconds_a_paced_call(server)


def litellm_gateway(program: str, port: int) -> float:
    target = {"model": f"openai/{MODELS[0]}", "api_base": f"http://127.0.0.1:{port}/v1", "api_key": "none"}
    settings = {"model_list": [{"model_name": MODELS[0], "litellm_params": target}]}
    command = [program, "--config", "litellm.yaml", "--host", "127.0.0.1", "--port", "{port}"]
    with servers.scratch() as home:
        (home / "litellm.yaml").write_text(json.dumps(settings))
        environment = {"HOME": str(home), "LITELLM_LOCAL_MODEL_COST_MAP": "True", "LITELLM_MASTER_KEY": KEY}
        with servers.running(command, environment, home) as server:
            return milliseconds_a_paced_call(server)


def arena_suite(port: int) -> Used:
    with servers.scratch() as home:
        return Bench(servers.ROOT / "src", home, port).run_suite(CASES)


def promptfoo_suite(program: str, port: int) -> Used:
    target = {"apiBaseUrl": f"http://127.0.0.1:{port}/v1", "apiKey": "none"}
    settings = {
        "prompts": ["{{prompt}}"],
        "providers": [{"id": f"openai:chat:{name}", "config": target} for name in MODELS],
        "tests": "file://cases.csv",
    }
    flags = ["--no-cache", "--no-table", "--no-progress-bar", "--max-concurrency", str(CONCURRENCY)]
    quiet = {"PROMPTFOO_DISABLE_TELEMETRY": "1", "PROMPTFOO_DISABLE_UPDATE": "1"}
    with servers.scratch() as home:
        write_cases(home / "cases.csv", CASES)
        (home / "promptfooconfig.json").write_text(json.dumps(settings))
        return measure(
            [program, "eval", *flags], {"PATH": os.environ["PATH"], "HOME": str(home), **quiet}, home
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--litellm", metavar="PROGRAM")
    parser.add_argument("--promptfoo", metavar="PROGRAM")
    arguments = parser.parse_args()
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit(__doc__)
    with servers.module("benchmarks.relay.upstream", "{port}") as upstream:
        for _ in range(ROUNDS if arguments.litellm else 0):
            ours, theirs = arena_gateway(upstream.port), litellm_gateway(arguments.litellm, upstream.port)
            print(f"a paced answer: {ours:.1f} ms, LiteLLM {theirs:.1f} ms", flush=True)
        for _ in range(ROUNDS if arguments.promptfoo else 0):
            ours, theirs = arena_suite(upstream.port), promptfoo_suite(arguments.promptfoo, upstream.port)
            print(
                f"{CASES:,} cases by {len(MODELS)}: {ours.cpu_seconds:.1f} s and {ours.peak_mb:.0f} MB, "
                f"promptfoo {theirs.cpu_seconds:.1f} s and {theirs.peak_mb:.0f} MB",
                flush=True,
            )


if __name__ == "__main__":
    main()
