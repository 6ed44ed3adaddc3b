#!/bin/sh
# Stands in for each Slurm command: logs the call, then runs the reply of the first rule that matches it.
call="${0##*/} $*"
echo "$call" >>"$FAKE_SLURM/calls"
while IFS='	' read -r pattern reply; do
    case $call in $pattern) eval "$reply"; exit ;; esac
done <"$FAKE_SLURM/rules"
