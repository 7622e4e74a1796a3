# Inspect and promptfoo, whose files the importers are tested on.
peers="$FAIRTRIAL_TOOLS/peers"
if [ ! -e "$peers/inspect/ready" ]; then
  python3 -m venv --without-pip "$peers/inspect"
  .venv/bin/pip --python "$peers/inspect/bin/python" install --quiet --disable-pip-version-check --no-compile \
    inspect-ai openai
  touch "$peers/inspect/ready"
fi
if [ ! -e "$peers/promptfoo/ready" ]; then
  npm install --silent --no-audit --no-fund --prefix "$peers/promptfoo" node@24 promptfoo
  touch "$peers/promptfoo/ready"
fi
