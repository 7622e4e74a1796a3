# act, and a Gitea server, for the tests of the workflow target.
forge="${FAIRTRIAL_TOOLS:-/var/tmp/fairtrial-tools}/forge"
if [ ! -x "$forge/bin/act" ] || [ ! -x "$forge/bin/gitea" ]; then
  rm -rf "$forge"
  micromamba create -q -y -p "$forge" -c conda-forge gitea=1.25 act=0.2
fi
