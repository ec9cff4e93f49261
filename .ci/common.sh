# What the scripts in this folder share.

tools=${XDG_CACHE_HOME:-$HOME/.cache}/cornerturn

step() { printf '\n== %s (at %d s)\n' "$1" "$SECONDS"; }

# conda_tool NAME PACKAGE... installs conda-forge's packages in $tools/NAME, once.
conda_tool() {
  local prefix=$tools/$1
  shift
  if [ ! -e "$prefix/.complete" ]; then
    rm -rf "$prefix"
    micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "$@"
    touch "$prefix/.complete"
  fi
}
