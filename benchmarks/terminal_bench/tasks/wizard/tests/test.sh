#!/bin/bash
if grep -qx name=demo /app/project.conf; then echo 1; else echo 0; fi >/logs/verifier/reward.txt
