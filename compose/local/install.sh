#!/bin/sh
# Installs what the local stack needs and a Debian or Ubuntu machine lacks: Java, Maven, PostgreSQL. Run it as root.
set -eu

has() { command -v "$1" >/dev/null 2>&1; }

set --
has javac && has keytool || set -- "$@" default-jdk-headless
has mvn || set -- "$@" maven
has initdb || ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 || set -- "$@" postgresql
[ $# -gt 0 ] || exit 0

if [ "$(id -u)" -ne 0 ] || ! has apt-get; then
    echo "install.sh: missing: $*. Run this script as root on Debian or Ubuntu, or install them another way." >&2
    exit 1
fi
apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"
