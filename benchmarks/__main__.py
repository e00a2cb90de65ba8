from benchmarks import (
    agent_loop,
    autonomy,
    decisions,
    file_hooks,
    hooks,
    knowledge,
    questions,
    sandbox,
    scale,
    sessions,
    snapshots,
    terminal,
    upgrade,
)

print("| Measure | Result |\n|---|--:|")
for benchmark in (
    agent_loop,
    autonomy,
    decisions,
    file_hooks,
    hooks,
    knowledge,
    questions,
    sandbox,
    scale,
    sessions,
    snapshots,
    terminal,
    upgrade,
):
    for name, result in benchmark.measure():
        print(f"| {name} | {result} |", flush=True)
