# A wheel, and an install from git, each alone in a new environment, and run in an empty folder outside the checkout.
checkout=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
pip=("$checkout/.venv/bin/pip" --quiet --disable-pip-version-check)
python3 -m venv --without-pip "$scratch/venv"
there=("${pip[@]}" --python "$scratch/venv/bin/python")

try() {
  "${there[@]}" install --no-compile --constraint "$checkout/requirements.lock" "$2"
  mkdir "$scratch/$1"
  (
    cd "$scratch/$1"
    export PATH="$scratch/venv/bin:/usr/bin:/bin"
    # Templates, profiles and the viewer's files are not code, so a build can lose them unnoticed.
    git -C "$checkout/src" ls-files fairtrial | (cd "$scratch"/venv/lib/python*/site-packages && xargs ls >/dev/null)
    fairtrial init
    fairtrial run
    fairtrial report --output report.html
    code=0
    fairtrial run --cluster tcp://127.0.0.1:1 2>said || code=$?
    [ "$code" = 2 ]
    grep -F "$scratch/venv/bin/python -m pip install 'distributed" said
  )
  # Its dependencies stay: they are most of the time that an install takes.
  "${there[@]}" uninstall --yes fairtrial
}

"${pip[@]}" wheel --no-deps --wheel-dir "$scratch" .
try wheel "$scratch"/fairtrial-*.whl
try git "git+file://$checkout"
