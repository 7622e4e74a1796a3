# Sandboxes, a browser, and an XML validator.
packages=(bubblewrap podman runc catatonit uidmap slirp4netns fuse-overlayfs busybox-static
  chromium fonts-dejavu-core iproute2 libxml2-utils git)
if ! dpkg -s "${packages[@]}" >/dev/null 2>&1; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${packages[@]}" >/dev/null
fi
