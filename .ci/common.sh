# What the scripts in this folder share.

# Nothing is built twice or debugged, but several tests import the same Python packages.
export CARGO_INCREMENTAL=0 CARGO_PROFILE_DEV_DEBUG=false
unset PYTHONDONTWRITEBYTECODE

tools=${XDG_CACHE_HOME:-$HOME/.cache}/cornerturn
mkdir -p "$tools"

# Neither Debian nor conda-forge has it, and it takes ten minutes to compile, so CI does not.
semver_checks_version=0.51.0
semver_checks=$tools/semver-checks-$semver_checks_version/bin/cargo-semver-checks

step() { printf '\n== %s (at %d s)\n' "$1" "$SECONDS"; }

# conda_tool NAME PACKAGE... installs conda-forge's packages in $tools/NAME, once.
conda_tool() (
  prefix=$tools/$1
  shift
  [ ! -e "$prefix/.complete" ] || return 0
  # Jobs that run at once share micromamba's cache.
  exec 9>"$tools/.lock"
  flock 9
  if [ ! -e "$prefix/.complete" ]; then
    rm -rf "$prefix"
    micromamba create --yes --quiet --no-pyc --prefix "$prefix" --channel conda-forge "$@"
    touch "$prefix/.complete"
  fi
)

# uv_install PYTHON ARGUMENT... does what `pip install` does, in a tenth of the time.
uv_install() {
  conda_tool uv uv
  "$tools/uv/bin/uv" pip install --quiet --no-cache --python "$@"
}
