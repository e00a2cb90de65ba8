from benchmarks import agent_loop

print("| Measure | Result |\n|---|--:|")
for benchmark in (agent_loop,):
    for name, result in benchmark.measure():
        print(f"| {name} | {result} |", flush=True)
