# shellcheck shell=bash
# Installs what a task needs on Debian and Ubuntu, and names it elsewhere.

say() { printf '== %s\n' "$*" >&2; }

die() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

has_command() { command -v "$1" >/dev/null; }
has_header() { c++ -E -x c++ -include "$1" /dev/null >/dev/null 2>&1; }
has_module() { "$PYTHON" -c "import $1" 2>/dev/null; }
has_extension() { [[ -e $("$PG_CONFIG" --sharedir)/extension/$1.control ]]; }

# The interpreter that the distribution's python3-* packages serve.
PYTHON=${PYTHON:-/usr/bin/python3}

# Whether what this Debian package provides is here, however it came.
provided() {
  case $1 in
    g++) has_command c++ ;;
    libxxhash-dev) has_header xxhash.h ;;
    libgtest-dev) has_header gtest/gtest.h ;;
    libbenchmark-dev) has_header benchmark/benchmark.h ;;
    googletest) [[ -d /usr/src/googletest ]] ;;
    libclang-rt-dev) compgen -G "$(clang++ -print-runtime-dir 2>/dev/null)/*fuzzer*" >/dev/null ;;
    libipc-run-perl) perl -MIPC::Run -e 1 2>/dev/null ;;
    libperl-critic-perl) has_command perlcritic ;;
    libpostgresql-jdbc-java) [[ -e /usr/share/java/postgresql.jar ]] ;;
    default-jdk-headless) has_command javac ;;
    dpkg-dev) has_command dpkg-shlibdeps ;;
    mypy | python3-*) has_module "${1#python3-}" ;;
    ruby-*) gem list --installed --exact "${1#ruby-}" >/dev/null 2>&1 ;;
    qemu-user) has_command qemu-aarch64 ;;
    g++-*-linux-gnu) has_command "${1#g++-}-g++" ;;
    postgresql-server-dev-*) [[ -e $("$PG_CONFIG" --includedir-server)/postgres.h ]] ;;
    postgresql-*-cron) has_extension pg_cron ;;
    postgresql-*-partman) has_extension pg_partman ;;
    postgresql-*-pglogical) has_extension pglogical ;;
    postgresql-*-repack) has_extension pg_repack ;;
    postgresql*) [[ -x $("$PG_CONFIG" --bindir 2>/dev/null)/postgres ]] ;;
    *) has_command "$1" ;;
  esac
}

# A library built with newer headers may not load, so ask for those of the installed server.
with_version() {
  local version
  if [[ $1 == postgresql-server-dev-* ]] &&
    version=$(dpkg-query --show --showformat '${Version}' "postgresql-${1##*-}" 2>/dev/null); then
    if [[ -n $(apt-cache show "$1=$version" 2>/dev/null) ]]; then
      echo "$1=$version"
      return
    fi
    say "there are no headers for server $version; if hll does not load, upgrade the server"
  fi
  echo "$1"
}

# Once is enough for a task and all that it starts.
update_package_lists() {
  [[ -n ${HLL_LISTS_ARE_CURRENT:-} ]] || as_root apt-get update -qq
  export HLL_LISTS_ARE_CURRENT=1
}

need() {
  local package missing=()
  for package; do provided "$package" || missing+=("$package"); done
  ((${#missing[@]} > 0)) || return 0
  has_command apt-get || die "please install your system's equivalent of: ${missing[*]}"
  say "installing missing packages: ${missing[*]}"
  update_package_lists
  mapfile -t missing < <(for package in "${missing[@]}"; do with_version "$package"; done)
  as_root env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=300 \
    install -y -qq --no-install-recommends --no-upgrade "${missing[@]}" >/dev/null
}

pg_major() { "$PG_CONFIG" --version 2>/dev/null | sed -E 's/^PostgreSQL ([0-9]+).*/\1/'; }

# A compiler, xxHash, and a server with its headers; also any packages given.
need_postgres() {
  local major
  major=$(pg_major) || major=
  need g++ make libxxhash-dev "postgresql${major:+-$major}" "$@"
  need "postgresql-server-dev-$(pg_major)"
}

# As need, for packages that a distribution may lack, such as another extension for this server.
want() {
  local package offered=()
  for package; do
    if provided "$package"; then continue; fi
    if has_command apt-get && update_package_lists && [[ -n $(apt-cache show "$package" 2>/dev/null) ]]; then
      offered+=("$package")
    elif [[ -n ${CI:-} ]]; then
      die "$package is not available"
    else
      say "$package is not available: its tests are SKIPPED"
    fi
  done
  need "${offered[@]}"
}

# Creates the prefix $1 with the given conda-forge packages.
conda_prefix() {
  has_command micromamba || die "please install micromamba, to get from conda-forge: ${*:2}"
  say "installing from conda-forge: ${*:2}"
  micromamba create --quiet --yes --prefix "$1" --channel conda-forge "${@:2}" >/dev/null ||
    die "micromamba could not install: ${*:2}"
}
