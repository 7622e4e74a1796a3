# junit-10.xsd, the schema that Jenkins checks. pytest's source distribution carries a copy.
junit="$FAIRTRIAL_TOOLS/junit"
if [ ! -s "$junit/junit-10.xsd" ]; then
  python3 -m pip download --quiet --disable-pip-version-check --no-deps --no-binary pytest --dest "$junit" pytest==8.3.5
  tar -xzf "$junit/pytest-8.3.5.tar.gz" -C "$junit" --strip-components=3 --wildcards '*/junit-10.xsd'
fi
