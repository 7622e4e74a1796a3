# The core tests on the newest Python that conda-forge offers, with the newest dependencies that it can take.
prefix="$FAIRTRIAL_TOOLS/newest-python"
if [ -x "$prefix/bin/python" ]; then
  micromamba update --quiet --yes --prefix "$prefix" --channel conda-forge python
else
  micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge python pip
fi
"$prefix/bin/python" --version
"$prefix/bin/python" -m pip install --quiet --disable-pip-version-check --root-user-action ignore --no-compile \
  --editable ".[browser,cluster]" hypothesis openpyxl pytest pytest-xdist statsmodels
FAIRTRIAL_NO_SKIPS=1 "$prefix/bin/python" -m pytest -n auto -m "not system and not slow" -p no:cacheprovider
