#!/bin/sh
# Installs the checkout in DIR/source into DIR/venv. The task's own Python is never changed:
# if there is no 3.12, uv fetches one into DIR. Nothing is added to the task's PATH.
set -eu
cd "$1"
if ! uv=$(command -v uv); then
  curl -LsSf -o get-uv.sh https://astral.sh/uv/install.sh
  UV_UNMANAGED_INSTALL="$PWD/uv" sh get-uv.sh
  uv=$PWD/uv/uv
fi
export UV_NO_CONFIG=1 UV_PYTHON_INSTALL_DIR="$PWD/python"
"$uv" venv --clear --no-project --python "${HOOKLINE_PYTHON:-3.12}" venv
"$uv" pip install --python venv/bin/python --constraint source/constraints.txt ./source
