from benchmarks import agent_loop, decisions

print("| Measure | Result |\n|---|--:|")
for benchmark in (agent_loop, decisions):
    for name, result in benchmark.measure():
        print(f"| {name} | {result} |", flush=True)
