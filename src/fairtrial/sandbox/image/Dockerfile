# The image that `sandbox: container` builds when the suite names none: the four named agents, Python and pytest.
FROM docker.io/library/node:22-bookworm-slim

RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates git procps python-is-python3 python3-pytest python3-venv ripgrep \
 && rm -rf /var/lib/apt/lists/*

RUN npm install --global @anthropic-ai/claude-code @openai/codex @google/gemini-cli \
 && npm cache clean --force

RUN python3 -m venv /opt/mini \
 && /opt/mini/bin/pip install --no-cache-dir mini-swe-agent \
 && ln -s /opt/mini/bin/mini /usr/local/bin/mini
