# Inspect and promptfoo, whose files the importers are tested on.
peers="$FAIRTRIAL_TOOLS/peers"
if [ ! -e "$peers/inspect/ready" ]; then
  python3 -m venv "$peers/inspect"
  "$peers/inspect/bin/pip" install --quiet --disable-pip-version-check inspect-ai openai
  touch "$peers/inspect/ready"
fi
if [ ! -e "$peers/promptfoo/ready" ]; then
  npm install --silent --prefix "$peers/promptfoo" node@24 promptfoo
  touch "$peers/promptfoo/ready"
fi
