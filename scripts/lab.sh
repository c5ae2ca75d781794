# shellcheck shell=bash
# Shared by the scripts that need real daemons. HTCondor is unpacked into CONDOR_TUNE_LAB, which
# the daemons' account must be able to reach, and is not installed on the host.
export CONDOR_TUNE_LAB=${CONDOR_TUNE_LAB:-/var/tmp/condor-tune-lab}

install_packages() {
  local package missing=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]} == 0)) || { apt-get -qq update && DEBIAN_FRONTEND=noninteractive apt-get -qq install --yes --no-install-recommends "${missing[@]}"; }
}

prepare_lab() {
  ((EUID == 0)) || { echo "This needs root, to run daemons as a real access point does." >&2; return 1; }
  install_packages patchelf procps debian-archive-keyring fuse3 strace util-linux e2fsprogs xfsprogs libnss-extrausers faketime
  [[ -e $CONDOR_TUNE_LAB ]] || mkdir -p "$CONDOR_TUNE_LAB"
  # Root runs the programs in there.
  [[ -O $CONDOR_TUNE_LAB && ! -L $CONDOR_TUNE_LAB ]] || { echo "$CONDOR_TUNE_LAB is not ours. Set CONDOR_TUNE_LAB." >&2; return 1; }
  chmod 755 "$CONDOR_TUNE_LAB"
  if [[ ! -e $CONDOR_TUNE_LAB/23.9/.complete || ! -e $CONDOR_TUNE_LAB/25.14/.complete ]]; then
    apt-get -qq update
    scripts/get-htcondor trixie "$CONDOR_TUNE_LAB/23.9"
    scripts/get-htcondor forky "$CONDOR_TUNE_LAB/25.14"
  fi
  [[ $(CONDOR_CONFIG=ONLY_ENV "$CONDOR_TUNE_LAB/25.14/usr/bin/condor_version") == *" 25.14."* ]] ||
    echo "Debian's forky has moved on from HTCondor 25.14, so tests of defaults and versions may fail." >&2
}

# The programs that read what condor-tune exports. promtool is only unpacked, since its package starts a server.
prepare_consumers() {
  install_packages puppet ansible-core systemd
  [[ ! -x $CONDOR_TUNE_LAB/promtool ]] || return 0
  local folder
  folder=$(mktemp -d)
  apt-get -qq update
  (cd "$folder" && { apt-get -qq download promtool 2>/dev/null || apt-get -qq download prometheus; })
  dpkg-deb -x "$folder"/*.deb "$folder"
  install "$folder/usr/bin/promtool" "$CONDOR_TUNE_LAB/promtool"
  rm -rf "$folder"
}
