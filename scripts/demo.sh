#!/bin/sh
# Shows a proof, a refutation and a certified pass. Usage: demo.sh BINARY, from the root of the project.
set -eu
tilecert=$1

# step EXPLANATION VERDICT EXIT_STATUS ARGUMENTS...
step() {
    verdict=$2 expected_status=$3
    printf '\n# %s\n' "$1"
    shift 3
    echo "\$ $tilecert $*"
    status=0
    output=$("$tilecert" "$@" 2>&1) || status=$?
    printf '%s\n' "$output"
    if [ "$status" -ne "$expected_status" ] || [ "${output#"$verdict"}" = "$output" ]; then
        echo "demo: expected \"$verdict\" and exit status $expected_status, got exit status $status" >&2
        exit 1
    fi
}

step "mlir-opt-22 spread a loop of %n iterations over 32 lanes. Is that right for every %n and all data?" \
    proved 0 check examples/for_accumulate_rows.before.mlir examples/for_accumulate_rows.after.mlir

step "The same pass on a 3-D tile: it divides the lane id by too much, so plane 1 receives plane 0." \
    "refuted (wrong-value)" 1 check examples/tile_3d.before.mlir examples/tile_3d.after.mlir

step "tilecert's own pass on that kernel. It prints its output only once it has proved it." \
    proved 0 opt examples/tile_3d.before.mlir --passes distribute-warp --assume no-alias
