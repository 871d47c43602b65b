#!/usr/bin/env bash
# Rebuilds every shipped model, each from those before it. Needs the programs flite and espeak-ng.
# Usage: build_models.sh DATA WORK
# DATA holds speechocean762/, librispeech/train/ and japanese-words/. WORK needs about 15 GB.
set -euo pipefail
data=$(realpath "$1") work=$(realpath -m "$2") recipes=$(dirname "$(realpath "$0")")
root=$recipes/../..
native=$data/librispeech/train learner=$data/speechocean762/train
corpora=(--native "$native" --learner "$learner" --cache "$work")
model=$work/model
mkdir -p "$work"

speak() {  # folder, voice, minutes, seed, further options
    capl train speech --texts "$native" --texts "$learner" -o "$work/$1" --voice "$2" --minutes "$3" --seed "$4" "${@:5}"
}
spoken() { printf -- '--spoken=%s\n' "$work/kana.jsonl" "$@"; }

# The phone head, first round: errors at the rates of ordinary text.
python "$recipes/kana_table.py" "$data/japanese-words" "$work/kana.jsonl"
speak first/lj-1 piper:en_US-ljspeech-medium 55 1
speak first/lj-2 piper:en_US-ljspeech-medium 35 2
speak first/slt flite:slt 18 3
speak first/rms flite:rms 18 4
speak first/awb flite:awb 14 5
speak first/kal16 flite:kal16 16 6
speak first/espeak espeak:en-us 18 7
mapfile -t tables < <(spoken "$work"/first/*/speech.jsonl)
capl train recognizer "${corpora[@]}" "${tables[@]}" -o "$work/first-model"

# Second round: every error equally often, and vowel errors spliced into real voices.
speak second/lj piper:en_US-ljspeech-medium 45 8 --balanced
seed=10
for voice in flite:slt flite:rms flite:awb flite:kal16 espeak:en-us; do
    speak "second/${voice#*:}" "$voice" 8 $((++seed)) --balanced
done
capl train splices --native "$native" --model "$work/first-model" --minutes 50 -o "$work/second/splices"
mapfile -t tables < <(spoken "$work"/second/*/speech.jsonl "$work/first/lj-2/speech.jsonl")
capl train recognizer "${corpora[@]}" "${tables[@]}" --start-from "$work/first-model" -o "$model"

# Calibration and scorer, with a voice that the head never heard.
capl bench detection --voice piper:en_US-john-medium --texts "$native" --per-type 40 --model "$model" -o "$work/john"
capl train scorer "${corpora[@]}" --labelled "$work/john/synthetic/labels.jsonl" --model "$model" -o "$model"

# Level models.
python "$recipes/level_tables.py" "$learner" "$native" "$model" "$work" "$work/levels"
capl train levels "$work/levels" "$work/levels/ratings.csv" --name ja-speechocean762 -o "$root/plugins/capl_japanese/levels.json"
capl train levels "$work/levels" "$work/levels/ratings.csv" --name general-speechocean762 --general -o "$model/levels.json"

# Word models.
python "$recipes/machine_listeners.py" "$learner" "$model" "$work" "$work/listeners" "$work"/first/lj-*/speech.jsonl
words=(capl train words "$work/listeners/listeners.jsonl" --model "$model" --cache "$work")
"${words[@]}" --features text,phonetic,scores -o "$model/words.safetensors"
"${words[@]}" --features text -o "$model/script.safetensors"

cp "$model"/*.safetensors "$model"/*.json "$root/capl/models/default/"
