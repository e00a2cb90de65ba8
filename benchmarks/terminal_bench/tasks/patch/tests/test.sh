#!/bin/bash
if [ "$(sh /app/sum.sh 2 3)" = 5 ] && [ -s /app/CHANGES ]; then echo 1; else echo 0; fi >/logs/verifier/reward.txt
