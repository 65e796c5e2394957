# shellcheck shell=bash
# Sourced by every task: builds the extension and runs it in throw-away clusters.
#
# PostgreSQL finds its files relative to its binary, so a copy of the binaries beside links to the
# rest is a private installation, into which the extension can go without touching the system's.

set -euo pipefail
umask 022
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

# Nothing inherited may point a client at a real server.
unset "${!PG@}" MAKEFLAGS MAKELEVEL
PG_CONFIG=${HLL_PG_CONFIG:-pg_config}
export LC_ALL=C.UTF-8

source tools/lib/packages.sh

JOBS=$(getconf _NPROCESSORS_ONLN)
# If set, the checks that have a brief and a long form take the long one.
FULL=${FULL:-}
QUICK_MAKEFILE=$PWD/tools/lib/quick.mk
WORK=$(mktemp -d -t hll.XXXXXX)
chmod 755 "$WORK"

# The server refuses to run as root.
as_server() {
  if ((EUID == 0)); then
    setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups "$@"
  else
    "$@"
  fi
}

# A directory that only the server's user can enter.
server_directory() {
  mkdir -m 700 "$1"
  if ((EUID == 0)); then chown nobody "$1"; fi
}

clean_up() {
  local pid_file
  for pid_file in "$WORK"/*/data/postmaster.pid; do
    [[ -e $pid_file ]] || continue
    stop_cluster "${pid_file%/data/*}" immediate || true
  done
  rm -rf "$WORK"
}
trap clean_up EXIT

# Runs make in build/$BUILD_NAME, so that builds for different servers do not mix.
make_extension() {
  local directory
  directory=build/${BUILD_NAME:-pg$(pg_major)}
  mkdir -p "$directory"
  ln -sf ../../{src,sql,expected,test,Makefile,hll.control} "$directory"
  make --silent --no-print-directory -C "$directory" PG_CONFIG="$(command -v "$PG_CONFIG")" "$@"
}

# Makes $1 a private installation with the files under $2 added. Prints the directory of its binaries.
private_server() {
  local root=$1 files=$2 directory bindir
  for directory in "$("$PG_CONFIG" --sharedir)" "$("$PG_CONFIG" --pkglibdir)"; do
    mkdir -p "$root$directory"
    cp -Rs "$directory/." "$root$directory"
  done
  find "$root" -type l \( -name 'hll.*' -o -name 'hll--*' \) -delete
  bindir=$("$PG_CONFIG" --bindir)
  mkdir -p "$root$bindir"
  cp -RL --remove-destination "$bindir/." "$root$bindir"
  cp -R --remove-destination "$files/." "$root"
  echo "$root$bindir"
}

# Installs the build into $WORK/files, and sets BIN to a private installation that has it. Any
# arguments go to make.
build_server() {
  say "building hll for PostgreSQL $(pg_major)${BUILD_NAME:+ ($BUILD_NAME)}"
  rm -rf "$WORK/files" "$WORK/server"
  make_extension -j "$JOBS" install DESTDIR="$WORK/files" "$@"
  # shellcheck disable=SC2034 # The tasks read it.
  BIN=$(private_server "$WORK/server" "$WORK/files")
}

# Sets CHECKED to make's arguments for a build with assertions. The core has none and knows no
# server, so its objects are those of the optimized build.
prepare_checked_builds() {
  local sources=(src/core/*/*.cpp) objects
  objects=("${sources[@]/#src/build/obj}")
  BUILD_NAME='' make_extension -j "$JOBS" "${objects[@]/%.cpp/.o}"
  CHECKED=(-f "$QUICK_MAKEFILE" ASSERTIONS=1 CORE="../pg$(pg_major)")
}

# As build_server, with assertions. Later calls of make_extension use this build.
build_checked_server() {
  prepare_checked_builds
  BUILD_NAME=checked$(pg_major)
  build_server "${CHECKED[@]}" OPTIMIZE=-Og
}

# Adds the libraries of test/modules to the installation that build_server made.
add_test_modules() {
  BUILD_NAME=checked$(pg_major) make_extension -f "$QUICK_MAKEFILE" ASSERTIONS=1 install-test-modules \
    DESTDIR="$WORK/server"
}

# Downloads the distribution's postgresql-hll package, without installing it, and prints its path.
download_predecessor() {
  local directory
  directory=build/postgresql-hll-$(pg_major)
  mkdir -p "$directory"
  compgen -G "$directory/*.deb" && return
  # Another task may be looking, and must not find half a file.
  (cd "$WORK" && apt-get download -qq "postgresql-$(pg_major)-hll" >/dev/null 2>&1) || return
  mv "$WORK"/postgresql-*.deb "$directory"
  compgen -G "$directory/*.deb"
}

# Prints the binaries' directory of a private installation with postgresql-hll.
predecessor_server() {
  local package
  package=$(download_predecessor) || return
  dpkg -x "$package" "$WORK/old-files"
  private_server "$WORK/old-server" "$WORK/old-files"
}

# release_server VERSION COMMIT: prints the binaries' directory of a private installation with that
# release.
release_server() {
  local directory
  directory=build/release-$1-pg$(pg_major)
  mkdir -p "$directory"
  git archive "$2" src Makefile hll.control | tar -x -C "$directory" || return
  # A release cannot be changed to please a newer compiler, or to be compiled by folder.
  make -s -j "$JOBS" -C "$directory" -f "$QUICK_MAKEFILE" PG_CONFIG="$(command -v "$PG_CONFIG")" WERROR= \
    ALONE='src/core/kernels/% %/spill.cpp src/pg/scalar_hashes.cpp' \
    install DESTDIR="$WORK/release-$1-files" >&2 || return
  private_server "$WORK/release-$1-server" "$WORK/release-$1-files"
}

