#!/bin/bash
if [ "$(head -1 </dev/tcp/127.0.0.1/8123)" = hello ]; then echo 1; else echo 0; fi >/logs/verifier/reward.txt
