# A real model server: llama.cpp, with SmolLM2-135M-Instruct (Hugging Face, Apache-2.0).
tools="${FAIRTRIAL_TOOLS:-/var/tmp/fairtrial-tools}"
if [ ! -x "$tools/llama/bin/llama-server" ]; then
  micromamba create -y -q -p "$tools/llama" -c conda-forge 'llama.cpp=*=cpu*'
fi
if [ ! -f "$tools/smollm2.gguf" ]; then
  work="$(mktemp -d)"
  trap 'rm -rf "$work"' EXIT
  python3 -m venv "$work/venv"
  "$work/venv/bin/pip" install --quiet --disable-pip-version-check huggingface_hub gguf==0.19.0
  HF_HUB_DISABLE_TELEMETRY=1 HF_HUB_DISABLE_IMPLICIT_TOKEN=1 HF_HOME="$work/hub" \
    "$work/venv/bin/python" .ci/convert_model.py HuggingFaceTB/SmolLM2-135M-Instruct "$tools/smollm2.partial"
  mv "$tools/smollm2.partial" "$tools/smollm2.gguf"
fi
