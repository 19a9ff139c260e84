# shellcheck shell=bash
# What the scripts share. None of it reads standard input or writes standard output, which are the
# caller's.

root=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# Under sudo the checkout's owner builds, so that they can build again without it.
as_builder() {
    if ((EUID == 0)) && [[ $(stat -c %U "$root") == "${SUDO_USER-}" ]]; then
        runuser -u "$SUDO_USER" -- "$@"
    else
        "$@"
    fi
}

# install_packages GROUP...: installs what is missing of those groups of packages.txt.
install_packages() {
    if ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian: install the equivalents of $root/scripts/packages.txt yourself."
        return
    fi
    local wanted missing
    mapfile -t wanted < <(awk -v groups=" $* " 'index(groups, " " $1 " ") { print $2 }' \
        "$root/scripts/packages.txt" | sort -u)
    # shellcheck disable=SC2016 # dpkg-query expands these
    mapfile -t missing < <(printf '%s\n' "${wanted[@]}" | grep -vxFf <(
        dpkg-query -W -f '${db:Status-Status} ${Package}\n' "${wanted[@]}" 2>/dev/null |
            sed -n 's/^installed //p'
    ))
    ((${#missing[@]} > 0)) || return 0

    echo "Installing missing packages: ${missing[*]}"
    if ((EUID != 0)) && ! command -v sudo >/dev/null; then
        echo "There is no sudo here. As root, run: apt-get install ${missing[*]}"
        return 1
    fi
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600)
    as_root "${apt[@]}" update || echo "Going on with the package lists that are here."
    as_root "${apt[@]}" install -y --no-install-recommends "${missing[@]}"
} </dev/null >&2

# configure FOLDER [OPTION...]: makes a build folder under the root, or gives it the options.
configure() {
    local folder=$root/$1
    shift
    if [[ ! -f $folder/build.ninja ]]; then
        as_builder meson setup "$folder" "$root" "$@"
    elif (($# > 0)); then
        as_builder meson configure "$folder" "$@"
    fi
} </dev/null >&2
