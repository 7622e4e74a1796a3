#!/bin/bash
# The agent programs that the tests put on trial, each from its makers' own package.
set -euo pipefail
tools=${FAIRTRIAL_TOOLS:-/var/tmp/fairtrial-tools}/agents
mkdir -p "$tools/bin"

if ! dpkg -s patch procps >/dev/null 2>&1; then
  apt-get update -qq
  apt-get install -y -qq --no-install-recommends patch procps >/dev/null
fi

if [ ! -x "$tools/bin/gemini" ]; then
  npm install --silent --no-audit --no-fund --prefix "$tools/npm" @anthropic-ai/claude-code @openai/codex @google/gemini-cli
  ln -sf "$tools"/npm/node_modules/.bin/{claude,codex,gemini} "$tools/bin/"
fi

if [ ! -x "$tools/bin/mini" ]; then
  python3 -m venv "$tools/mini"
  "$tools/mini/bin/pip" install --quiet --disable-pip-version-check mini-swe-agent
  ln -sf "$tools/mini/bin/mini" "$tools/bin/"
fi