# start_cluster NAME BINARIES [SETTING...]: its only socket is in $WORK/NAME, and clients go there.
start_cluster() {
  local home=$WORK/$1 bin=$2
  server_directory "$home"
  (cd "$home" && as_server "$bin/initdb" -D data -U postgres --auth-local=trust \
    --auth-host=scram-sha-256 --no-sync >/dev/null)
  printf '%s\n' "listen_addresses = ''" "unix_socket_directories = '$home'" 'fsync = off' "${@:3}" \
    >>"$home/data/postgresql.conf"
  if ! (cd "$home" && as_server "$bin/pg_ctl" -D data -l log -s -t 300 \
    -p "${SERVER_COMMAND:-$bin/postgres}" start); then
    cat "$home/log" >&2
    return 1
  fi
  export PGHOST=$home PGUSER=postgres PGDATABASE=postgres
}

stop_cluster() {
  (cd "$1" && as_server "$("$PG_CONFIG" --bindir)/pg_ctl" -D data -s -m "${2:-fast}" stop)
}

sql() { "$("$PG_CONFIG" --bindir)/psql" -X -q -v ON_ERROR_STOP=1 "$@"; }

# Make's argument for a run that leaves the long seeded games to the build with assertions.
# shellcheck disable=SC2034 # The tasks read it.
if [[ -z $FULL ]]; then WITHOUT_GAMES=('REGRESS_EXCEPT=rollups_lives rollups_model'); else WITHOUT_GAMES=(); fi

# Runs pg_regress on the cluster started last. Any arguments go to make.
regress() {
  make_extension installcheck "$@" && return
  cat "build/${BUILD_NAME:-pg$(pg_major)}/regression.diffs" >&2
  # A failed assertion is named only in the server's log.
  grep '^TRAP' "$PGHOST/log" >&2
  return 1
}

# regress_on NAME BINARIES [MAKE_ARGUMENT...]: runs pg_regress on a new cluster.
regress_on() {
  start_cluster "$1" "$2" "autovacuum = off"
  regress "${@:3}"
  stop_cluster "$WORK/$1"
}

# The directory of the server's test programs and Perl modules.
test_tools() { echo "$(dirname "$("$PG_CONFIG" --pgxs)")/../test"; }

# isolation_on NAME BINARIES [SPEC...]: runs those of test/isolation, or all, on a new cluster.
isolation_on() {
  local output=build/isolation-$1 specs=("${@:3}")
  ((${#specs[@]} > 0)) || mapfile -t specs < <(basename -s .spec test/isolation/specs/*.spec)
  start_cluster "$1" "$2" "autovacuum = off" "hll.auto_refresh = off"
  sql -c 'CREATE ROLE owner LOGIN' -c 'CREATE DATABASE races OWNER owner'
  sql -U owner -d races -f test/isolation/setup.sql
  mkdir -p "$output"
  if ! "$(test_tools)/isolation/pg_isolation_regress" --use-existing --user=owner --dbname=races \
    --bindir="$2" --inputdir=test/isolation --outputdir="$output" "${specs[@]}"; then
    cat "$output/regression.diffs" >&2
    grep '^TRAP' "$PGHOST/log" >&2
    return 1
  fi
  stop_cluster "$WORK/$1"
}

# tap_on BINARIES MODULES PATTERN: runs the matching files of test/tap, with PostgreSQL's Perl modules
# from that directory. The tests make their own clusters.
tap_on() (
  local home=$WORK/tap
  unset PGHOST PGUSER PGDATABASE
  # The server's user may be unable to read the checkout.
  cp -R README.md docs test "$WORK"
  rm -rf "$home"
  server_directory "$home"
  PG_REGRESS=$(test_tools)/regress/pg_regress
  export TESTDIR=$home TESTDATADIR=$home TESTLOGDIR=$home/tmp_check/log HOME=$home \
    PG_REGRESS HLL_SOURCE=$WORK HLL_FILES=$WORK/files

  say "TAP tests"
  # shellcheck disable=SC2086 # It is a pattern.
  if ! (cd "$home" && as_server env PATH="$1:$PATH" prove --timer -j "$JOBS" -I "$2" -I ../test/tap ../test/tap/$3.pl); then
    rm -rf build/tap-logs
    cp -R "$TESTLOGDIR" build/tap-logs
    grep -rh '^TRAP' build/tap-logs >&2 || true
    grep -h -A8 -E 'not ok|: error: ' build/tap-logs/regress_log_* | cut -c-300 | head -60 >&2 || true
    die "TAP tests failed; their logs are in build/tap-logs"
  fi
)

release_version() { sed -n 's/^default_version = .\(.*\)./\1.0/p' hll.control; }

# The long statistical tests say nothing new about memory errors or another processor.
export WITHOUT_SIMULATIONS='--gtest_filter=-Simulation*:Estimate.HasSmallError*:Bounds.Cover*'

# unit_tests VARIANT [OPTION...]
unit_tests() {
  make -s -j "$JOBS" -f tools/core.mk VARIANT="$1" "build/core-$1/unit"
  ${EMULATOR:+"$EMULATOR"} "build/core-$1/unit" --gtest_brief=1 "${@:2}"
}

# engine_python NAME PACKAGES ARGUMENT...: runs a Python that has these conda-forge packages.
engine_python() {
  local prefix=$PWD/build/engine-$1 packages
  read -ra packages <<<"$2"
  [[ -x $prefix/bin/python ]] || conda_prefix "$prefix" python psycopg "${packages[@]}" >&2
  PATH=$prefix/bin:$PATH python -B "${@:3}"
}
