#!/usr/bin/env bash
# Fuzzes as a Slurm job array, then merges the shards into FOLDER/merged. The nodes must share
# FOLDER and have opjury on PATH. Run it again with the same FOLDER to go on after a time limit.
#
#   SHARDS=16 SBATCH_PARTITION=cpu ./slurm.sh runs/monday --target ./libmine.so --time 55m
#
#SBATCH --job-name=opjury
#SBATCH --time=1:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail
folder=${1:?usage: $0 FOLDER [OPTIONS OF opjury fuzz]}
shift
export SHARDS=${SHARDS:-8}

if [[ -n ${SLURM_ARRAY_TASK_ID:-} ]]; then
  # With exec, Slurm's SIGTERM stops opjury in good order. --resume also starts a new run.
  exec opjury fuzz "$@" --seed "$SEED" --shard "$SLURM_ARRAY_TASK_ID/$SHARDS" \
    --jobs "$SLURM_CPUS_PER_TASK" --out "$folder/shards/$SLURM_ARRAY_TASK_ID" --resume
fi

mkdir -p "$folder/logs"
[[ -s $folder/seed ]] || echo "${SEED:-$(date +%s)}" > "$folder/seed"
SEED=$(< "$folder/seed")
export SEED

array=$(sbatch --parsable --array="1-$SHARDS" --cpus-per-task="${CPUS:-4}" \
  --output="$folder/logs/shard-%a.txt" "$0" "$folder" "$@")
# On a site with several clusters, the id is followed by ";cluster".
# shellcheck disable=SC2016 # the job expands $PWD
sbatch --job-name=opjury-report --dependency="afterany:${array%%;*}" --chdir="$folder" \
  --output=logs/report.txt --wrap='opjury report "$PWD/shards" --out "$PWD/merged" --strict'
