#!/bin/bash
# Usage: packages.sh check|install LIST...
#
#   check     names the missing packages and fails; silent when none is missing
#   install   installs them with apt, leaving no new service running or enabled
#
# A LIST is a file in scripts/packages. Each line has a Debian package's name and, optionally, how to
# tell that it is there without asking dpkg: command:NAME, header:FILE or path:PATH.
set -euo pipefail

readonly LISTS="${BASH_SOURCE[0]%/*}/packages"
readonly POLICY=/usr/sbin/policy-rc.d
PATH=$PATH:/usr/sbin:/sbin

has_header() {
	local compiler
	read -ra compiler <<<"${CC:-cc} ${CPPFLAGS:-}"
	printf '#if !__has_include(<%s>)\n#error\n#endif\n' "$1" | "${compiler[@]}" -E -x c - &>/dev/null
}

is_present() {
	local package=$1 evidence=$2
	case $evidence in
	command:*) command -v "${evidence#*:}" >/dev/null ;;
	header:*) has_header "${evidence#*:}" ;;
	path:*) [[ -e ${evidence#*:} ]] ;;
	*) [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ;;
	esac
}

missing_packages() {
	local list package evidence
	for list in "$@"; do
		while read -r package evidence; do
			if [[ $package == [a-z0-9]* ]] && ! is_present "$package" "$evidence"; then
				echo "$package"
			fi
		done <"$LISTS/$list.txt"
	done | sort -u | xargs
}

enabled_units() {
	find /etc/systemd/system -path '*.wants/*' -printf '%f\n' 2>/dev/null | sort -u || true
}

enabled_init_scripts() {
	find /etc/rc[2-5].d -name 'S[0-9][0-9]*' -printf '%f\n' 2>/dev/null | cut -c 4- | sort -u || true
}

# Debian starts and enables a service as it installs it. A policy script forbids the first;
# release_services undoes the second.
hold_services() {
	units_before=$(enabled_units)
	init_scripts_before=$(enabled_init_scripts)
	if [[ -e $POLICY || -L $POLICY ]]; then
		mv --no-clobber "$POLICY" "$POLICY.before-phpapm"
	fi
	trap release_services EXIT
	printf '#!/bin/sh\n# Written by phpapm while it installs packages.\nexit 101\n' >"$POLICY"
	chmod 755 "$POLICY"
}

release_services() {
	local name
	rm -f "$POLICY"
	if [[ -e $POLICY.before-phpapm || -L $POLICY.before-phpapm ]]; then
		mv "$POLICY.before-phpapm" "$POLICY"
	fi
	for name in $(comm -13 <(echo "$units_before") <(enabled_units)); do
		echo "Disabling $name, which came with these packages."
		find /etc/systemd/system -path "*.wants/$name" -type l -delete
	done
	for name in $(comm -13 <(echo "$init_scripts_before") <(enabled_init_scripts)); do
		update-rc.d "$name" disable
	done
}

install_packages() {
	local apt=(apt-get -q -y -o DPkg::Lock::Timeout=300)
	if ! command -v apt-get >/dev/null; then
		echo "Missing, by their names in Debian 12: $*. There is no apt-get here: install them by hand." >&2
		exit 1
	fi
	if ((EUID != 0)); then
		echo "Missing packages: $*. Installing them needs root: run this again with sudo." >&2
		exit 1
	fi
	echo "Installing missing packages: $*"
	hold_services
	"${apt[@]}" update || echo "Some package lists could not be updated; going on with the rest." >&2
	DEBIAN_FRONTEND=noninteractive "${apt[@]}" install --no-install-recommends --no-remove "$@"
}

if (($# < 2)) || [[ $1 != check && $1 != install ]]; then
	echo "Usage: $0 check|install LIST..." >&2
	exit 2
fi

names=$(missing_packages "${@:2}")
read -ra missing <<<"$names"
if ((${#missing[@]} == 0)); then
	exit 0
elif [[ $1 == install ]]; then
	install_packages "${missing[@]}"
else
	echo "Some packages are missing. On Debian or Ubuntu, install them with:" >&2
	echo "  sudo apt-get install --no-install-recommends ${missing[*]}" >&2
	exit 1
fi
