# A wheel, and an install from git, each in a new environment and an empty folder outside the checkout.
checkout=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
pip=("$checkout/.venv/bin/pip" --quiet --disable-pip-version-check)

try() {
  local place=$scratch/$1
  python3 -m venv --without-pip "$place/venv"
  "${pip[@]}" --python "$place/venv/bin/python" install --no-compile --constraint "$checkout/requirements.lock" "$2"
  mkdir "$place/empty"
  (
    cd "$place/empty"
    export PATH="$place/venv/bin:/usr/bin:/bin"
    # Templates, profiles and the viewer's files are not code, so a build can lose them unnoticed.
    git -C "$checkout/src" ls-files fairtrial | (cd "$place"/venv/lib/python*/site-packages && xargs ls >/dev/null)
    fairtrial init
    fairtrial run
    fairtrial report --output report.html
    code=0
    fairtrial run --cluster tcp://127.0.0.1:1 2>said || code=$?
    [ "$code" = 2 ]
    grep -F "$place/venv/bin/python -m pip install 'distributed" said
  )
}

"${pip[@]}" wheel --no-deps --wheel-dir "$scratch" .
try wheel "$scratch"/fairtrial-*.whl
try git "git+file://$checkout"
