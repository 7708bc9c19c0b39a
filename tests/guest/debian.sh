# shellcheck shell=bash
# Sourced by scripts that download from a Debian release other than the host's, and install nothing.

readonly DEBIAN_KEYRING=/usr/share/keyrings/debian-archive-keyring.gpg

# Asking apt covers both formats of its sources. It only knows them once it has their indexes.
debian_mirror() {
	# shellcheck disable=SC2016 # The format is apt's.
	apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p
}

# Usage: debian_open SUITE ARCHITECTURE [deb|deb-src]
#
# Enters a scratch folder that lasts until the script ends, and sets APT_OPTIONS for that release. With
# them the system's proxies and credentials apply, but its package state is neither read nor changed.
debian_open() {
	local suite=$1 architecture=$2 type=${3:-deb} mirror

	mirror=$(debian_mirror)
	if [[ -z $mirror ]]; then
		apt-get -qq update
		mirror=$(debian_mirror)
	fi
	if [[ -z $mirror ]]; then
		echo "apt knows no Debian mirror: add one to its sources." >&2
		exit 1
	fi

	debian_work=$(mktemp -d)
	trap 'rm -rf "$debian_work"' EXIT
	cd "$debian_work" || exit
	mkdir -p lists/partial archives/partial empty
	touch status
	echo "$type [arch=$architecture signed-by=$DEBIAN_KEYRING] $mirror $suite main" >sources.list

	APT_OPTIONS=(
		-o "Dir::Etc::SourceList=$PWD/sources.list"
		-o "Dir::Etc::SourceParts=$PWD/empty"
		-o "Dir::State=$PWD"
		-o "Dir::State::status=$PWD/status"
		-o "Dir::Cache=$PWD"
		-o "APT::Architecture=$architecture"
		-o "APT::Architectures::=$architecture"
		-o "APT::Sandbox::User=$(id -un)"
		-o Acquire::Languages=none
		-o Acquire::Retries=3
	)
	apt-get "${APT_OPTIONS[@]}" -qq --error-on=any update
}
