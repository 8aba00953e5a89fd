# shellcheck shell=sh
# Installs pinned tools for the scripts that source this file. Each set of tools has a folder in TOOLS_CACHE.

TOOLS_CACHE=${TOOLS_CACHE:-$HOME/.cache/longleash/tools}

# usage: use_tools pip|conda FOLDER PACKAGE...
# Installs the packages unless the folder has just those already, and puts their programs first on the PATH.
use_tools() {
    installer=$1 folder=$TOOLS_CACHE/$2
    shift 2
    if [ "$(cat "$folder/installed" 2> /dev/null)" != "$*" ]; then
        rm -rf "$folder"
        "install_with_$installer" "$folder" "$@"
        # This is written last, so that an install that was interrupted is done again.
        echo "$*" > "$folder/installed"
    fi
    export PATH="$folder/bin:$PATH"
}

install_with_pip() {
    venv=$1
    shift
    python3 -m venv "$venv"
    "$venv/bin/pip" install --quiet --disable-pip-version-check "$@"
}

install_with_conda() {
    if ! command -v micromamba > /dev/null; then
        echo "This check installs its tools from conda-forge, so it needs micromamba on the PATH." >&2
        exit 1
    fi
    # The packages depend on a C toolchain or its libraries, and the machine has its own.
    micromamba create --yes --quiet --override-channels --channel conda-forge --no-deps --prefix "$@"
}
