#!/bin/bash
# Usage: run.sh FOLDER SECONDS FLAGS TARGET...
#
# Runs each FOLDER/libfuzzer/TARGET in turn, with libFuzzer's FLAGS. It goes on from FOLDER/corpus/TARGET,
# logs to FOLDER/logs, and leaves an input that fails in FOLDER/failures.
set -euo pipefail

folder=$1
seconds=$2
read -ra flags <<<"$3"
shift 3

if [[ ! $seconds =~ ^[1-9][0-9]*$ ]]; then
	echo "DURATION must be a whole number of seconds from 1 on, not \"$seconds\"." >&2
	exit 2
fi

failed=0
for target; do
	log=$folder/logs/$target.log
	export FUZZ_SEEDS=$folder/seeds/$target
	rm -rf "$FUZZ_SEEDS"
	mkdir -p "$FUZZ_SEEDS" "$folder"/{"corpus/$target",logs,failures}

	if UBSAN_OPTIONS=print_stacktrace=1 "$folder/libfuzzer/$target" -max_total_time="$seconds" -timeout=20 -print_funcs=0 \
		-artifact_prefix="$folder/failures/$target-" "${flags[@]}" \
		"$folder/corpus/$target" "$FUZZ_SEEDS" &>"$log"; then
		awk -v target="$target" '$2 == "DONE" { print target ": " substr($1, 2) " inputs, " $4 " edges reached" }' "$log"
	else
		grep -av '^#[0-9]' "$log" | tail -n 80 >&2
		echo "$target: FAILED. The log is $log. To repeat it: $folder/libfuzzer/$target FILE" >&2
		failed=1
	fi
done
exit "$failed"
