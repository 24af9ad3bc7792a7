# Set-up that scripts/run and scripts/test share. It does nothing when all is in place.

project=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
python_version=$(tr -d '\r' <"$project/.python-version")
bin=$project/.venv/bin
[[ $OSTYPE == msys* || $OSTYPE == cygwin* ]] && bin=$project/.venv/Scripts

qt_packages=(
    libgl1-mesa-dri libglx-mesa0 libgl1 libegl1 libxkbcommon-x11-0 libxcb-cursor0 libxcb-icccm4 libxcb-keysyms1
    libxcb-shape0 libxcb-xinerama0 libxcb-image0 libxcb-render-util0 libxcb-randr0 libdbus-1-3 libfontconfig1
    fonts-dejavu-core
)

# Usage: install_project EXTRAS
install_project() {
    local stamp=$project/.venv/installed-$1
    cmp -s "$project/pyproject.toml" "$stamp" && return
    echo "Installing into $project/.venv. This takes a few minutes, once." >&2
    "$bin/python" -m pip --version 2>/dev/null | grep -qF "(python $python_version)" || make_environment
    "$bin/python" -m pip install --quiet --no-compile --editable "$project[$1]" >&2
    install_czi_reader || echo "The reader of Zeiss CZI files could not be built. All else works." >&2
    cp "$project/pyproject.toml" "$stamp"
}

# pylibCZIrw has no wheel for this Python, so it is compiled.
install_czi_reader() {
    "$bin/python" -c 'import pylibCZIrw' 2>/dev/null && return
    local toolchain=()
    if command -v apt-get >/dev/null; then
        install_system_packages cmake g++ make libcurl4-openssl-dev libeigen3-dev libzstd-dev rapidjson-dev || return
        toolchain=("CMAKE_TOOLCHAIN_FILE=$project/scripts/czi/toolchain.cmake")
    fi
    env "${toolchain[@]}" "$bin/python" -m pip install --quiet --no-compile pylibCZIrw >&2
}

make_environment() {
    local python
    for python in "python$python_version" python3 python; do
        if [[ $("$python" --version 2>/dev/null) == "Python $python_version."* ]]; then
            "$python" -c 'import ensurepip' 2>/dev/null || install_system_packages "python$python_version-venv"
            "$python" -m venv --clear "$project/.venv"
            return
        fi
    done
    echo "Python $python_version is needed, and was not found." >&2
    return 1
}

# Usage: install_system_packages PACKAGE...  Fails, and prints the command, where that needs a password.
install_system_packages() {
    command -v apt-get >/dev/null || return 0
    local package missing=() as_root=()
    for package in "$@"; do
        [[ $(dpkg-query -W -f='${Status}\n' "$package" 2>/dev/null) == *"ok installed"* ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || as_root=(sudo -n)
    echo "Installing system packages: ${missing[*]}" >&2
    "${as_root[@]}" apt-get update -qq &>/dev/null || true
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "${missing[@]}" >/dev/null && return
    echo "They could not be installed. Run this, then try again:" >&2
    echo "    sudo apt-get update && sudo apt-get install -y ${missing[*]}" >&2
    return 1
}
