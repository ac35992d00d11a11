# Sourced by the other scripts: installs what is missing, and builds. Messages go to standard error,
# and standard input is left for the program.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
conda_prefix=$root/build/conda

build_packages=(g++ cmake ninja-build ccache libhwy-dev libeigen3-dev libopenblas-dev libtbb-dev libfmt-dev
  libcli11-dev libtomlplusplus-dev nlohmann-json3-dev libgtest-dev libgmock-dev libbenchmark-dev)
python_packages=(python3-dev python3-venv)
clang_packages=(clang-19 clang-format-19 clang-tidy-19 libclang-rt-19-dev)

say() { echo "pathsum: $*" >&2; }
has() { command -v "$1" >/dev/null; }

# Shows a command's output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1 </dev/null) && return
  echo "$output" >&2
  return 1
}

as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }

can_be_root() {
  ((EUID == 0)) && return
  has sudo && { sudo -n true 2>/dev/null || { [[ -t 2 ]] && sudo -v; }; }
}

# Fails if a package is missing and apt can't supply it.
apt_provide() {
  has apt-get && has dpkg-query || return 1
  local installed package missing=()
  installed=$(dpkg-query -W -f '${Package} ${db:Status-Status}\n' "$@" 2>/dev/null || true)
  for package; do
    [[ $'\n'$installed == *$'\n'"$package installed"* ]] || missing+=("$package")
  done
  ((${#missing[@]} == 0)) && return
  can_be_root || return 1
  say "installing ${missing[*]}"
  local apt=(as_root env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=300 -o Acquire::Retries=3)
  # One broken source makes the update fail, though the others may hold all that is needed.
  quietly "${apt[@]}" update || true
  quietly "${apt[@]}" install -y --no-install-recommends "${missing[@]}"
}

conda_provide() {
  if ! cmp -s "$root/environment.yml" "$conda_prefix/environment.yml"; then
    local client
    client=$(type -P micromamba mamba conda "${MAMBA_EXE:-}" "${CONDA_EXE:-}" | head -n 1) || true
    [[ -n $client ]] || return 1
    say "installing the compiler and libraries in build/conda"
    # A build that was configured with other libraries can't go on with these.
    rm -rf "$conda_prefix" "$root/build/release"
    CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true \
      quietly "$client" env create --prefix "$conda_prefix" --file "$root/environment.yml" || exit 1
    cp "$root/environment.yml" "$conda_prefix/"
  fi
  export PATH=$conda_prefix/bin:$PATH CMAKE_PREFIX_PATH=$conda_prefix CC=gcc CXX=g++
}

# The compiler and libraries, and any further Debian packages named. PATHSUM_SETUP=conda skips apt,
# and PATHSUM_SETUP=none installs nothing.
provide() {
  [[ ${PATHSUM_SETUP:-} == none ]] && return
  if [[ ${PATHSUM_SETUP:-} != conda && ! -e $conda_prefix/environment.yml ]]; then
    apt_provide "${build_packages[@]}" "$@" && return
  fi
  conda_provide && return
  # The user may have installed them some other way; if not, CMake names the missing ones.
  has cmake && has ninja && return
  say "this needs apt with root or sudo, or one of conda, mamba and micromamba. An administrator can run:"
  say "  apt-get install ${build_packages[*]} $*"
  exit 1
}

provide_clang() {
  has clang++-19 && has clang-tidy-19 && has clang-format-19 && ! has apt-get && return
  apt_provide "${clang_packages[@]}" && return
  say "this needs ${clang_packages[*]}"
  exit 1
}

# configure PRESET [OPTION...]: without options, only if that has not been done.
configure() {
  [[ $# == 1 && -e $root/build/$1/build.ninja ]] && return
  quietly cmake -S "$root" --preset "$@"
}

# build PRESET [TARGET...]
build() (
  local folder=$root/build/$1
  mkdir -p "$root/build"
  # Two runs that start together must not build in one folder at once.
  exec 9>"$folder.lock"
  if has flock; then flock 9; fi
  [[ -e $folder/libpathsum.a ]] || say "building in build/$1, which takes a few minutes the first time"
  configure "$1"
  shift
  quietly ninja -C "$folder" -j "${CMAKE_BUILD_PARALLEL_LEVEL:-$(cores)}" "$@"
)

cores() { nproc 2>/dev/null || getconf _NPROCESSORS_ONLN; }
